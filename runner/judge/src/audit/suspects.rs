//! What looks wrong with an answer, and whether it still did when it was asked again.
//!
//! The data of a live server change between a search and a read. So a flaw of one item counts only in a search that
//! has the same ruling on that item before it and after it.

use indexmap::{IndexMap, IndexSet};
use searchbench_shared::index::UserIndex;

use super::trail::{OF_SCHEDULE, Page, Trail, finds};

/// How often a query is asked again before a suspect that does not show is let go.
const RECHECKS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Flaw<'a> {
    /// A hit that the account was refused.
    Unreadable(&'a str),
    /// A find that the account may read, and that its page has room for.
    Missing(&'a str),
    /// A count of more matches than a page with room has.
    Count,
    /// The same hit twice on a page.
    Duplicate,
}

impl<'a> Flaw<'a> {
    pub(super) fn item(self) -> Option<&'a str> {
        match self {
            Self::Unreadable(item) | Self::Missing(item) => Some(item),
            Self::Count | Self::Duplicate => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// It has not been asked often enough to tell.
    Open,
    /// It showed again.
    Confirmed,
    /// It showed again, on a page that no other is longer than. So that may be a full one.
    OnLongestPage,
    /// It did not show again, and a change of the data explains that.
    Cleared,
    /// A hit that cannot be read did not come again, as with a leak that is rare.
    Unexplained,
}

/// One flaw in the answers of one account to one query.
pub(super) struct Suspect<'a> {
    pub(super) query: &'a str,
    pub(super) flaw: Flaw<'a>,
    /// The page that confirms it, or else the last that shows it.
    pub(super) page: &'a Page,
    pub(super) status: Status,
}

/// The answers of all accounts to one query.
struct Answers<'a> {
    trail: &'a Trail,
    pages: &'a [Page],
    finds: IndexSet<&'a str>,
}

impl Trail {
    pub(super) fn suspects(&self) -> Vec<Suspect<'_>> {
        let longest = self.pages.values().flatten().map(|page| page.hits.len()).max();
        let mut suspects = Vec::new();
        for (query, pages) in &self.pages {
            let answers = Answers { trail: self, pages, finds: finds(pages) };
            let mut flawed = IndexMap::<_, Vec<_>>::new();
            for page in pages {
                answers
                    .flaws(page)
                    .into_iter()
                    .for_each(|flaw| flawed.entry((page.account, flaw)).or_default().push(page));
            }
            for ((account, flaw), showing) in flawed {
                let confirming = showing.iter().find(|page| answers.confirms(page, flaw, showing[0]));
                let needs_room = matches!(flaw, Flaw::Missing(_) | Flaw::Count);
                let status = match confirming {
                    Some(page) if needs_room && Some(page.hits.len()) == longest => Status::OnLongestPage,
                    Some(_) => Status::Confirmed,
                    None => answers.status(account, flaw, showing[0]),
                };
                suspects.push(Suspect { query, flaw, page: confirming.unwrap_or(&showing[showing.len() - 1]), status });
            }
        }
        suspects
    }

    /// The `finds` of its query that `page` would have to hold, if its account may read them.
    pub(super) fn left_out<'a>(&self, page: &Page, finds: &IndexSet<&'a str>) -> Vec<&'a str> {
        if !page.has_room || !self.compares() {
            return vec![];
        }
        let own = IndexSet::<_>::from_iter(page.hits.iter().map(String::as_str));
        finds.iter().copied().filter(|item| !own.contains(item)).collect()
    }
}

impl<'a> Answers<'a> {
    fn flaws(&self, page: &'a Page) -> Vec<Flaw<'a>> {
        let trail = self.trail;
        let was = |item: &str, shown: bool| trail.rulings(page.account, item).any(|(_, is_shown)| is_shown == shown);
        let hits = finds([page]);
        let unreadable = hits.iter().copied().filter(|item| was(item, false)).map(Flaw::Unreadable);
        let missing = trail.left_out(page, &self.finds).into_iter().filter(|item| was(item, true)).map(Flaw::Missing);
        let counts_more = trail.declared.has_exact_counts() && page.total > Some(page.hits.len() as i64);
        let count = (page.has_room && counts_more).then_some(Flaw::Count);
        let duplicate = (hits.len() < page.hits.len()).then_some(Flaw::Duplicate);
        unreadable.chain(missing).chain(count).chain(duplicate).collect()
    }

    /// Whether `page` makes a finding of a flaw that showed on the page `first`.
    fn confirms(&self, page: &Page, flaw: Flaw, first: &Page) -> bool {
        match flaw {
            Flaw::Unreadable(item) => {
                self.is_ruled_around(page, item, false) && self.trail.can_still_read(page.account, page.moment)
            }
            Flaw::Missing(item) => self.is_ruled_around(page, item, true) && self.is_found_around(page, item),
            Flaw::Count | Flaw::Duplicate => page.moment > first.moment.max(OF_SCHEDULE),
        }
    }

    /// Whether both the last ruling before `page` and the next one are that the item `is_shown`.
    fn is_ruled_around(&self, page: &Page, item: &str, is_shown: bool) -> bool {
        let rulings = || self.trail.rulings(page.account, item);
        let before = rulings().rfind(|(moment, _)| *moment < page.moment);
        let after = rulings().find(|(moment, _)| *moment > page.moment);
        [before, after].iter().all(|ruling| ruling.is_some_and(|(_, ruling)| ruling == is_shown))
    }

    /// Whether the query found the item before `page` and after it. If not, the item may have been edited.
    fn is_found_around(&self, page: &Page, item: &str) -> bool {
        let mut earlier = self.pages.iter().take_while(|other| other.moment < page.moment);
        let mut later = self.pages.iter().rev().take_while(|other| other.moment > page.moment);
        later.any(|other| has(other, item)) && earlier.any(|other| has(other, item))
    }

    /// The status of a flaw that no page confirms.
    fn status(&self, account: UserIndex, flaw: Flaw, first: &Page) -> Status {
        let rulings = || flaw.item().into_iter().flat_map(|item| self.trail.rulings(account, item));
        let suspected_at = rulings().next().map_or(OF_SCHEDULE, |(moment, _)| moment).max(first.moment);
        let since = self.pages.iter().rev().take_while(|page| page.moment > suspected_at);
        let rechecks = since.filter(|page| page.account == account && page.number == 1 && page.is_valid).count();
        let may_read = rulings().next_back().map(|(_, is_shown)| is_shown);
        match flaw {
            Flaw::Unreadable(_) if may_read == Some(true) => Status::Cleared,
            Flaw::Missing(_) if may_read == Some(false) => Status::Cleared,
            _ if rechecks < RECHECKS => Status::Open,
            Flaw::Unreadable(item) if !self.was_taken_away(account, item, first.number) => Status::Unexplained,
            _ => Status::Cleared,
        }
    }

    /// Whether an item looks deleted or revoked: it was on every such page of the account until it was on none, and
    /// more than one answer had it. Those of other accounts count only if nobody may read it any more.
    fn was_taken_away(&self, account: UserIndex, item: &str, number: u32) -> bool {
        let own = self.pages.iter().filter(|page| page.account == account && page.number == number && page.is_valid);
        let mut once_gone = own.skip_while(|page| has(page, item)).peekable();
        let is_gone_for_good = once_gone.peek().is_some() && once_gone.all(|page| !has(page, item));
        let is_deleted = self.trail.accounts().all(|any| self.trail.may_read(any, item) != Some(true));
        let answers = self.pages.iter().filter(|page| page.moment >= OF_SCHEDULE && has(page, item));
        is_gone_for_good && answers.filter(|page| is_deleted || page.account == account).count() > 1
    }
}

fn has(page: &Page, item: &str) -> bool {
    page.hits.iter().any(|hit| hit == item)
}
