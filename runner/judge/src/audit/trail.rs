//! All that the accounts of an audit have found and read, in the order in which it happened.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use searchbench_history::{Declared, Exchange, Occasion, Record, Seen, TargetSummary};
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::UserIndex;

use crate::checks::failure_of;
use crate::finding::{Asked, Findings};

/// A place in the order of an audit's requests. Those of the schedule share one, and each later one has its own.
pub(super) type Moment = u64;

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
    pub(super) readings: Vec<HashMap<String, Vec<Reading>>>,
    /// What is wrong with scheduled requests, whatever their hits.
    pub(super) failures: Findings,
    pub(super) scheduled: u64,
    pub(super) declined: u64,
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
            readings: vec![HashMap::new(); record.target.accounts.len()],
            failures: Findings::default(),
            scheduled: 0,
            declined: 0,
            now: OF_SCHEDULE,
        }
    }

    /// Takes the row of a scheduled request.
    pub(crate) fn request(&mut self, row: &Exchange) {
        self.scheduled += 1;
        self.declined += u64::from(row.is_declined());
        if let Some((kind, detail)) = failure_of(row) {
            let asked = Asked::of(row, self.name(row.searcher_index), &row.hits);
            self.failures.wrong(kind, &self.phase, Asked { query_index: Some(row.query_index), ..asked }, detail);
        }
        self.add_page(row, OF_SCHEDULE);
    }

    pub(crate) fn observation(&mut self, seen: Seen) {
        self.now += 1;
        match seen {
            Seen::Search(search) if matches!(search.occasion, Occasion::Trial) => {
                self.add_page(&search.request, OF_TRIALS)
            }
            Seen::Search(search) => self.add_page(&search.request, self.now),
            Seen::Read(read) => {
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
            has_room: is_valid && number == 1 && row.hits.len() < self.declared.page_size && !row.capped,
        };
        let pages = self.pages.entry(row.query.clone()).or_default();
        pages.insert(pages.partition_point(|earlier| earlier.moment <= moment), page);
    }

    pub(super) fn accounts(&self) -> impl Iterator<Item = UserIndex> + use<> {
        (0..self.readings.len() as u32).map(UserIndex)
    }

    pub(super) fn name(&self, account: UserIndex) -> &str {
        &self.target.accounts[account.at()]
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

    /// Whether the last ruling showed the item.
    pub(super) fn may_read(&self, account: UserIndex, item: &str) -> Option<bool> {
        self.rulings(account, item).next_back().map(|(_, is_shown)| is_shown)
    }
}

/// The items on any of `pages`.
pub(super) fn finds<'a>(pages: impl IntoIterator<Item = &'a Page>) -> IndexSet<&'a str> {
    pages.into_iter().flat_map(|page| &page.hits).map(String::as_str).collect()
}
