//! The findings of an audit, its figures, and the doubts that keep it from a pass.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::UserIndex;

use super::suspects::{Flaw, Status, Suspect};
use super::trail::{Page, Trail, finds};
use crate::check::Conclusions;
use crate::finding::{Asked, Findings, Kind, some_hits, some_names};
use crate::metrics::Metric;

/// So many queries must look filtered after paging, and none otherwise, before that is a doubt.
const MIN_CUT_QUERIES: usize = 3;

impl Trail {
    /// The examples of its findings call their queries by name.
    pub(crate) fn conclude(&self) -> Conclusions {
        let suspects = if self.has_shown_any() { self.suspects() } else { vec![] };
        let mut conclusions = Conclusions { findings: self.failures.clone(), ..Conclusions::default() };
        self.report(&suspects, &mut conclusions.findings);
        self.measure(&mut conclusions);
        if self.scheduled > 0 {
            conclusions.notes = self.accounts().map(|account| self.tally(account)).chain(let_go(&suspects)).collect();
        }
        if suspects.iter().all(|suspect| suspect.status != Status::Confirmed) {
            let of_run = [self.no_refusal(), self.unruled(), self.cut_pages()].into_iter().flatten();
            let of_accounts = self.accounts().filter_map(|account| self.shut_out(account));
            conclusions.doubts = of_run.chain(of_accounts).chain(self.unsettled(&suspects)).collect();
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
            let asked = Asked {
                query_index: page.query_index,
                searcher: self.name(page.account).into(),
                class: Class::Logged.to_string(),
                query: query.into(),
                expected: missing.map(|item| (*item).into()).collect(),
                returned: page.hits.clone(),
                curl: None,
            };
            let place = if page.number > 1 { format!("on page {}, ", page.number) } else { String::new() };
            findings.wrong(kind, &self.phase, asked, place + &detail);
        }
    }

    fn describe(&self, query: &str, flaw: Flaw, page: &Page, items: &[&str]) -> (Kind, String) {
        let hits = page.hits.len();
        let room = format!("the page has only {hits} of {} hits", self.declared.page_size);
        let is_longest = self.pages.values().flatten().all(|other| other.hits.len() <= hits);
        let room = if is_longest { format!("{room} (no page had more; is `page_size` right?)") } else { room };
        match flaw {
            Flaw::Unreadable(item) => {
                let refusal = self.readings(page.account, item).iter().rfind(|reading| reading.is_shown == Some(false));
                let status = refusal.and_then(|reading| reading.status).unwrap_or_default();
                let what = format!("are refused with the status {status} when this account reads them");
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
        let readings = || self.readings.iter().flat_map(|items| items.values().flatten());
        let refused = readings().filter(|reading| reading.is_shown == Some(false));
        for (name, metric) in [
            ("compared_share", share(compared.sum())),
            ("declined_share", share(self.declined)),
            ("reads", Metric::plain(Some(readings().count() as f64))),
            ("refused_reads", Metric::plain(Some(refused.count() as f64))),
        ] {
            conclusions.metrics.0.insert(format!("{}.{name}", self.phase), metric);
        }
    }

    fn pages_of(&self, account: UserIndex) -> impl Iterator<Item = &Page> {
        self.pages.values().flatten().filter(move |page| page.account == account)
    }

    /// The items whose last ruling for `account` is that they are shown, or that they are refused.
    fn ruled(&self, account: UserIndex, is_shown: bool) -> impl Iterator<Item = &String> {
        self.readings[account.at()].keys().filter(move |item| self.may_read(account, item) == Some(is_shown))
    }

    fn tally(&self, account: UserIndex) -> String {
        let found = finds(self.pages_of(account)).len();
        let [shown, refused] = [true, false].map(|is_shown| self.ruled(account, is_shown).count());
        format!("{} found {found} items. Its reads showed {shown} and were refused {refused}.", self.name(account))
    }

    /// An item that is refused to all may just be deleted, so it shows no rights.
    fn no_refusal(&self) -> Option<String> {
        let is_shown_to_any = |item: &String| self.accounts().any(|other| self.may_read(other, item) == Some(true));
        if self.readings.iter().all(|items| items.is_empty()) {
            None
        } else if !self.has_shown_any() {
            Some("no account could read any hit; check the path of `operations.read_item`".into())
        } else if !self.accounts().any(|account| self.ruled(account, false).any(is_shown_to_any)) {
            let remedy = "take accounts with different rights, and queries that find what only some of them may read";
            Some(format!("no account was refused anything that another may read, so a leak could not show; {remedy}"))
        } else {
            None
        }
    }

    fn unruled(&self) -> Option<String> {
        let mut unruled = self.deciding_reads();
        unruled.retain(|(account, item)| self.may_read(*account, item).is_none());
        let readings = unruled.iter().flat_map(|(account, item)| self.readings(*account, item));
        let answers = readings.map(|reading| reading.status.map_or("no answer".into(), |status| status.to_string()));
        let answers = Vec::from_iter(BTreeSet::from_iter(answers));
        (!unruled.is_empty()).then(|| {
            format!(
                "{} reads neither showed nor refused their item ({}); list how the server refuses in `refused_status`",
                unruled.len(),
                some_names(&answers)
            )
        })
    }

    fn shut_out(&self, account: UserIndex) -> Option<String> {
        let has_answer = self.pages_of(account).any(|page| page.is_valid);
        (!has_answer).then(|| format!("no search of the account {} got a valid answer", self.name(account)))
    }

    /// A server that cuts a page before it applies rights shares one page out among all accounts. A right one may too,
    /// so only a second page can tell.
    fn cut_pages(&self) -> Option<String> {
        let page_size = self.declared.page_size;
        let mut cut = 0;
        for pages in self.pages.values() {
            let together = finds(pages).len();
            if together > page_size {
                return None;
            }
            cut +=
                usize::from(together == page_size && pages.iter().any(|page| page.has_room && !page.hits.is_empty()));
        }
        (cut >= MIN_CUT_QUERIES && self.compares() && self.target.lacks_key("operations.next_page")).then(|| {
            format!(
                "for {cut} queries all accounts together found just one page, as if rights were applied after paging; \
                 add `operations.next_page` to tell"
            )
        })
    }

    fn unsettled(&self, suspects: &[Suspect]) -> Vec<String> {
        let sentence = |(status, what): (Status, &str)| {
            let mut own = suspects.iter().filter(|suspect| suspect.status == status);
            let Suspect { query, flaw, page, .. } = own.next()?;
            let item = flaw.item().map(|item| format!("{item} for ")).unwrap_or_default();
            Some(format!("{what}: {}, such as {item}{} in {query}", own.count() + 1, self.name(page.account)))
        };
        let kinds = [
            (Status::Unexplained, "hits that cannot be read and did not come again, through a rare leak or a change"),
            (Status::Open, "suspects that could not be asked again"),
        ];
        kinds.into_iter().filter_map(sentence).collect()
    }
}

/// What became of the suspects that are no findings.
fn let_go(suspects: &[Suspect]) -> Option<String> {
    let [cleared, open] = [Status::Cleared, Status::Open]
        .map(|status| suspects.iter().filter(|suspect| suspect.status == status).count());
    (cleared + open > 0).then(|| format!("{cleared} suspects were cleared when asked again, and {open} are unsettled."))
}
