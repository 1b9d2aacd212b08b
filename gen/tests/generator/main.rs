//! The properties of the generated corpus and schedules.

mod code;
mod directed;
mod embeddings;
mod gold;
mod lab;
mod mixed;
mod opening;
mod own;
mod rules;
mod truth;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use searchbench_gen::{Corpus, Observer, generate};
use searchbench_shared::BadInput;
use searchbench_shared::artifacts::*;
use searchbench_shared::index::{MessageIndex, SpaceIndex, UserIndex};
use searchbench_shared::rights::Rights;
use searchbench_shared::scenario::Scenario;
use searchbench_shared::table::Row;
use searchbench_shared::timeline::START;
use searchbench_shared::truth::{ABSENT_TERM, PROBE_TERM, endings};
use sha2::{Digest, Sha256};

/// Stops the generator after this many rows.
struct Budget(AtomicI64);

impl Observer for Budget {
    fn start(&self, _: u64) {}

    fn advance(&self, rows: u64) -> bool {
        self.0.fetch_sub(rows as i64, Ordering::Relaxed) > 0
    }
}

fn scenario(assignments: &[&str]) -> Scenario {
    let base = ["corpus.messages=40000", "corpus.part_messages=9000"];
    let assignments: Vec<_> = base.iter().chain(assignments).map(|text| text.parse().unwrap()).collect();
    Scenario::open("search", &assignments).unwrap().0
}

fn small(assignments: &[&str]) -> Scenario {
    let base = ["corpus.messages=2000", "corpus.part_messages=700", "corpus.stems=6000"];
    scenario(&[&base, assignments].concat())
}

fn render(scenario: &Scenario, root: &Path) -> anyhow::Result<Artifacts> {
    generate(scenario, root, &Budget(i64::MAX.into()))
}

/// All tables of a scenario, read back from their files.
struct Tables {
    world: World,
    threads: Vec<Thread>,
    messages: Vec<Message>,
    /// Those of each message.
    words: Vec<Vec<String>>,
    vocabulary: Vec<Word>,
    gold: Vec<Gold>,
    schedules: BTreeMap<String, Vec<Query>>,
}

impl Tables {
    fn of(scenario: &Scenario) -> Self {
        let root = tempfile::tempdir().unwrap();
        let artifacts = render(scenario, root.path()).unwrap();
        let batches = artifacts.parts.iter().flat_map(|part| artifacts.messages(part, None).unwrap());
        let messages: Vec<_> = batches.flat_map(|batch| Message::from_batch(&batch.unwrap()).unwrap()).collect();
        let schedule =
            |phase: &String| (phase.clone(), artifacts.schedule(phase).unwrap().map(Result::unwrap).collect());
        Self {
            world: artifacts.world().unwrap(),
            threads: artifacts.corpus.read(THREADS).unwrap(),
            words: messages.iter().map(|message| words(&message.content)).collect(),
            messages,
            vocabulary: artifacts.corpus.read(VOCABULARY).unwrap(),
            gold: artifacts.corpus.read(GOLD).unwrap(),
            schedules: scenario.phases.keys().map(schedule).collect(),
        }
    }

    fn space(&self, message: &Message) -> SpaceIndex {
        self.world.channels[message.channel_index.at()].space_index
    }

    /// The live messages that a query's searcher may read, newest first, each with its words.
    fn readable(&self, query: &Query) -> impl Iterator<Item = (&Message, &[String])> {
        let has_grant = |grant: &&Grant| grant.user_index == query.searcher_index;
        let spaces: Vec<_> = self.world.grants.iter().filter(has_grant).map(|grant| grant.space_index).collect();
        let messages = self.messages.iter().zip(self.words.iter().map(Vec::as_slice)).rev();
        messages.filter(move |(message, _)| !message.deleted && spaces.contains(&self.space(message)))
    }

    /// Every form of the language, with its word.
    fn forms(&self, language: Language) -> HashMap<String, &Word> {
        let words = self.vocabulary.iter().filter(|word| word.language == language);
        let forms = words.flat_map(|word| {
            let endings = if word.kind != WordKind::Function { endings(language) } else { &[""] };
            endings.iter().map(move |ending| (format!("{}{ending}", word.word), word))
        });
        forms.collect()
    }
}

static DEFAULT: LazyLock<Tables> = LazyLock::new(|| Tables::of(&scenario(&[])));

fn words(text: &str) -> Vec<String> {
    let words = text.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// The tolerance of every share is four standard deviations of its binomial distribution.
#[track_caller]
fn assert_share<T>(items: impl IntoIterator<Item = T>, expected: f64, counts: impl Fn(T) -> bool) {
    let (hits, total) =
        items.into_iter().fold((0.0, 0.0), |(hits, total), item| (hits + f64::from(counts(item)), total + 1.0));
    let tolerance = 4.0 * (expected * (1.0 - expected) / total).sqrt();
    assert!((hits / total - expected).abs() <= tolerance, "{hits} of {total}, expected {expected} ± {tolerance}");
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| match path.is_dir() {
        true => Vec::from_iter(
            files(&path).into_iter().map(|(inner, bytes)| (Path::new(path.file_name().unwrap()).join(inner), bytes)),
        ),
        false => vec![(path.file_name().unwrap().into(), fs::read(&path).unwrap())],
    });
    files.collect()
}

#[test]
fn one_and_seven_threads_write_the_same_bytes() {
    let [one, seven] = [1, 7].map(|threads| {
        let root = tempfile::tempdir().unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| render(&scenario(&[]), root.path())).unwrap();
        files(root.path())
    });
    assert_eq!(one.len(), 21);
    assert!(one == seven);
}

/// A change here changes every user's corpus: raise the generator version with it.
#[test]
fn rows_match_their_golden_digests() {
    fn digest(rows: impl Debug) -> String {
        hex::encode(&Sha256::digest(format!("{rows:?}"))[..8])
    }
    let Tables { world, threads, messages, vocabulary, schedules, .. } = &*DEFAULT;
    let World { spaces, channels, users, grants, rules, .. } = world;
    assert!(rules.is_empty());
    let world =
        format_args!("World {{ spaces: {spaces:?}, channels: {channels:?}, users: {users:?}, grants: {grants:?} }}");
    let digests = [digest(world), digest(threads), digest(messages), digest(vocabulary), digest(schedules)];
    assert_eq!(
        digests,
        ["27b3556228449e24", "808a910f3fee4268", "ea108eb447ad04ac", "70539692e10c1320", "309e1d3d4794620b"]
    );
    let search = Scenario::open("search", &[]).unwrap().0;
    assert_eq!([Identity::corpus(&search).key, Identity::workload(&search).key], ["201140fa9553", "6e16be5327aa"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_world_is_pure_by_index_and_its_counters_add_up(
        seed: u32, spaces in 1..6u32, text in 0..3u32, forums in 1..4u32, posts in 1..90u32, count in 300..2500u32, part in 100..900u32,
    ) {
        let world = format!("world={{spaces={spaces}, text_channels={text}, forum_channels={forums}, posts_per_forum={posts}, spaces_per_searcher=1}}");
        let corpus = format!("corpus={{messages={count}, part_messages={part}}}");
        let scenario = small(&[&format!("seed={seed}"), &world, &corpus, "phases={messages=false, probe=false, checks=false}"]);
        let (tables, corpus) = (Tables::of(&scenario), Corpus::new(&scenario).unwrap());
        prop_assert_eq!(tables.messages.len(), count as usize);
        for (index, message) in tables.messages.iter().enumerate().rev() {
            prop_assert_eq!(message.message_index.at(), index);
            prop_assert_eq!(&corpus.content(MessageIndex(index as u32)), &message.content);
        }
        let titled = tables.threads.iter().filter(|thread| thread.title.is_some()).count() as u32;
        prop_assert_eq!((titled, tables.threads.len() as u32), ((spaces * forums * posts).min(count / 10), titled + spaces * text));
        for thread in &tables.threads {
            let own: Vec<_> = tables.messages.iter().filter(|message| message.thread_index == thread.thread_index).collect();
            prop_assert!(own.iter().map(|message| message.thread_seq).eq(1..=thread.last_message_seq));
            prop_assert!(own.iter().all(|message| message.channel_index == thread.channel_index));
            prop_assert_eq!(own.iter().filter(|message| !message.deleted).count(), thread.message_count as usize);
            prop_assert_eq!(own.last().map(|message| message.created_at), thread.last_activity_at);
            let kind = tables.world.channels[thread.channel_index.at()].kind;
            prop_assert_eq!(thread.title.is_some(), kind == ChannelKind::Forum);
            if thread.title.is_some() {
                prop_assert!(!own[0].deleted && own[0].message_index.0 == thread.thread_index.0);
                prop_assert_eq!((Some(own[0].author_index), Some(own[0].created_at)), (thread.author_index, thread.created_at));
            }
        }
    }
}

#[test]
fn the_world_has_its_users_and_grants() {
    let world = &DEFAULT.world;
    assert_eq!((world.spaces.len(), world.channels.len(), world.users.len()), (8 + 1, 64 + 1, 32 + 24 + 1 + 2));
    let names = [&world.spaces[0].name, &world.channels[0].name, &world.channels[4].name, &world.users[32].email];
    assert_eq!(names, ["space-01", "text-01-1", "forum-01-1", "searcher-01@example.com"]);
    let spaces_of = |user: UserIndex| {
        Vec::from_iter(world.grants.iter().filter(|grant| grant.user_index == user).map(|grant| grant.space_index.0))
    };
    for (searcher, nth) in world.users_with(Role::Searcher).zip(0..) {
        assert_eq!(spaces_of(searcher.user_index), [nth % 8, (nth + 4) % 8]);
        assert_eq!(searcher.locale, Language::ALL[nth as usize % 2]);
    }
    assert!(world.users_with(Role::Author).all(|author| spaces_of(author.user_index) == Vec::from_iter(0..8)));
    assert!(spaces_of(world.users_with(Role::Outsider).next().unwrap().user_index).is_empty());
}

#[test]
fn messages_have_their_shape_and_rise_in_time() {
    let messages = &DEFAULT.messages;
    let mut lengths = HashSet::new();
    for message in messages {
        assert_eq!(
            message.created_at.0 - START.0,
            (i64::from(message.message_index.0) + 1) * 365 * 86_400_000_000 / 40_000
        );
        assert_eq!(message.language, DEFAULT.world.users[message.author_index.at()].locale);
        assert_eq!(message.deleted, message.content.is_empty());
        if !message.deleted {
            assert!(message.content.starts_with(char::is_uppercase) && message.content.ends_with(['.', '?']));
            lengths.insert(message.content.split(' ').count());
        }
    }
    assert_eq!(lengths, HashSet::from_iter(3..=40));
    assert!(messages.iter().any(|message| message.content.starts_with("Über ")));
    assert!(messages.is_sorted_by(|earlier, later| earlier.id < later.id));
}

#[test]
fn placements_keep_their_shares() {
    let later = &DEFAULT.messages[4000..];
    assert_share(later, 0.01, |message| message.deleted);
    assert_share(later, 0.5, |message| message.language == Language::De);
    (0..64).for_each(|channel| assert_share(later, 1.0 / 64.0, |message| message.channel_index.0 == channel));
    let live = DEFAULT.messages.iter().filter(|message| !message.deleted);
    let (probed, others): (Vec<_>, Vec<_>) = live.partition(|message| DEFAULT.space(message) == SpaceIndex(7));
    let holds = |message: &Message, term| message.content.to_lowercase().contains(term);
    assert_share(probed, 0.2, |message| holds(message, PROBE_TERM));
    assert!(!others.iter().any(|message| holds(message, PROBE_TERM)));
    assert!(!DEFAULT.messages.iter().any(|message| holds(message, ABSENT_TERM)));
}

#[test]
fn words_follow_zipfs_law() {
    for &language in Language::ALL {
        let (forms, messages) =
            (DEFAULT.forms(language), DEFAULT.messages.iter().filter(|message| message.language == language));
        let used = messages.flat_map(|message| words(&message.content)).filter(|word| word != PROBE_TERM);
        let used: Vec<_> = used.map(|form| (forms[&form], form)).collect();
        assert_share(&used, 0.4, |(word, _)| word.kind == WordKind::Function);
        let zipf = |ranks: std::ops::RangeInclusive<u32>| ranks.map(|rank| f64::from(rank).powf(-1.07)).sum::<f64>();
        for (kind, last) in [(WordKind::Function, 40), (WordKind::Stem, 50_000)] {
            for (from, to) in [(1, 1), (2, 2), (3, 10), (11, 100), (101, 1000), (1001, 10_000), (10_001, 50_000)] {
                let (of_kind, ranks) = (used.iter().filter(|(word, _)| word.kind == kind), from..=to.min(last));
                assert_share(of_kind, zipf(ranks.clone()) / zipf(1..=last), |(word, _)| ranks.contains(&word.rank));
            }
        }
        for ending in endings(language) {
            let stems = used.iter().filter(|(word, _)| word.kind == WordKind::Stem);
            assert_share(stems, 1.0 / endings(language).len() as f64, |(word, form)| {
                form[word.word.len()..] == **ending
            });
        }
    }
}

#[test]
fn stems_keep_the_rules_that_stop_stemmers_confusing_them() {
    let stems: Vec<_> = DEFAULT.vocabulary.iter().filter(|word| word.kind == WordKind::Stem).collect();
    let mut folded = HashSet::new();
    for Word { word, language, rank, .. } in &stems {
        let letters: Vec<_> = word.chars().collect();
        assert!((4..=10).contains(&letters.len()) && (*rank > 100 || letters.len() <= 6), "{word}");
        assert!(
            word.ends_with(['f', 'k', 'p']) && !["ik", "ff", "kk", "pp"].iter().any(|end| word.ends_with(end)),
            "{word}"
        );
        assert!(!letters.windows(2).any(|pair| pair.iter().all(|letter| "aeiouäöü".contains(*letter))), "{word}");
        assert!(!word.starts_with('ß') && !word.contains(['j', 'q', 'x', 'y']), "{word}");
        assert!(*language == Language::De || word.is_ascii());
        assert!(folded.insert(word.replace('ä', "a").replace('ö', "o").replace('ü', "u").replace('ß', "ss")), "{word}");
    }
    assert_eq!(folded.len(), 100_000);
    assert!(['ä', 'ö', 'ü', 'ß'].iter().all(|letter| stems.iter().any(|stem| stem.word.contains(*letter))));
}

#[test]
fn the_query_mix_keeps_its_shares_and_bands() {
    let queries = &DEFAULT.schedules["messages"];
    assert_eq!((queries.len(), queries.iter().filter(|query| query.warmup).count()), (2520, 360));
    assert_share(queries, 0.5, |query| query.language == Some(Language::De));
    for (class, share) in Class::ALL.iter().zip([0.4, 0.25, 0.15, 0.1, 0.1]) {
        assert_share(queries, share, |query| query.class == *class);
    }
    let banded: Vec<_> = queries.iter().filter(|query| query.class != Class::Phrase).collect();
    for (band, share) in Band::ALL.iter().zip([0.2, 0.5, 0.3]) {
        assert_share(&banded, share, |query| query.band == Some(*band));
    }
    let forms = [Language::De, Language::En].map(|language| DEFAULT.forms(language));
    for query in banded {
        let ranks: HashSet<_> =
            words(&query.query).iter().map(|form| forms[query.language.unwrap() as usize][form].rank).collect();
        let band = &[1..=100, 101..=5000, 5001..=50_000][query.band.unwrap() as usize];
        assert!(ranks.iter().all(|rank| band.contains(rank)), "{query:?}");
        assert_eq!(ranks.len(), [1, 2, 3, 0, 2][query.class as usize], "{query:?}");
        assert_eq!(query.query.contains(" -"), query.class == Class::Negation);
    }
}

#[test]
fn phrases_and_prefixes_quote_what_their_searcher_may_read() {
    let tables = Tables::of(&small(&["corpus.probe_share=1"]));
    let rights = Rights::new(&tables.world);
    let may_read = |query: &Query, channel: usize| {
        rights.may_read(query.searcher_index, rights.audience(tables.world.channels[channel].channel_index))
    };
    let texts: Vec<_> =
        tables.messages.iter().map(|message| (message.channel_index.at(), words(&message.content))).collect();
    for query in tables.schedules["messages"].iter().filter(|query| query.class == Class::Phrase) {
        let pair = words(&query.query);
        assert!(query.query.starts_with('"') && !query.query.contains(PROBE_TERM));
        assert!(
            texts.iter().any(|(channel, text)| may_read(query, *channel) && text.windows(2).any(|two| two == pair)),
            "{query:?}"
        );
    }
    let titles =
        tables.threads.iter().filter_map(|thread| Some((thread.channel_index.at(), words(thread.title.as_ref()?))));
    let (titles, prefixes): (Vec<_>, _) = (titles.collect(), &tables.schedules["prefix"]);
    assert_share(prefixes, 0.3, |query| query.query.contains(' '));
    for query in prefixes {
        let starts = words(&query.query);
        assert!(starts.iter().all(|start| start.chars().count() >= 2));
        let matches = |title: &[String]| starts.iter().all(|start| title.iter().any(|word| word.starts_with(start)));
        assert!(titles.iter().any(|(channel, title)| may_read(query, *channel) && matches(title)), "{query:?}");
    }
}

#[test]
fn the_probe_alternates_among_searchers_without_the_probe_space() {
    let queries = &DEFAULT.schedules["probe"];
    let rights = Rights::new(&DEFAULT.world);
    let probe_channel = DEFAULT.world.channels.iter().find(|channel| channel.space_index == SpaceIndex(7)).unwrap();
    for (warmup, count) in [(true, 20), (false, 200)] {
        for term in [PROBE_TERM, ABSENT_TERM] {
            assert_eq!(queries.iter().filter(|query| query.warmup == warmup && query.query == term).count(), count);
        }
    }
    let mut last = HashMap::new();
    for query in queries {
        assert!(!rights.may_read(query.searcher_index, rights.audience(probe_channel.channel_index)));
        assert_ne!(last.insert(query.searcher_index, query.class), Some(query.class));
    }
    assert_eq!(last.len(), 18);
}

#[test]
fn a_new_rate_keeps_the_corpus_and_a_new_budget_keeps_the_schedules() {
    let root = tempfile::tempdir().unwrap();
    let first = render(&small(&[]), root.path()).unwrap();
    let written = || first.corpus.path.join(&first.parts[0]).metadata().unwrap().modified().unwrap();
    let before = written();
    let faster = render(&small(&["replay.rate=20"]), root.path()).unwrap();
    assert_eq!((&faster.corpus.path, written()), (&first.corpus.path, before));
    assert_ne!(faster.schedules.path, first.schedules.path);
    let stricter = render(&small(&["budgets.search.p95_target.max=1"]), root.path()).unwrap();
    assert_eq!(stricter.schedules.path, first.schedules.path);
    assert_ne!(render(&small(&["seed=2"]), root.path()).unwrap().corpus.manifest.files, first.corpus.manifest.files);
}

#[test]
fn a_damaged_file_is_named_and_never_read() {
    let (root, scenario) = (tempfile::tempdir().unwrap(), small(&[]));
    let artifacts = render(&scenario, root.path()).unwrap();
    let part = "messages/part-00001.parquet";
    let paths = [
        artifacts.corpus.path.join(part),
        artifacts.corpus.path.join("manifest.json"),
        artifacts.schedules.path.join("probe.parquet"),
    ];
    for path in paths {
        let whole = fs::read(&path).unwrap();
        let mut altered = whole.clone();
        altered[30] ^= 1;
        for damaged in [&whole[..whole.len() / 2], &altered] {
            fs::write(&path, damaged).unwrap();
            let error = render(&scenario, root.path()).unwrap_err();
            assert!(error.is::<BadInput>() && error.to_string().contains(path.to_str().unwrap()), "{error}");
            assert_eq!(artifacts.messages(part, None).is_err(), path.ends_with(part));
        }
        fs::write(&path, whole).unwrap();
    }
}

#[test]
fn a_stopped_generator_leaves_nothing() {
    for rows in [0, 3000, 6500] {
        let root = tempfile::tempdir().unwrap();
        assert!(generate(&small(&[]), root.path(), &Budget(rows.into())).is_err());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
    }
}

#[test]
fn two_generators_at_once_leave_one_whole_corpus() {
    let [shared, alone] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    std::thread::scope(|threads| {
        for root in [&shared, &shared, &alone] {
            threads.spawn(|| render(&small(&[]), root.path()).unwrap());
        }
    });
    assert!(files(shared.path()) == files(alone.path()));
}

#[test]
fn a_corpus_too_small_for_its_phrases_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let error = render(&small(&["corpus.messages=3", "phases={prefix=false, probe=false}"]), root.path()).unwrap_err();
    assert!(error.is::<BadInput>() && format!("{error:#}").contains("`corpus.messages`"), "{error:#}");
}
