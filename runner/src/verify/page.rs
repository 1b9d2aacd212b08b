//! The rules that make a page right.

use super::declared::Declared;
use super::library::Standing;
use crate::checks::{HIDDEN, some_hits};
use crate::findings::Kind;
use crate::target::Matching;

/// The hits that a query got: those of one page, or of several in a row.
pub(super) struct Hits<'a> {
    pub(super) ids: &'a [String],
    /// Per hit: its standing, and its index if the corpus has it.
    pub(super) standings: &'a [(Standing, Option<u32>)],
    /// How many of them came on earlier pages, and were judged there.
    pub(super) earlier: usize,
    pub(super) declared: Declared,
}

impl Hits<'_> {
    /// What is wrong with the hits themselves, each kind once.
    pub(super) fn wrong(&self) -> Vec<(Kind, String)> {
        let kind_of = |at: usize| match self.standings[at].0 {
            Standing::Unknown => Some(Kind::UnknownHit),
            Standing::Hidden => Some(Kind::Leak),
            Standing::Deleted => Some(Kind::DeletedHit),
            _ if self.is_repeat(at) => Some(Kind::DuplicateHit),
            Standing::Neither => Some(Kind::FalseHit),
            Standing::Near if self.declared.matching == Matching::Exact => Some(Kind::FalseHit),
            _ => None,
        };
        let wrong = Vec::from_iter((self.earlier..self.ids.len()).filter_map(|at| Some((kind_of(at)?, at))));
        let kinds = [
            (Kind::Leak, HIDDEN),
            (Kind::DeletedHit, "deleted"),
            (Kind::UnknownHit, "not in the corpus"),
            (Kind::FalseHit, "not a match"),
            (Kind::DuplicateHit, "returned before"),
        ];
        let describe = |(kind, what)| {
            let ids: Vec<_> =
                wrong.iter().filter(|(of, _)| *of == kind).map(|(_, at)| self.ids[*at].as_str()).collect();
            Some((kind, some_hits(&ids, self.ids.len() - self.earlier, what)?))
        };
        kinds.into_iter().filter_map(describe).collect()
    }

    /// Why the hits are too few for a *must* of this size. `is_last` says that no page follows.
    pub(super) fn missing(&self, must_count: u32, is_last: bool) -> Option<String> {
        let (on_page, page_size) = (self.ids.len() - self.earlier, self.declared.page_size);
        let is_certain = |&at: &usize| self.standings[at].0 == Standing::Must && !self.is_repeat(at);
        let room = match (on_page < page_size, is_last) {
            (true, _) => format!("the page has only {on_page} of {page_size} hits"),
            (false, true) => "no page follows".into(),
            // A loose server may fill its page with near misses, but not with those alone.
            _ if must_count > 0 && self.declared.matching == Matching::Loose && self.matches() == 0 => {
                "no hit matches".into()
            }
            _ => return None,
        };
        let missing = (must_count as usize).saturating_sub((0..self.ids.len()).filter(is_certain).count());
        (missing > 0).then(|| format!("{missing} of {must_count} certain matches are missing, and {room}"))
    }

    /// How many hits are members of *may*.
    pub(super) fn matches(&self) -> usize {
        self.standings.iter().filter(|(standing, _)| matches!(standing, Standing::May | Standing::Must)).count()
    }

    fn is_repeat(&self, at: usize) -> bool {
        self.standings[..at].contains(&self.standings[at])
    }
}
