//! The lab beside a corpus.

use std::collections::{HashMap, HashSet};

use searchbench_gen::add_lab;
use searchbench_shared::access::{Abilities, Ability, AccessPattern, RightsChange};
use searchbench_shared::artifacts::{Artifacts, Case, Class, Lab, Role, VOCABULARY, Word};
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::index::MessageIndex;
use searchbench_shared::rights::{Explanation, Place, Rights};
use searchbench_shared::timeline::Offset;

use super::{render, small};

fn with_lab(seed: u64, abilities: &[Ability]) -> (Artifacts, tempfile::TempDir) {
    let root = tempfile::tempdir().unwrap();
    let scenario = small(&[&format!("seed={seed}")]);
    let abilities = Abilities::from_iter(abilities.iter().copied());
    let corpus = render(&scenario, root.path()).unwrap();
    (add_lab(corpus, &scenario, root.path(), &abilities).unwrap(), root)
}

fn pattern_of(lab: &Lab, message: u32) -> AccessPattern {
    lab.exhibits.iter().find(|exhibit| exhibit.message_index.0 == message).unwrap().pattern
}

#[test]
fn each_pattern_has_an_item_to_find_and_a_near_miss_that_its_own_rule_hides() {
    let (artifacts, _root) = with_lab(1, Ability::ALL);
    let lab = artifacts.lab().unwrap();
    let world = lab.opened(&artifacts.world().unwrap());
    let rights = Rights::new(&world);
    let mut found = HashSet::new();
    let mut hidden = HashSet::new();
    for case in lab.cases.iter().filter(|case| case.class == Class::OneWord) {
        let own = lab.readers.iter().find(|reader| reader.user_index == case.user_index).unwrap().pattern;
        assert!(!case.must.is_empty(), "{case:?} does not show that its search works");
        found.extend(case.must.iter().map(|message| pattern_of(lab, *message)).filter(|pattern| *pattern == own));
        for message in case.hidden.iter().filter(|message| pattern_of(lab, **message) == own) {
            let place = Place::of(lab.message(MessageIndex(*message)).unwrap());
            hidden.insert((own, Explanation::new(&world, &rights, case.user_index, place).pattern));
        }
    }
    for &pattern in AccessPattern::ALL {
        // A role gives nothing outside its space.
        let rule = if pattern == AccessPattern::Role { AccessPattern::Space } else { pattern };
        assert!(found.contains(&pattern) && hidden.contains(&(pattern, rule)), "{pattern}");
    }
}

#[test]
fn somebody_finds_a_message_whose_neighbour_in_its_thread_is_hidden_from_them() {
    let (artifacts, _root) = with_lab(1, Ability::ALL);
    let lab = artifacts.lab().unwrap();
    let thread_of = |message: u32| lab.message(MessageIndex(message)).unwrap().thread_index;
    let is_beside_hidden =
        |case: &Case, found: u32| case.hidden.contains(&(found + 1)) && thread_of(found) == thread_of(found + 1);
    assert!(lab.cases.iter().any(|case| case.must.iter().any(|found| is_beside_hidden(case, *found))));
}

#[test]
fn each_change_hides_one_item_from_its_user_and_leaves_them_another() {
    let (artifacts, _root) = with_lab(1, Ability::ALL);
    let lab = artifacts.lab().unwrap();
    let world = artifacts.world().unwrap();
    assert!(lab.switches.iter().map(|switch| switch.change).eq(RightsChange::ALL.iter().copied()));
    for lost in &lab.switches {
        let rights = Rights::new(&lab.after_loss(lost, &world));
        assert!(rights.may_read_at(lab.item_of(lost).author_index, Place::of(lab.item_of(lost))), "{lost:?}");
        for switch in &lab.switches {
            let matches = lab.matches(&rights, switch.user_index, Class::OnePrefix, &switch.word);
            assert_eq!(Vec::from_iter(matches.hidden), Vec::from_iter((switch == lost).then_some(lost.message_index)));
            assert_eq!(matches.must.len(), if switch == lost { 1 } else { 2 });
        }
    }
}

#[test]
fn nobody_of_the_timed_world_may_read_anything_in_the_lab_but_one_scratch_user_their_own_post() {
    let (artifacts, _root) = with_lab(1, Ability::ALL);
    let world = artifacts.world().unwrap();
    let rights = Rights::new(&world);
    let roles = [Role::Author, Role::Searcher, Role::Outsider, Role::Scratch];
    let users = Vec::from_iter(roles.into_iter().flat_map(|role| world.users_with(role)));
    assert_eq!(users.len(), 32 + 24 + 1 + 2);
    let mut readings = Vec::new();
    for message in &artifacts.lab().unwrap().messages {
        let readers = users.iter().filter(|user| rights.may_read_at(user.user_index, Place::of(message)));
        readings.extend(readers.map(|user| (user.role, user.user_index == message.author_index)));
    }
    // `added_matches` has the author of a hit write into the scratch space.
    assert_eq!(readings, [(Role::Scratch, true)]);
    assert_eq!(world.scratch_channel().name, "forum-scratch");
}

#[test]
fn every_text_ends_in_a_canary_and_every_id_leads_back_to_its_message() {
    let (artifacts, _root) = with_lab(2, Ability::ALL);
    let lab = artifacts.lab().unwrap();
    let texts = (lab.messages.iter().map(|message| &message.content))
        .chain(lab.threads.iter().filter_map(|thread| thread.title.as_ref()))
        .chain(lab.notes.iter().map(|note| &note.content));
    let texts = Vec::from_iter(texts.map(|text| Vec::from_iter(text.trim_end_matches('.').split(' '))));
    let mut uses = HashMap::<_, u32>::new();
    texts.iter().flatten().for_each(|word| *uses.entry(*word).or_default() += 1);
    assert!(texts.iter().all(|words| uses[words.last().unwrap()] == 1));
    let vocabulary: Vec<Word> = artifacts.read(VOCABULARY).unwrap();
    assert!(vocabulary.iter().all(|word| uses.keys().all(|own| !own.contains(&word.word))));

    let ids = LoadedIds::new(&artifacts, Offset(0));
    assert!(lab.messages.iter().all(|message| ids.message(&message.id.to_string()) == Some(message.message_index)));
}

#[test]
fn a_lab_depends_on_the_seed_and_the_abilities_alone() {
    let files = |seed, abilities: &[Ability]| {
        let (artifacts, _root) = with_lab(seed, abilities);
        let manifest = &artifacts.folder_of("lab_cases.parquet").manifest;
        Vec::from_iter(manifest.files.values().map(|file| file.sha256.clone()))
    };
    assert_eq!(files(1, Ability::ALL), files(1, Ability::ALL));
    assert_ne!(files(1, Ability::ALL), files(2, Ability::ALL));

    let (plain, _root) = with_lab(1, &[]);
    let plain = plain.lab().unwrap();
    let patterns = HashSet::from_iter(plain.readers.iter().map(|reader| reader.pattern));
    assert_eq!(patterns, HashSet::from([AccessPattern::Space, AccessPattern::Role]));
    assert!(plain.world.rules.is_empty() && plain.switches.is_empty());
}
