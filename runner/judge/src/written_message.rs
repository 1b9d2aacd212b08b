//! What a search for a word must show, if one written message has that word and no other does.

use searchbench_history::{Change, Exchange, Failure, Matching, Search};

use crate::check::Context;
use crate::finding::{Asked, Findings, Kind};

/// What a search for such a word shows of its message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sighting {
    Absent,
    Once,
    Repeated,
    /// Another message, from a server that tells made-up words apart.
    Stranger,
}

impl Sighting {
    /// What `answer` shows of the message that goes by `ids`.
    pub(crate) fn of(ids: &[String], answer: &Exchange, matching: Matching) -> Self {
        match answer.hits_of(ids) {
            own if own < answer.hits.len() && matching.tells_made_up_words_apart() => Self::Stranger,
            0 => Self::Absent,
            1 => Self::Once,
            _ => Self::Repeated,
        }
    }
}

/// A message after a change.
pub(crate) struct Expectation<'a> {
    /// The ids that the message goes by, first the one that the server gave it.
    pub(crate) ids: &'a [String],
    pub(crate) change: Change,
}

impl Expectation<'_> {
    /// Reports `answer`, which is that of `search` without its leaks, if it does not show the change.
    /// An error shows nothing either way.
    pub(crate) fn hold(&self, search: &Search, answer: &Exchange, context: &Context, findings: &mut Findings) {
        let is_wanted = self.change.leaves_it_findable();
        let (kind, detail) = match (answer.error, Sighting::of(self.ids, answer, context.phase.matching())) {
            (Some(Failure::BadBody), _) => (Kind::BadBody, answer.detail.clone().unwrap_or_default()),
            (Some(_), _) => return,
            // What is nearest to a word need not have it.
            _ if self.change == Change::EditedOut && context.phase.matching() == Matching::Embedding => return,
            (_, Sighting::Stranger) => (Kind::FalseHit, "a word of one new message finds another".into()),
            (_, Sighting::Once) if is_wanted => return,
            (_, Sighting::Absent) if !is_wanted => return,
            _ if !search.is_overdue() => return,
            (_, Sighting::Repeated) if is_wanted => (Kind::DuplicateHit, "a new message is found twice".into()),
            _ => self.not_followed(search),
        };
        let expected = Vec::from_iter(self.ids.first().filter(|_| is_wanted).cloned());
        findings.wrong(kind, &context.phase.name, Asked { expected, ..context.asked(answer) }, detail);
    }

    fn not_followed(&self, search: &Search) -> (Kind, String) {
        let (kind, failure) = match self.change {
            Change::Created => (Kind::MissingHit, "a new message is not found"),
            Change::EditedOut => (Kind::Stale, "a word that an edit took out is still found"),
            Change::EditedIn => (Kind::Stale, "a word that an edit put in is not found"),
            Change::Deleted => (Kind::DeletedHit, "a deleted message is still found"),
            Change::Revoked => (Kind::Stale, "a message is still found after its space was revoked"),
            Change::Restored => (Kind::Stale, "a message is not found after its space was given back"),
        };
        let age_s = search.age().as_secs_f64();
        let delay_s = search.deadline.map_or(0.0, |deadline| deadline.limit_us.as_secs_f64());
        (kind, format!("{failure}, {age_s:.2} s later; indexing_delay_s is {delay_s}"))
    }
}

#[cfg(test)]
mod tests {
    use super::Sighting::*;
    use super::*;
    use crate::written::answered;

    #[test]
    fn another_hit_is_wrong_only_where_matching_is_exact() {
        let message = ["own".to_owned()];
        let matchings = [Matching::Exact, Matching::Loose];
        for (hits, expected) in [
            ("", [Absent, Absent]),
            ("own", [Once, Once]),
            ("own own", [Repeated, Repeated]),
            ("other", [Stranger, Absent]),
            ("own other", [Stranger, Once]),
        ] {
            let hits = Exchange { hits: hits.split_whitespace().map(Into::into).collect(), ..answered(1) };
            assert_eq!(matchings.map(|matching| Sighting::of(&message, &hits, matching)), expected, "{hits:?}");
        }
    }
}
