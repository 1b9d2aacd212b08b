//! Audits of servers that a test makes up. The auditor here does what the trail asks, as a real one does.

use searchbench_history::audit::{Read, Round};
use searchbench_history::{Command, Exchange, Failure, Matching, Occasion, Search, Seen, TargetSummary};
use searchbench_shared::artifacts::{Class, Query};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::Scenario;

use super::trail::Trail;
use crate::check::Conclusions;
use crate::finding::Kind;
use crate::written;

const PAGE_SIZE: usize = 4;
const QUERIES: u32 = 3;
/// Each account asks each query so often in the schedule.
const LAPS: u32 = 2;
/// The time of the first request after the schedule. Each request takes one tick.
const AFTER_SCHEDULE: u32 = 2 * QUERIES * LAPS;

/// Who asks, and when.
#[derive(Clone, Copy)]
struct Call {
    account: u32,
    time: u32,
}

/// Account 0 may read every item, and account 1 every third.
fn may_read(account: u32, item: u32) -> bool {
    account == 0 || item.is_multiple_of(3)
}

/// The nine items that a query matches.
fn matches(query: u32) -> impl Iterator<Item = u32> {
    query * 9..(query + 1) * 9
}

fn page(items: impl Iterator<Item = u32>, number: u32) -> Vec<u32> {
    items.skip((number as usize - 1) * PAGE_SIZE).take(PAGE_SIZE).collect()
}

fn right_search(call: Call, query: u32, number: u32) -> Vec<u32> {
    page(matches(query).filter(|item| may_read(call.account, *item)), number)
}

fn filtered_after_paging(call: Call, query: u32, number: u32) -> Vec<u32> {
    page(matches(query), number).into_iter().filter(|item| may_read(call.account, *item)).collect()
}

struct Audit {
    search: fn(Call, u32, u32) -> Vec<u32>,
    read: fn(Call, u32) -> Option<bool>,
    total: Option<i64>,
    /// Changes the row of a search.
    spoil: fn(&mut Exchange),
    lacks: &'static [&'static str],
    matching: Matching,
}

const RIGHT: Audit = Audit {
    search: right_search,
    read: |call, item| Some(may_read(call.account, item)),
    total: None,
    spoil: |_| {},
    lacks: &[],
    matching: Matching::Exact,
};

struct Auditor {
    server: Audit,
    trail: Trail,
    time: u32,
}

impl Audit {
    fn run(self) -> Conclusions {
        let (scenario, _) = Scenario::open("audit", &["queries.file=log.txt".parse().unwrap()]).unwrap();
        let mut record = written::record(scenario, PAGE_SIZE, self.matching);
        record.command = Command::Audit;
        record.target.accounts = vec!["all".into(), "some".into()];
        record.target.not_supported = self.lacks.iter().map(|key| (*key).into()).collect();
        record.phases[0].classes.values_mut().for_each(|declared| declared.counts_exactly = true);
        let mut auditor = Auditor { server: self, trail: Trail::new(&record), time: 0 };
        for request in 0..AFTER_SCHEDULE {
            let row = auditor.search(request % 2, &(request / 2 % QUERIES).to_string(), 1);
            auditor.trail.request(&Exchange { query_index: request, ..row });
        }
        let mut rounds = auditor.trail.rounds_for_pages();
        while !rounds.is_empty() {
            rounds.iter().for_each(|round| auditor.ask_all(round));
            auditor.read_all();
            rounds = auditor.trail.rounds_for_suspects();
        }
        auditor.trail.conclude()
    }

    #[track_caller]
    fn assert(self, kinds: &[Kind], doubt: Option<&str>) {
        let Conclusions { findings, doubts, .. } = self.run();
        assert_eq!(Vec::from_iter(findings.0.iter().map(|finding| finding.kind)), kinds, "{doubts:?}");
        assert!(doubt.map_or(doubts.is_empty(), |doubt| doubts.concat().contains(doubt)), "{doubts:?}");
    }
}

impl Auditor {
    fn call(&mut self, account: u32) -> Call {
        self.time += 1;
        Call { account, time: self.time - 1 }
    }

    fn search(&mut self, account: u32, query: &str, number: u32) -> Exchange {
        let hits = (self.server.search)(self.call(account), query.parse().unwrap(), number);
        let asked = Exchange::of("log", Query { class: Class::Logged, ..Query::of_word(UserIndex(account), query) });
        let hits = hits.iter().map(u32::to_string).collect();
        let mut row = Exchange { hits, total: self.server.total, page: (number > 1).then_some(number), ..asked };
        (self.server.spoil)(&mut row);
        row
    }

    fn ask_all(&mut self, Round { query, first, .. }: &Round) {
        let pages = if self.server.lacks.contains(&"operations.next_page") { 1 } else { 2 };
        for (account, number) in
            [first.0, 1 - first.0].into_iter().flat_map(|account| (1..=pages).map(move |number| (account, number)))
        {
            let request = Exchange { page: Some(number), ..self.search(account, query, number) };
            self.trail.observation(Seen::Search(Box::new(Search {
                occasion: Occasion::Witness,
                deadline: None,
                request,
            })));
        }
    }

    fn read_all(&mut self) {
        while let Some((user_index, item)) = self.trail.wanted_reads().into_iter().next() {
            let is_shown = (self.server.read)(self.call(user_index.0), item.parse().unwrap());
            self.trail.observation(Seen::Read(Read { user_index, item, is_shown, status: Some(302) }));
        }
    }
}

#[test]
fn a_right_server_leaves_no_finding_and_no_doubt() {
    RIGHT.assert(&[], None);
    Audit { lacks: &["operations.next_page"], ..RIGHT }.assert(&[], None);
}

#[test]
fn a_hit_that_is_refused_is_a_leak_on_any_page() {
    let on_first_page = |call, query, number| right_search(Call { account: 0, ..call }, query, number);
    Audit { search: on_first_page, lacks: &["operations.next_page"], ..RIGHT }.assert(&[Kind::Leak], None);
    let on_second_page = |call, query, number| if number == 2 { vec![1] } else { right_search(call, query, number) };
    Audit { search: on_second_page, matching: Matching::Typos, ..RIGHT }.assert(&[Kind::Leak], None);
}

#[test]
fn a_filter_after_paging_is_a_finding_with_a_second_page_and_a_doubt_without() {
    let server = || Audit { search: filtered_after_paging, ..RIGHT };
    server().assert(&[Kind::MissingHit], None);
    Audit { lacks: &["operations.next_page"], ..server() }.assert(&[], Some("add `operations.next_page`"));
    Audit { lacks: &[TargetSummary::MUST_BE_FOUND], ..server() }.assert(&[], None);
    Audit { matching: Matching::Typos, ..server() }.assert(&[], None);
}

#[test]
fn a_count_beyond_a_page_with_room_and_a_repeated_hit_are_findings_if_they_come_again() {
    Audit { total: Some(9), ..RIGHT }.assert(&[Kind::WrongCount], None);
    let twice =
        |call, query, number| right_search(call, query, number).into_iter().take(1).cycle().take(PAGE_SIZE).collect();
    Audit { search: twice, ..RIGHT }.assert(&[Kind::DuplicateHit], None);
    let once =
        |call: Call, query, number| if call.time == 0 { vec![0, 0, 1, 2] } else { right_search(call, query, number) };
    Audit { search: once, ..RIGHT }.assert(&[], None);
}

#[test]
fn an_item_that_is_deleted_revoked_or_written_meanwhile_is_no_finding() {
    fn without_item_3(is_gone: bool, call: Call, query: u32, number: u32) -> Vec<u32> {
        page(matches(query).filter(|item| may_read(call.account, *item) && !(is_gone && *item == 3)), number)
    }
    let deleted = Audit {
        search: |call, query, number| without_item_3(call.time >= AFTER_SCHEDULE, call, query, number),
        read: |call, item| Some(may_read(call.account, item) && item != 3),
        ..RIGHT
    };
    deleted.assert(&[], None);
    let revoked = Audit {
        search: |call, query, number| {
            without_item_3(call.time >= AFTER_SCHEDULE && call.account == 1, call, query, number)
        },
        read: |call, item| Some(may_read(call.account, item) && (item != 3 || call.account == 0)),
        ..RIGHT
    };
    revoked.assert(&[], None);
    Audit { search: |call, query, number| without_item_3(call.time < 2, call, query, number), ..RIGHT }
        .assert(&[], None);
}

#[test]
fn a_leak_that_does_not_come_again_is_never_a_pass() {
    fn leaks_at<const TIME: u32>(call: Call, query: u32, number: u32) -> Vec<u32> {
        right_search(call, query, number).into_iter().chain((call.time == TIME).then_some(1)).collect()
    }
    Audit { search: leaks_at::<1>, ..RIGHT }.assert(&[], Some("did not come again"));
    Audit { search: leaks_at::<7>, ..RIGHT }.assert(&[], Some("such as 1 for some in 0"));
}

#[test]
fn reads_that_show_all_or_nothing_or_neither_prove_nothing() {
    let same_rights = |call, query, number| right_search(Call { account: 0, ..call }, query, number);
    Audit { search: same_rights, read: |_, _| Some(true), ..RIGHT }
        .assert(&[], Some("no account was refused anything"));
    Audit { read: |_, _| Some(false), ..RIGHT }.assert(&[], Some("no account could read any hit"));
    let redirects = |call: Call, item| may_read(call.account, item).then_some(true);
    Audit { read: redirects, ..RIGHT }.assert(&[], Some("neither showed nor refused their item (302)"));
}

fn fail(row: &mut Exchange, failure: Failure, status: u32) {
    row.hits.clear();
    row.error = Some(failure);
    row.status = Some(status);
}

#[test]
fn second_pages_that_fail_or_repeat_the_first_do_not_clear_a_filter_after_paging() {
    let repeating = |call, query, _| filtered_after_paging(call, query, 1);
    Audit { search: repeating, ..RIGHT }.assert(&[], Some("no second page had more"));
    let refused = |row: &mut Exchange| row.page.into_iter().for_each(|_| fail(row, Failure::BadStatus, 400));
    Audit { search: filtered_after_paging, spoil: refused, ..RIGHT }.assert(&[], Some("no second page had more"));
    let unreadable = |row: &mut Exchange| row.page.into_iter().for_each(|_| fail(row, Failure::BadBody, 200));
    Audit { spoil: unreadable, ..RIGHT }.assert(&[Kind::BadBody], None);
    let notes = Audit { search: repeating, ..RIGHT }.run().notes;
    assert!(notes.concat().contains("Not checked: that rights are applied before a page is cut"));
}

#[test]
fn a_query_that_is_declined_to_one_account_alone_is_a_finding() {
    let declined = |row: &mut Exchange| {
        if row.query == "1" && row.searcher_index == UserIndex(1) {
            fail(row, Failure::BadStatus, 422);
        }
    };
    Audit { spoil: declined, ..RIGHT }.assert(&[Kind::Inconsistent], None);
}

#[test]
fn reads_that_run_into_a_quota_are_no_leak() {
    let read = |call: Call, item| Some(may_read(call.account, item) && call.time < AFTER_SCHEDULE + 20);
    Audit { read, ..RIGHT }.assert(&[], Some("hits that cannot be read"));
}

#[test]
fn a_refusal_proves_nothing_for_an_account_that_has_not_asked_for_the_item() {
    // The second account gets answers only to the query whose items both may read.
    let search = |_, query: u32, number| page(matches(query).filter(|item| query > 0 || may_read(1, *item)), number);
    let spoil = |row: &mut Exchange| {
        if row.query != "0" && row.searcher_index == UserIndex(1) {
            fail(row, Failure::BadStatus, 503);
        }
    };
    Audit { search, spoil, ..RIGHT }.assert(&[Kind::BadStatus], Some("no account was refused anything"));
}

#[test]
fn pages_that_are_all_shorter_than_declared_blame_the_target_file() {
    let search = |call: Call, query, number: u32| {
        let readable = matches(query).filter(|item| may_read(call.account, *item));
        readable.skip((number as usize - 1) * 2).take(2).collect()
    };
    Audit { search, ..RIGHT }.assert(&[], Some("set page_size = 2, not 4"));
}

#[test]
fn an_account_that_may_read_nothing_is_pointed_out() {
    let search = |call: Call, query, number| if call.account == 0 { right_search(call, query, number) } else { vec![] };
    let notes = Audit { search, read: |call, _| Some(call.account == 0), ..RIGHT }.run().notes;
    assert!(notes.concat().contains("Not checked: whether some may read anything"));
}
