//! The findings of an audit, its figures and its notes.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::UserIndex;

use super::suspects::{Flaw, Status, Suspect};
use super::trail::{NEXT_PAGE, Page, Trail, finds};
use crate::check::Conclusions;
use crate::checks::DECLINED_AT_TIMES;
use crate::coverage::NOT_CHECKED;
use crate::finding::{Asked, Findings, Kind, some_hits};
use crate::metrics::Metric;

impl Trail {
    /// The examples of its findings call their queries by name.
    pub(crate) fn conclude(&self) -> Conclusions {
        let suspects = if self.has_shown_any() { self.suspects() } else { vec![] };
        let mut conclusions = Conclusions { findings: self.failures.clone(), ..Conclusions::default() };
        conclusions.findings.append(self.bad_bodies.clone());
        self.report_declined(&mut conclusions.findings);
        self.report(&suspects, &mut conclusions.findings);
        self.measure(&mut conclusions);
        if self.scheduled > 0 {
            conclusions.notes = self
                .accounts()
                .map(|account| self.tally(account))
                .chain(let_go(&suspects))
                .chain(self.single_pages())
                .chain(self.empty_handed())
                .collect();
        }
        if conclusions.findings.0.iter().all(|finding| finding.kind.is_error()) {
            conclusions.doubts = self.doubts(&suspects);
        }
        conclusions
    }

    /// Adds a finding for each kind of flaw that is confirmed for a query and an account.
    fn report(&self, suspects: &[Suspect], findings: &mut Findings) {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for suspect in suspects.iter().filter(|suspect| suspect.status == Status::Confirmed) {
            let key = (suspect.query, suspect.page.account, suspect.page.number, std::mem::discriminant(&suspect.flaw));
            groups.entry(key).or_default().push(suspect);
        }
        for group in groups.into_values() {
            let Suspect { query, flaw, page, .. } = *group[0];
            let items = Vec::from_iter(group.iter().filter_map(|suspect| suspect.flaw.item()));
            let (kind, detail) = self.describe(query, flaw, page, &items);
            let missing = items.iter().filter(|_| kind == Kind::MissingHit);
            let asked = Asked { expected: missing.map(|item| (*item).into()).collect(), ..self.asked(query, page) };
            let place = if page.number > 1 { format!("on page {}, ", page.number) } else { String::new() };
            findings.wrong(kind, &self.phase, asked, place + &detail);
        }
    }

    /// A query that is declined only at times may be so for what it would find.
    fn report_declined(&self, findings: &mut Findings) {
        for (query, pages) in &self.pages {
            let first_pages = || pages.iter().filter(|page| page.number == 1);
            if let Some(page) = first_pages().find(|page| page.is_declined)
                && first_pages().any(|page| page.is_valid)
            {
                findings.wrong(Kind::Inconsistent, &self.phase, self.asked(query, page), DECLINED_AT_TIMES.into());
            }
        }
    }

    fn asked(&self, query: &str, page: &Page) -> Asked {
        Asked {
            query_index: page.query_index,
            searcher: self.name(page.account).into(),
            class: Class::Logged.to_string(),
            query: query.into(),
            expected: vec![],
            returned: page.hits.clone(),
            curl: None,
        }
    }

    fn describe(&self, query: &str, flaw: Flaw, page: &Page, items: &[&str]) -> (Kind, String) {
        let hits = page.hits.len();
        let room = format!("the page has only {hits} of {} hits", self.declared.page_size);
        match flaw {
            Flaw::Unreadable(item) => {
                let refusal = self.readings(page.account, item).iter().rfind(|reading| reading.is_shown == Some(false));
                let status = refusal.and_then(|reading| reading.status).unwrap_or_default();
                let what = format!("are refused with the status {status} when this account reads them");
                let is_shut_out = self.ruled(page.account, true).next().is_none();
                let what =
                    if is_shut_out { what + " (it could read nothing at all; may its token read?)" } else { what };
                (Kind::Leak, some_hits(items, hits, &what).unwrap_or_default())
            }
            Flaw::Missing(_) => {
                let what = format!("of other answers may be read by this account and are missing, though {room}");
                (Kind::MissingHit, some_hits(items, finds(&self.pages[query]).len(), &what).unwrap_or_default())
            }
            Flaw::Count => (Kind::WrongCount, format!("the count is {}, and {room}", page.total.unwrap_or_default())),
            Flaw::Duplicate => (Kind::DuplicateHit, format!("{hits} hits have only {} ids", finds([page]).len())),
        }
    }

    fn measure(&self, conclusions: &mut Conclusions) {
        let compared = self.pages.values().filter(|_| self.compares()).map(|pages| {
            let askers = BTreeSet::from_iter(pages.iter().filter(|page| page.is_valid).map(|page| page.account));
            pages.iter().filter(|page| askers.len() > 1 && page.has_room && page.query_index.is_some()).count() as u64
        });
        let share = |count: u64| {
            Metric::of_answers((self.scheduled > 0).then(|| count as f64 / self.scheduled as f64), self.scheduled)
        };
        let declined = self.pages.values().flatten().filter(|page| page.is_declined && page.query_index.is_some());
        let readings = || self.readings.iter().flat_map(|items| items.values().flatten());
        let refused = readings().filter(|reading| reading.is_shown == Some(false));
        for (name, metric) in [
            ("compared_share", share(compared.sum())),
            ("declined_share", share(declined.count() as u64)),
            ("reads", Metric::plain(Some(readings().count() as f64))),
            ("refused_reads", Metric::plain(Some(refused.count() as f64))),
        ] {
            conclusions.metrics.0.insert(format!("{}.{name}", self.phase), metric);
        }
    }

    /// A server may take a void token for nobody signed in.
    fn empty_handed(&self) -> impl Iterator<Item = String> {
        let is_empty_handed = |account: &UserIndex| self.has_shown_any() && self.ruled(*account, true).next().is_none();
        self.accounts().filter(is_empty_handed).map(|account| {
            format!("{NOT_CHECKED}whether {} may read anything; every read of it was refused.", self.name(account))
        })
    }

    fn single_pages(&self) -> Option<String> {
        let remedy = if self.target.lacks_key(NEXT_PAGE) { "add" } else { "ask for common words, and check" };
        (!self.has_found_beyond_a_page()).then(|| {
            format!(
                "{NOT_CHECKED}that rights are applied before a page is cut; no query found more than one page: {remedy} \
                 `{NEXT_PAGE}`."
            )
        })
    }

    fn tally(&self, account: UserIndex) -> String {
        let found = finds(self.pages_of(account)).len();
        let [shown, refused] = [true, false].map(|is_shown| self.ruled(account, is_shown).count());
        format!("{} found {found} items. Its reads showed {shown} and were refused {refused}.", self.name(account))
    }
}

/// What became of the suspects that are no findings.
fn let_go(suspects: &[Suspect]) -> Option<String> {
    let [cleared, open] = [Status::Cleared, Status::Open]
        .map(|status| suspects.iter().filter(|suspect| suspect.status == status).count());
    (cleared + open > 0).then(|| format!("{cleared} suspects were cleared when asked again, and {open} are unsettled."))
}
