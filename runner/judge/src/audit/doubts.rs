//! What keeps an audit from a pass, though no answer is known to be wrong.

use std::collections::BTreeSet;

use searchbench_shared::index::UserIndex;

use super::suspects::{Status, Suspect};
use super::trail::{NEXT_PAGE, Page, Trail, finds};
use crate::finding::some_names;

/// So many queries must look filtered after paging, and none otherwise, before that is a doubt.
const MIN_CUT_QUERIES: usize = 3;

impl Trail {
    pub(super) fn doubts(&self, suspects: &[Suspect]) -> Vec<String> {
        let of_run =
            [self.no_refusal(), self.unruled(), self.cut_pages(), self.short_pages(suspects)].into_iter().flatten();
        let of_accounts = self.accounts().filter_map(|account| self.shut_out(account));
        of_run.chain(of_accounts).chain(self.unsettled(suspects)).collect()
    }

    /// Whether an account has asked a query that finds something which it is refused. What is refused to all may just be
    /// deleted, and shows no rights.
    fn could_leak(&self, pages: &[Page]) -> bool {
        let askers = BTreeSet::from_iter(pages.iter().filter(|page| page.is_valid).map(|page| page.account));
        finds(pages).into_iter().any(|item| {
            askers.iter().any(|asker| self.may_read(*asker, item) == Some(false))
                && self.accounts().any(|other| self.may_read(other, item) == Some(true))
        })
    }

    fn no_refusal(&self) -> Option<String> {
        if self.readings.iter().all(|items| items.is_empty()) {
            None
        } else if !self.has_shown_any() {
            Some("no account could read any hit; check the path of `operations.read_item`".into())
        } else if !self.pages.values().any(|pages| self.could_leak(pages)) {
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
        let is_shared_out = |pages: &&Vec<Page>| {
            finds(*pages).len() == self.declared.page_size
                && pages.iter().any(|page| page.has_room && !page.hits.is_empty())
        };
        let cut = self.pages.values().filter(is_shared_out).count();
        let remedy = if self.target.lacks_key(NEXT_PAGE) { "add" } else { "no second page had more, so check" };
        (cut >= MIN_CUT_QUERIES && self.compares() && !self.has_found_beyond_a_page()).then(|| {
            format!(
                "for {cut} queries all accounts together found just one page, as if rights were applied after paging; \
                 {remedy} `{NEXT_PAGE}`"
            )
        })
    }

    fn short_pages(&self, suspects: &[Suspect]) -> Option<String> {
        let hits = suspects.iter().find(|suspect| suspect.status == Status::OnLongestPage)?.page.hits.len();
        Some(format!(
            "pages of {hits} hits leave matches out, and no page had more; if that is a full page, set page_size = {hits}, \
             not {}",
            self.declared.page_size
        ))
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
