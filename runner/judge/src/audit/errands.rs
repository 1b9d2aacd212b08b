//! What an audit has yet to ask, so that it can be judged.

use std::cmp::Reverse;

use indexmap::IndexSet;
use searchbench_shared::index::UserIndex;

use super::suspects::{Flaw, Status};
use super::trail::{Moment, Trail, finds};

/// The queries that all accounts ask for two pages.
const PAGED_QUERIES: usize = 5;
/// The queries that one round asks again for hits that cannot be read, and those that it does for other flaws.
const QUERIES_PER_ROUND: usize = 3;
/// The finds of others that each account reads, so that a refusal shows even if every page is full.
const FOREIGN_READS: usize = 20;
/// How often a read is sent that the server neither answers with the item nor refuses.
const READ_ATTEMPTS: usize = 2;

impl Trail {
    /// The names of the queries with the most finds, each with whether to ask for its second page.
    pub fn richest_queries(&self) -> Vec<(String, bool)> {
        let mut queries = Vec::from_iter(self.pages.iter().map(|(query, pages)| (Reverse(finds(pages).len()), query)));
        queries.retain(|(Reverse(finds), _)| *finds > 0);
        queries.sort();
        queries.into_iter().take(PAGED_QUERIES).map(|(_, query)| (query.clone(), true)).collect()
    }

    /// The names of the next queries to ask again, each with whether it has been asked for a second page.
    pub fn suspect_queries(&self) -> Vec<(String, bool)> {
        // Every hit would be a suspect of a read that never works.
        if !self.has_shown_any() {
            return vec![];
        }
        let open = self.suspects().into_iter().filter(|suspect| suspect.status == Status::Open);
        let (leaks, others): (Vec<_>, Vec<_>) = open.partition(|suspect| matches!(suspect.flaw, Flaw::Unreadable(_)));
        let of_each =
            [leaks, others].map(|suspects| IndexSet::<_>::from_iter(suspects.iter().map(|suspect| suspect.query)));
        let queries = IndexSet::<_>::from_iter(
            of_each.into_iter().flat_map(|queries| queries.into_iter().take(QUERIES_PER_ROUND)),
        );
        queries.into_iter().map(|query| (query.into(), self.pages[query].iter().any(|page| page.number > 1))).collect()
    }

    /// The reads to send, each as an account and an item.
    pub fn wanted_reads(&self) -> Vec<(UserIndex, String)> {
        let unruled = self.deciding_reads().into_iter().chain(self.foreign_reads());
        let unruled = unruled.filter(|(account, item)| self.lacks_ruling(*account, item, 0));
        let suspects = self.suspects().into_iter().filter_map(|suspect| Some((suspect.page, suspect.flaw.item()?)));
        let overtaken = suspects.filter(|(page, item)| self.lacks_ruling(page.account, item, page.moment));
        let wanted = IndexSet::<_>::from_iter(unruled.chain(overtaken.map(|(page, item)| (page.account, item))));
        wanted.into_iter().map(|(account, item)| (account, item.into())).collect()
    }

    /// The reads that decide whether an answer is right: of each hit, and of each find that a page with room lacks.
    pub(super) fn deciding_reads(&self) -> IndexSet<(UserIndex, &str)> {
        let mut reads = IndexSet::new();
        for pages in self.pages.values() {
            let of_all = finds(pages);
            for page in pages {
                let items = page.hits.iter().map(String::as_str).chain(self.left_out(page, &of_all));
                reads.extend(items.map(|item| (page.account, item)));
            }
        }
        reads
    }

    /// Whether the server has shown any account any item.
    pub(super) fn has_shown_any(&self) -> bool {
        self.readings.iter().flat_map(|items| items.values().flatten()).any(|reading| reading.is_shown == Some(true))
    }

    /// The choice rests on the schedule alone, so that it stays the same while more is asked.
    fn foreign_reads(&self) -> Vec<(UserIndex, &str)> {
        let scheduled = || self.pages.values().flatten().filter(|page| page.query_index.is_some());
        let of_all = finds(scheduled());
        let of_account = |account: UserIndex| {
            let own = finds(scheduled().filter(|page| page.account == account));
            let foreign = Vec::from_iter(of_all.difference(&own).copied());
            let stride = foreign.len().div_ceil(FOREIGN_READS).max(1);
            foreign.into_iter().step_by(stride).map(move |item| (account, item))
        };
        self.accounts().flat_map(of_account).collect()
    }

    /// Whether the server has not ruled on an item after the moment `since`, and may yet do so.
    fn lacks_ruling(&self, account: UserIndex, item: &str, since: Moment) -> bool {
        let later = || self.readings(account, item).iter().filter(|reading| reading.moment > since);
        later().all(|reading| reading.is_shown.is_none()) && later().count() < READ_ATTEMPTS
    }
}
