//! What an audit has yet to ask, so that it can be judged.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use searchbench_history::audit::Round;
use searchbench_shared::index::UserIndex;

use super::suspects::{Flaw, Status, Suspect};
use super::trail::{Moment, Trail, finds};

/// The queries that all accounts ask for two pages.
const PAGED_QUERIES: usize = 5;
/// The queries that are asked again at a time for hits that cannot be read, and those that are for other flaws.
const QUERIES_PER_RECHECK: usize = 3;
/// The finds of others that each account reads, so that a refusal shows even if every page is full.
const FOREIGN_READS: usize = 20;
/// How often a read is sent that the server neither answers with the item nor refuses.
const READ_ATTEMPTS: usize = 2;

impl Trail {
    /// The queries with the most finds, to be asked for two pages.
    pub fn rounds_for_pages(&self) -> Vec<Round> {
        let mut queries = Vec::from_iter(self.pages.iter().map(|(query, pages)| (Reverse(finds(pages).len()), query)));
        queries.retain(|(Reverse(finds), _)| *finds > 0);
        queries.sort();
        let in_turn = queries.into_iter().take(PAGED_QUERIES).zip(self.accounts().cycle());
        in_turn.map(|((_, query), first)| Round { query: query.clone(), first, is_paged: true }).collect()
    }

    /// The next queries to ask again.
    pub fn rounds_for_suspects(&self) -> Vec<Round> {
        // Every hit would be a suspect of a read that never works.
        if !self.has_shown_any() {
            return vec![];
        }
        let suspects = self.suspects();
        let mut chosen = IndexMap::new();
        for of_leaks in [true, false] {
            let room = chosen.len() + QUERIES_PER_RECHECK;
            let open = suspects.iter().filter(|suspect| suspect.status == Status::Open);
            for suspect in open.filter(|suspect| matches!(suspect.flaw, Flaw::Unreadable(_)) == of_leaks) {
                if chosen.len() < room {
                    chosen.entry(suspect.query).or_insert(suspect);
                }
            }
        }
        chosen.into_values().map(|suspect| self.round_for(suspect)).collect()
    }

    /// Who gets the other ruling on the item asks first, as the answer may have been meant for them.
    fn round_for(&self, Suspect { query, flaw, page, .. }: &Suspect) -> Round {
        let ruling = |account| self.may_read(account, flaw.item()?);
        let other = self.accounts().find(|other| ruling(*other).is_some() && ruling(*other) != ruling(page.account));
        let is_paged = self.pages[*query].iter().any(|page| page.number > 1);
        Round { query: (*query).into(), first: other.unwrap_or(page.account), is_paged }
    }

    /// The reads to send, each as an account and an item.
    pub fn wanted_reads(&self) -> Vec<(UserIndex, String)> {
        let unruled = self.deciding_reads().into_iter().chain(self.foreign_reads());
        let unruled = unruled.filter(|(account, item)| self.lacks_ruling(*account, item, 0));
        let suspects = self.suspects();
        let of_items = suspects.iter().filter_map(|suspect| Some((suspect.page, suspect.flaw.item()?)));
        let overtaken = of_items.filter(|(page, item)| self.lacks_ruling(page.account, item, page.moment));
        let overtaken = overtaken.map(|(page, item)| (page.account, item));
        let controls = self.accounts().filter_map(|account| Some((account, self.control(account, &suspects)?)));
        let wanted = IndexSet::<_>::from_iter(unruled.chain(overtaken).chain(controls));
        wanted.into_iter().map(|(account, item)| (account, item.into())).collect()
    }

    /// An item that `account` was shown before, if a suspect waits to see that its reads still work.
    fn control(&self, account: UserIndex, suspects: &[Suspect]) -> Option<&str> {
        let leaks = suspects.iter().filter(|suspect| matches!(suspect.flaw, Flaw::Unreadable(_)));
        let since = leaks.filter(|suspect| suspect.page.account == account).map(|suspect| suspect.page.moment).max()?;
        if self.can_still_read(account, since) {
            return None;
        }
        self.ruled(account, true).find(|item| self.lacks_ruling(account, item, since))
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
