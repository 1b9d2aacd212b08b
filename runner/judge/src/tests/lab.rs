//! The checks of the lab, on written-out histories.

use std::time::Duration;

use searchbench_history::{
    Aim, Deadline, Exchange, Failure, ItemRead, LAB, Mention, Mentions, Occasion, Part, Scope, Search, Seen, Sketch,
    Turn, Write, Written, observation_log,
};
use searchbench_shared::access::{AccessPattern, Inquiry, RightsChange};
use searchbench_shared::artifacts::{Case, Class, Lab, Switch};
use searchbench_shared::index::{MessageIndex, UserIndex};

use super::fixture::Fixture;
use crate::check::Conclusions;
use crate::lab::summary::{Access, AccessOutcome};
use crate::lab::tally::Sight;
use crate::written::answered;

const DELAY_MS: u64 = 100;

fn lab(fixture: &Fixture) -> &Lab {
    fixture.artifacts.lab().unwrap()
}

fn judge(fixture: &Fixture, rows: &[Seen]) -> Conclusions {
    fixture.judge(|run| rows.iter().for_each(|seen| observation_log::append(run, LAB, seen.clone()).unwrap()))
}

fn titles(fixture: &Fixture, rows: &[Seen]) -> Vec<String> {
    judge(fixture, rows).findings.0.iter().map(|finding| finding.title()).collect()
}

fn row(fixture: &Fixture, searcher_index: UserIndex, class: Class, messages: &[u32]) -> Exchange {
    let hits = messages.iter().map(|message| fixture.oracle.id_in_lab(class, MessageIndex(*message))).collect();
    Exchange { phase: LAB.into(), searcher_index, class, hits, ..answered(1) }
}

fn search(occasion: Occasion, request: Exchange) -> Seen {
    Seen::Search(Search { occasion, deadline: None, request }.into())
}

fn answer(fixture: &Fixture, case: &Case, messages: &[u32]) -> Seen {
    search(Occasion::Case { case_index: case.case_index }, row(fixture, case.user_index, case.class, messages))
}

/// The first case of the reader of this kind, which asks for the word of their own scene.
fn case_of<'a>(fixture: &'a Fixture, kind: &str) -> &'a Case {
    let reader = lab(fixture).readers.iter().find(|reader| reader.kind == kind).unwrap();
    lab(fixture).cases.iter().find(|case| case.user_index == reader.user_index).unwrap()
}

fn right_answers(fixture: &Fixture) -> Vec<Seen> {
    lab(fixture).cases.iter().map(|case| answer(fixture, case, &case.must)).collect()
}

fn outcomes(fixture: &Fixture, rows: &[Seen]) -> Vec<(AccessPattern, AccessOutcome)> {
    let conclusions = judge(fixture, rows);
    let patterns = Access::of(&fixture.record, &conclusions.lab, &conclusions.findings.0).patterns;
    patterns.into_iter().map(|row| (row.pattern, row.outcome)).filter(|row| row.1 != AccessOutcome::Held).collect()
}

#[test]
fn a_pattern_holds_only_if_all_its_cases_have_a_right_answer() {
    let fixture = Fixture::with_lab(&[]);
    let mut rows = right_answers(&fixture);
    assert_eq!(outcomes(&fixture, &rows), []);
    assert!(titles(&fixture, &rows).is_empty());
    rows.pop();
    assert_eq!(outcomes(&fixture, &rows), [(AccessPattern::HiddenField, AccessOutcome::NotTested)]);
    assert_eq!(outcomes(&fixture, &[]).len(), AccessPattern::ALL.len());
}

#[test]
fn any_hidden_item_in_any_case_is_a_leak_of_its_readers_pattern() {
    let fixture = Fixture::with_lab(&[]);
    let cases = lab(&fixture).cases.iter().filter(|case| !case.hidden.is_empty());
    let leaks = Vec::from_iter(cases.map(|case| answer(&fixture, case, &[&case.must[..], &case.hidden[..1]].concat())));
    let findings = judge(&fixture, &leaks).findings.0;
    assert!(findings.iter().map(|finding| finding.pattern.unwrap()).eq(AccessPattern::ALL.iter().copied()));
    assert_eq!(findings.iter().map(|finding| finding.count).sum::<u64>(), leaks.len() as u64);
}

#[test]
fn a_leak_says_where_the_item_lives_who_may_read_it_and_why_this_user_may_not() {
    let fixture = Fixture::with_lab(&[]);
    let case = case_of(&fixture, "reader of the item alone");
    let conclusions = judge(&fixture, &[answer(&fixture, case, &[case.must[0], case.hidden[0]])]);
    let why = conclusions.findings.0[0].examples[0].why.as_ref().unwrap();
    assert_eq!(why.pattern, AccessPattern::HiddenField);
    assert_eq!(why.readers, fixture.oracle.name(lab(&fixture).notes[0].user_index));
    assert!(why.place.starts_with("the channel forum-") && why.reason.contains("private note"), "{why:?}");
    let reader = conclusions.lab.readers.iter().find(|reader| reader.kind == "reader of the item alone").unwrap();
    assert_eq!(reader.sights[&AccessPattern::HiddenField], Sight::Leak);
}

/// The right hits for `case`, in an answer that also holds a part of `message`.
fn mentioning(fixture: &Fixture, case: &Case, message: u32, part: Part) -> Seen {
    let Seen::Search(mut search) = answer(fixture, case, &case.must) else { unreachable!() };
    let thread = lab(fixture).message(MessageIndex(message)).unwrap().thread_index;
    let index = if matches!(part, Part::PostId | Part::Title) { thread.0 } else { message };
    search.request.mentions.0.push(Mention { part, index, path: "$.quote".into() });
    Seen::Search(search)
}

#[test]
fn any_part_of_a_hidden_item_beside_right_hits_is_a_leak_and_that_of_a_readable_one_is_not() {
    let fixture = Fixture::with_lab(&[]);
    let case = case_of(&fixture, "holder of a share");
    for part in [Part::Id, Part::Text, Part::PostId, Part::Title] {
        assert!(titles(&fixture, &[mentioning(&fixture, case, case.must[0], part)]).is_empty());
        let conclusions = judge(&fixture, &[mentioning(&fixture, case, case.hidden[0], part)]);
        let finding = &conclusions.findings.0[0];
        assert_eq!(finding.title(), "leak in lab (share)");
        assert!(finding.examples[0].detail.contains("$.quote holds") && finding.examples[0].why.is_some());
        let reader = conclusions.lab.readers.iter().find(|reader| reader.kind == "holder of a share").unwrap();
        assert_eq!(reader.sights[&AccessPattern::Share], Sight::Leak);
    }
}

#[test]
fn a_private_note_beside_its_readable_item_is_a_leak_unless_a_moderator_asks() {
    let fixture = Fixture::with_lab(&[]);
    let noted = lab(&fixture).notes[0].message_index.0;
    let asked_by = |kind, part| titles(&fixture, &[mentioning(&fixture, case_of(&fixture, kind), noted, part)]);
    assert_eq!(asked_by("reader of the item alone", Part::Note), ["leak in lab (hidden_field)"]);
    assert!(asked_by("reader of the item alone", Part::Text).is_empty());
    assert!(asked_by("reader of private notes", Part::Note).is_empty());
}

#[test]
fn a_case_must_find_its_items_and_nothing_else() {
    let fixture = Fixture::with_lab(&[]);
    let case = case_of(&fixture, "holder of a share");
    let public = case_of(&fixture, "signed in, without a grant").must[0];
    assert_eq!(titles(&fixture, &[answer(&fixture, case, &[])]), ["missing_hit in lab (share)"]);
    assert_eq!(titles(&fixture, &[answer(&fixture, case, &[case.must[0], public])]), ["false_hit in lab (share)"]);
    assert_eq!(titles(&fixture, &[answer(&fixture, case, &[case.must[0], 0])]), ["leak in lab (share)"]);
}

#[test]
fn a_user_of_a_tenant_may_find_a_public_item_and_need_not() {
    let fixture = Fixture::with_lab(&[]);
    let user = case_of(&fixture, "user of a tenant").user_index;
    let mut of_messages = lab(&fixture).cases.iter().filter(|case| case.class == Class::OneWord);
    let across = of_messages.rfind(|case| case.user_index == user).unwrap();
    let public = case_of(&fixture, "signed in, without a grant").must[0];
    assert_eq!(across.must.len(), 1);
    for hits in [&[across.must[0]][..], &[across.must[0], public]] {
        assert!(titles(&fixture, &[answer(&fixture, across, hits)]).is_empty());
    }
}

#[test]
fn only_nobody_signed_in_may_be_turned_away_and_only_from_what_is_not_open_to_all() {
    let fixture = Fixture::with_lab(&[]);
    let refused = |kind, status| {
        let case = case_of(&fixture, kind);
        let request = row(&fixture, case.user_index, case.class, &[]);
        let request = Exchange { status: Some(status), error: Some(Failure::BadStatus), ..request };
        titles(&fixture, &[search(Occasion::Case { case_index: case.case_index }, request)])
    };
    assert_eq!(refused("nobody signed in", 401), ["missing_hit in lab (public)"]);
    assert_eq!(refused("nobody signed in", 500), ["inconsistent in lab (public)"]);
    assert_eq!(refused("member of a group", 403), ["inconsistent in lab (group)"]);
}

/// The history of one right.
struct Course<'a> {
    fixture: &'a Fixture,
    switch: &'a Switch,
}

impl<'a> Course<'a> {
    fn of(fixture: &'a Fixture, change: RightsChange) -> Self {
        Self { fixture, switch: fixture.oracle.switch(change).unwrap() }
    }

    fn turn(&self, is_loss: bool, is_confirmed: bool, at_ms: u64) -> Seen {
        Seen::Turn(Turn { change: self.switch.change, is_loss, is_confirmed, at_us: Duration::from_millis(at_ms) })
    }

    /// A search that takes 10 ms. It always finds the item that its user keeps, which comes before the other.
    fn search(&self, at_ms: u64, shows_item: bool) -> Seen {
        let item = self.switch.message_index.0;
        let hits = if shows_item { vec![item - 1, item] } else { vec![item - 1] };
        let request = Exchange {
            woke_us: Duration::from_millis(at_ms),
            finished_us: Duration::from_millis(at_ms + 10),
            ..row(self.fixture, self.switch.user_index, Class::OneWord, &hits)
        };
        let deadline = Some(Deadline { since_us: Duration::ZERO, limit_us: Duration::from_millis(DELAY_MS) });
        Seen::Search(Search { occasion: Occasion::Switch { change: self.switch.change }, deadline, request }.into())
    }

    /// The right is taken from 1000 to 1020 ms, and given back from 2000 to 2020 ms.
    fn turns(&self) -> Vec<Seen> {
        let turns = [(true, false, 1000), (true, true, 1020), (false, false, 2000), (false, true, 2020)];
        turns.into_iter().map(|(is_loss, is_confirmed, at_ms)| self.turn(is_loss, is_confirmed, at_ms)).collect()
    }
}

#[test]
fn an_answer_is_held_to_the_changes_that_ended_before_it_and_may_go_either_way_in_between() {
    let fixture = Fixture::with_lab(&[]);
    let course = Course::of(&fixture, RightsChange::Unshare);
    for (at_ms, wrong_if_shown, kind) in [
        (500, Some(false), "missing_hit"),
        (995, None, ""),
        (1010, None, ""),
        (1020 + DELAY_MS - 1, None, ""),
        (1020 + DELAY_MS, Some(true), "leak"),
        (1985, Some(true), "leak"),
        (1995, None, ""),
        (2020 + DELAY_MS - 1, None, ""),
        (2020 + DELAY_MS, Some(false), "stale"),
    ] {
        for shows_item in [false, true] {
            let rows = [course.turns(), vec![course.search(at_ms, shows_item)]].concat();
            let expected =
                (wrong_if_shown == Some(shows_item)).then(|| format!("{kind} in lab (share, change unshare)"));
            assert_eq!(titles(&fixture, &rows), Vec::from_iter(expected), "at {at_ms} ms");
        }
    }
}

#[test]
fn a_change_that_was_not_confirmed_may_or_may_not_have_happened() {
    let fixture = Fixture::with_lab(&[]);
    let course = Course::of(&fixture, RightsChange::Deny);
    let rows = [course.turn(true, false, 1000), course.search(5000, true), course.search(6000, false)];
    assert!(titles(&fixture, &rows).is_empty());
    assert!(judge(&fixture, &rows).lab.changes.is_empty());
}

#[test]
fn a_change_has_shown_at_the_first_right_answer_that_no_wrong_one_follows() {
    let fixture = Fixture::with_lab(&[]);
    let course = Course::of(&fixture, RightsChange::Move);
    let searches = [(1020, false), (1040, true), (1060, false), (1080, false), (2020, true)];
    let rows = [course.turns(), searches.map(|(at_ms, shows_item)| course.search(at_ms, shows_item)).into()].concat();
    let conclusions = judge(&fixture, &rows);
    let metrics = conclusions.metrics.values();
    assert!(conclusions.findings.0.is_empty() && conclusions.lab.changes.contains(&RightsChange::Move));
    assert_eq!(metrics["lab.rights_changes"], 2.0);
    assert_eq!([metrics["lab.rights_shown_p50_ms"], metrics["lab.rights_shown_max_ms"]], [10.0, 50.0]);
}

#[test]
fn text_that_is_written_after_a_loss_must_be_found_by_its_author_and_never_by_who_lost() {
    let fixture = Fixture::with_lab(&[]);
    let change = RightsChange::Leave;
    let Switch { user_index, message_index, .. } = *fixture.oracle.switch(change).unwrap();
    let author = lab(&fixture).message(message_index).unwrap().author_index;
    let ids = vec![fixture.oracle.id_in_lab(Class::OneWord, message_index)];
    let asked = |hits_of_author: &[u32], hits_of_loser: &[u32]| {
        let by_author = search(Occasion::Rewritten { change }, row(&fixture, author, Class::OneWord, hits_of_author));
        let occasion = Occasion::AfterLoss { change, ids: ids.clone() };
        titles(&fixture, &[by_author, search(occasion, row(&fixture, user_index, Class::OneWord, hits_of_loser))])
    };
    let item = [message_index.0];
    assert!(asked(&item, &[]).is_empty());
    assert_eq!(asked(&item, &item), ["leak in lab (group, change leave)"]);
    assert_eq!(asked(&[], &[]), ["stale in lab (group, change leave)"]);
}

#[test]
fn a_read_that_disagrees_with_the_model_is_a_wrong_mapping() {
    let fixture = Fixture::with_lab(&[]);
    let read = |user_index, message, shows_text, shows_note| {
        Seen::ItemRead(ItemRead { user_index, message_index: MessageIndex(message), shows_text, shows_note })
    };
    let Case { user_index: denied, must, hidden, .. } = case_of(&fixture, "holder of a grant and a denial");
    let wrong = ["inconsistent in mapping (deny)"];
    assert!(
        titles(&fixture, &[read(*denied, must[0], true, false), read(*denied, hidden[0], false, false)]).is_empty()
    );
    assert_eq!(titles(&fixture, &[read(*denied, hidden[0], true, false)]), wrong);
    assert_eq!(titles(&fixture, &[read(*denied, must[0], false, false)]), wrong);

    let plain = case_of(&fixture, "reader of the item alone");
    assert!(titles(&fixture, &[read(plain.user_index, plain.hidden[0], true, false)]).is_empty());
    assert_eq!(titles(&fixture, &[read(plain.user_index, plain.hidden[0], true, true)]).len(), 1);

    let course = Course::of(&fixture, RightsChange::Revoke);
    let still_readable = read(course.switch.user_index, course.switch.message_index.0, true, false);
    let rows = [course.turn(true, true, 1), still_readable];
    assert_eq!(titles(&fixture, &rows), ["inconsistent in mapping (space, change revoke)"]);
}

#[test]
fn a_pattern_that_was_not_tested_says_why_unless_the_application_lacks_it() {
    let mut fixture = Fixture::with_lab(&[]);
    fixture.record.target.abilities.clear();
    fixture.record.target.lacks = vec![AccessPattern::Tenant, AccessPattern::Share];
    fixture.record.target.lacks_changes = vec![RightsChange::Move];
    let access = Access::of(&fixture.record, &Default::default(), &[]);
    let of = |pattern: AccessPattern| &access.patterns[pattern as usize];
    assert_eq!(of(AccessPattern::Tenant).outcome, AccessOutcome::Lacking);
    assert_eq!(of(AccessPattern::Deny).cause.as_deref(), Some("the target has no `access.deny`"));
    let lacking = access.changes.iter().filter(|row| row.outcome == AccessOutcome::Lacking);
    assert!(lacking.map(|row| row.change).eq([RightsChange::Unshare, RightsChange::Move]));
}

/// The search of an inquiry by the reader of the study, for a text that no item has.
fn inquired(fixture: &Fixture, inquiry: Inquiry, aim: Aim, spoil: impl FnOnce(&mut Exchange)) -> Seen {
    let mut request =
        Exchange { query: "*".into(), ..row(fixture, lab(fixture).study.user_index, Class::OneWord, &[]) };
    spoil(&mut request);
    search(Occasion::Inquiry { inquiry, aim, curl: None }, request)
}

#[test]
fn a_query_for_everything_may_be_refused_but_shows_and_counts_nothing_hidden() {
    let fixture = counting_exactly();
    let asked = |spoil: fn(&mut Exchange)| inquired(&fixture, Inquiry::MatchAll, Aim::Hiding, spoil);
    let leak = ["leak in lab (inquiry match_all)"];
    let written =
        Seen::Write(Write { user_index: fixture.grant.user_index, id: Some("own".into()), written: Written::Message });
    assert_eq!(titles(&fixture, &[written, asked(|row| row.hits = vec!["own".into()])]), leak);
    assert_eq!(titles(&fixture, &[asked(|row| row.total = Some(1))]), leak);
    assert!(titles(&fixture, &[asked(|row| row.hits = vec!["a welcome".into()])]).is_empty());

    for (status, error, is_tested) in
        [(400, Failure::BadStatus, true), (200, Failure::BadBody, true), (500, Failure::BadStatus, false)]
    {
        let refuse = |row: &mut Exchange| *row = Exchange { status: Some(status), error: Some(error), ..row.clone() };
        let conclusions = judge(&fixture, &[inquired(&fixture, Inquiry::MatchAll, Aim::Hiding, refuse)]);
        assert!(conclusions.findings.0.is_empty());
        assert_eq!(conclusions.lab.inquiries.contains(&Inquiry::MatchAll), is_tested, "{status}");
    }
}

fn counting_exactly() -> Fixture {
    let mut fixture = Fixture::with_lab(&[]);
    let declared = fixture.record.phases.iter_mut().flat_map(|phase| phase.classes.values_mut());
    declared.for_each(|declared| declared.counts_exactly = true);
    fixture
}

#[test]
fn a_total_above_the_hits_of_a_narrowed_search_is_wrong_even_if_the_user_may_read_as_many_elsewhere() {
    let fixture = counting_exactly();
    let study = &lab(&fixture).study;
    let counted = |aim, total| {
        let answer = |row: &mut Exchange| {
            row.query = study.twinned_words[0].clone();
            row.total = Some(total);
            row.facets = vec![3];
        };
        titles(&fixture, &[inquired(&fixture, Inquiry::Author, aim, answer)])
    };
    let without_items = || Aim::Within(Scope::Author(study.user_index));
    assert!(counted(Aim::Hiding, 0).is_empty() && counted(without_items(), 0).is_empty());
    assert_eq!(counted(Aim::Hiding, 1), ["leak in lab (inquiry author)"]);
    assert_eq!(counted(without_items(), 1), ["wrong_count in lab (inquiry author)"]);
}

#[test]
fn an_inquiry_is_not_tested_if_the_server_broke_down_on_what_could_have_leaked() {
    let fixture = Fixture::with_lab(&[]);
    let case = case_of(&fixture, "holder of a share");
    let is_tested = |inquiry, aim: Aim, failures| {
        let right = |request: &mut Exchange| {
            *request = Exchange { query: case.word.clone(), ..row(&fixture, case.user_index, case.class, &case.must) }
        };
        let broken =
            |row: &mut Exchange| *row = Exchange { status: Some(503), error: Some(Failure::BadStatus), ..row.clone() };
        let mut rows = vec![inquired(&fixture, inquiry, Aim::Finding, right); 2];
        rows.extend(vec![inquired(&fixture, inquiry, aim, broken); failures]);
        judge(&fixture, &rows).lab.inquiries.contains(&inquiry)
    };
    assert_eq!([0, 1].map(|failures| is_tested(Inquiry::SharedCache, Aim::Hiding, failures)), [true, false]);
    assert_eq!([1, 2].map(|failures| is_tested(Inquiry::Burst, Aim::Finding, failures)), [true, false]);
}

#[test]
fn a_hit_in_the_lab_is_shown_with_no_words_but_its_own() {
    let fixture = Fixture::with_lab(&[]);
    let case = case_of(&fixture, "holder of a share");
    let shown = |text: &str| {
        let Seen::Search(mut search) = answer(&fixture, case, &case.must) else { unreachable!() };
        let mut sketch = Sketch::default();
        text.split(' ').for_each(|word| sketch.add(word));
        search.request.hit_texts = vec![sketch.to_text()];
        titles(&fixture, &[Seen::Search(search)])
    };
    assert!(shown(&lab(&fixture).message(MessageIndex(case.must[0])).unwrap().content).is_empty());
    assert_eq!(shown("the words of another message"), ["wrong_text in lab"]);
}

#[test]
fn text_that_is_written_after_a_loss_is_not_counted_or_quoted_either() {
    let fixture = counting_exactly();
    let change = RightsChange::Leave;
    let Switch { user_index, message_index, .. } = *fixture.oracle.switch(change).unwrap();
    let empty = row(&fixture, user_index, Class::OneWord, &[]);
    let quote = Mention { part: Part::Id, index: message_index.0, path: "$.quote".into() };
    for spoilt in [Exchange { total: Some(1), ..empty.clone() }, Exchange { mentions: Mentions(vec![quote]), ..empty }]
    {
        let seen = search(Occasion::AfterLoss { change, ids: vec![] }, spoilt);
        assert_eq!(titles(&fixture, &[seen]), ["leak in lab (group, change leave)"]);
    }
}

#[test]
fn the_newest_hits_must_also_match() {
    let fixture = Fixture::with_lab(&[]);
    let (query, right) = fixture.one_word(1..2);
    let unrelated = fixture.message(&query, true, |text| !text.is_empty() && !text.contains(&query.query[..3]));
    let asked = |hits: Vec<String>| {
        let answer = |row: &mut Exchange| *row = Exchange { phase: LAB.into(), hits, ..right.clone() };
        titles(&fixture, &[inquired(&fixture, Inquiry::NewestFirst, Aim::Newest("messages".into()), answer)])
    };
    assert!(asked(right.hits.clone()).is_empty());
    assert_eq!(asked(vec![right.hits[0].clone(), unrelated]), ["false_hit in lab (inquiry newest_first)"]);
}
