//! All that the accounts of an audit have found and read, in the order in which it happened.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use searchbench_history::{Declared, Exchange, Occasion, Record, Seen, TargetSummary};
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::UserIndex;

use crate::checks::failure_of;
use crate::finding::{Asked, Findings, Kind};

/// A place in the order of an audit's requests. Those of the schedule share one, and each later one has its own.
pub(super) type Moment = u64;

pub(super) const NEXT_PAGE: &str = "operations.next_page";
const OF_TRIALS: Moment = 0;
pub(super) const OF_SCHEDULE: Moment = 1;

/// One answer to a search.
pub(super) struct Page {
    pub(super) account: UserIndex,
    pub(super) moment: Moment,
    /// Its row in the schedule, if it has one.
    pub(super) query_index: Option<u32>,
    /// From 1.
    pub(super) number: u32,
    pub(super) hits: Vec<String>,
    pub(super) total: Option<i64>,
    pub(super) is_valid: bool,
    pub(super) is_declined: bool,
    /// Whether it is a valid first page that has no excuse for leaving a match out.
    pub(super) has_room: bool,
}

/// One answer to a read.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) moment: Moment,
    /// Absent if the server neither showed the item nor refused it.
    pub(super) is_shown: Option<bool>,
    pub(super) status: Option<u16>,
}

/// The searches and reads of an audit so far.
pub struct Trail {
    pub(super) phase: String,
    pub(super) target: TargetSummary,
    pub(super) declared: Declared,
    /// By the name of their query, the earliest first.
    pub(super) pages: BTreeMap<String, Vec<Page>>,
    /// For each account, by item, the earliest first.
    pub(super) readings: Vec<BTreeMap<String, Vec<Reading>>>,
    /// For each account: when it was last shown an item.
    last_shown: Vec<Option<Moment>>,
    /// What is wrong with scheduled requests, whatever their hits.
    pub(super) failures: Findings,
    /// The bad bodies among the other searches. These may fail in any other way, as a page past the last one does.
    pub(super) bad_bodies: Findings,
    pub(super) scheduled: u64,
    now: Moment,
}

impl Trail {
    pub(crate) fn new(record: &Record) -> Self {
        let phase = record.phases.first().cloned().unwrap_or_default();
        Self {
            declared: phase.classes.get(&Class::Logged).copied().unwrap_or_default(),
            phase: phase.name,
            target: record.target.clone(),
            pages: BTreeMap::new(),
            readings: vec![BTreeMap::new(); record.target.accounts.len()],
            failures: Findings::default(),
            scheduled: 0,
            bad_bodies: Findings::default(),
            last_shown: vec![None; record.target.accounts.len()],
            now: OF_SCHEDULE,
        }
    }

    /// Takes the row of a scheduled request.
    pub(crate) fn request(&mut self, row: &Exchange) {
        self.scheduled += 1;
        if let Some((kind, detail)) = failure_of(row) {
            let asked = Asked::of(row, self.name(row.searcher_index), &row.hits);
            self.failures.wrong(kind, &self.phase, Asked { query_index: Some(row.query_index), ..asked }, detail);
        }
        self.add_page(row, OF_SCHEDULE);
    }

    pub(crate) fn observation(&mut self, seen: Seen) {
        self.now += 1;
        match seen {
            Seen::Search(search) => {
                let row = &search.request;
                if let Some((kind @ Kind::BadBody, detail)) = failure_of(row) {
                    let asked = Asked::of(row, self.name(row.searcher_index), &row.hits);
                    self.bad_bodies.wrong(kind, &self.phase, asked, detail);
                }
                self.add_page(row, if matches!(search.occasion, Occasion::Trial) { OF_TRIALS } else { self.now });
            }
            Seen::Read(read) => {
                if read.is_shown == Some(true) {
                    self.last_shown[read.user_index.at()] = Some(self.now);
                }
                let reading = Reading { moment: self.now, is_shown: read.is_shown, status: read.status };
                self.readings[read.user_index.at()].entry(read.item).or_default().push(reading);
            }
            _ => {}
        }
    }

    fn add_page(&mut self, row: &Exchange, moment: Moment) {
        let number = row.page.unwrap_or(1);
        let is_valid = row.error.is_none();
        let page = Page {
            account: row.searcher_index,
            moment,
            query_index: row.is_scheduled().then_some(row.query_index),
            number,
            hits: row.hits.clone(),
            total: row.total,
            is_valid,
            is_declined: row.is_declined(),
            has_room: is_valid && number == 1 && row.hits.len() < self.declared.page_size && !row.capped,
        };
        let pages = self.pages.entry(row.query.clone()).or_default();
        pages.insert(pages.partition_point(|earlier| earlier.moment <= moment), page);
    }

    pub(super) fn accounts(&self) -> impl Iterator<Item = UserIndex> + Clone + use<> {
        (0..self.readings.len() as u32).map(UserIndex)
    }

    pub(super) fn name(&self, account: UserIndex) -> &str {
        &self.target.accounts[account.at()]
    }

    pub(super) fn pages_of(&self, account: UserIndex) -> impl Iterator<Item = &Page> {
        self.pages.values().flatten().filter(move |page| page.account == account)
    }

    /// Whether any query has found more than a page holds, for all accounts together.
    pub(super) fn has_found_beyond_a_page(&self) -> bool {
        self.pages.values().any(|pages| finds(pages).len() > self.declared.page_size)
    }

    /// Whether an account must find what another finds, if it may read that.
    pub(super) fn compares(&self) -> bool {
        self.declared.matching.is_alike_for_all() && !self.target.lacks_key(TargetSummary::MUST_BE_FOUND)
    }

    pub(super) fn readings(&self, account: UserIndex, item: &str) -> &[Reading] {
        self.readings[account.at()].get(item).map_or(&[], Vec::as_slice)
    }

    /// Each time that the server showed an account an item or refused it: when, and whether it showed it.
    pub(super) fn rulings(&self, account: UserIndex, item: &str) -> impl DoubleEndedIterator<Item = (Moment, bool)> {
        self.readings(account, item).iter().filter_map(|reading| Some((reading.moment, reading.is_shown?)))
    }

    /// The items whose last ruling for `account` is that they are shown, or that they are refused.
    pub(super) fn ruled(&self, account: UserIndex, is_shown: bool) -> impl Iterator<Item = &str> {
        let items = self.readings[account.at()].keys().map(String::as_str);
        items.filter(move |item| self.may_read(account, item) == Some(is_shown))
    }

    /// Whether the server has shown any account any item.
    pub(super) fn has_shown_any(&self) -> bool {
        self.last_shown.iter().any(Option::is_some)
    }

    /// Whether an account that was shown anything was so after the moment `since` too. If not, it may have used up a
    /// quota, and its refusals say nothing about its rights.
    pub(super) fn can_still_read(&self, account: UserIndex, since: Moment) -> bool {
        self.last_shown[account.at()].is_none_or(|moment| moment > since)
    }

    /// Whether the last ruling showed the item.
    pub(super) fn may_read(&self, account: UserIndex, item: &str) -> Option<bool> {
        self.rulings(account, item).next_back().map(|(_, is_shown)| is_shown)
    }
}

/// The items on any of `pages`.
pub(super) fn finds<'a>(pages: impl IntoIterator<Item = &'a Page>) -> IndexSet<&'a str> {
    pages.into_iter().flat_map(|page| &page.hits).map(String::as_str).collect()
}
