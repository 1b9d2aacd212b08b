//! What the history says that the server must hold. A write that failed or timed out is
//! indeterminate: it may have been applied, or not.

use std::collections::{BTreeMap, HashMap, HashSet};

use searchbench_history::{Change, Exchange, digest};
use searchbench_shared::artifacts::Operation;

use crate::finding::{Findings, Kind};

/// A message that the server has.
pub(crate) struct Copy {
    pub(crate) id: String,
    pub(crate) is_edited: bool,
}

/// The edit or deletion of a message.
#[derive(Clone, Copy)]
struct FollowUp {
    operation: Operation,
    request: u32,
    is_confirmed: bool,
}

/// What became of one new message.
#[derive(Default)]
pub(crate) struct Entry {
    /// The id that the server confirmed it under.
    pub(crate) id: Option<String>,
    change: Option<FollowUp>,
    /// The id that the server gave it when it was sent again.
    resent_as: Option<String>,
}

/// The writes of one phase, by the request that created their message.
#[derive(Default)]
pub(crate) struct Ledger {
    entries: BTreeMap<u32, Entry>,
    /// Per request that edited a message: the request that created it.
    edits: HashMap<u32, u32>,
    has_indeterminate: bool,
}

impl Ledger {
    /// Takes a row of the phase.
    pub(crate) fn add(&mut self, row: &Exchange) {
        if !row.operation.writes() {
            return;
        }
        self.has_indeterminate |= row.error.is_some();
        let created_by = row.subject.unwrap_or(row.query_index);
        let entry = self.entries.entry(created_by).or_default();
        match row.operation {
            Operation::Edit | Operation::Delete => {
                let is_confirmed = row.error.is_none();
                entry.change = Some(FollowUp { operation: row.operation, request: row.query_index, is_confirmed });
                self.edits.extend(entry.edit().map(|edit| (edit, created_by)));
            }
            Operation::Resend => entry.resent_as = row.hits.last().cloned(),
            // Its hits are a search's.
            Operation::Workflow => {}
            _ => entry.id = row.hits.last().cloned(),
        }
    }

    /// Takes the id of the message that a workflow wrote.
    pub(crate) fn confirm(&mut self, created_by: u32, id: Option<String>) {
        self.entries.entry(created_by).or_default().id = id;
    }

    pub(crate) fn entry(&self, created_by: u32) -> Option<&Entry> {
        self.entries.get(&created_by)
    }

    /// The request that created the message which has the word of the request `word_of`.
    pub(crate) fn creator(&self, word_of: u32) -> u32 {
        self.edits.get(&word_of).copied().unwrap_or(word_of)
    }

    /// The ids of the messages that may be deleted.
    pub(crate) fn deleted_ids(&self) -> HashSet<&str> {
        let deleted = self
            .entries
            .values()
            .filter(|entry| entry.change.is_some_and(|change| change.operation == Operation::Delete));
        deleted.filter_map(|entry| entry.id.as_deref()).collect()
    }

    /// Holds the `copies` that the server has against the writes.
    /// `announced` counts the notifications by the digest of their id, where somebody listened.
    pub(crate) fn judge(
        &self,
        phase: &str,
        copies: &HashMap<u32, Vec<Copy>>,
        mut announced: Option<BTreeMap<String, u32>>,
        findings: &mut Findings,
    ) {
        for (request, entry) in &self.entries {
            let copies = copies.get(request).map_or(&[][..], Vec::as_slice);
            let id = entry.id.as_ref().or(copies.first().map(|copy| &copy.id));
            let mut report = |kind, what: &str| {
                findings.failed(kind, phase, format!("the message of request {request} {what}"));
            };
            entry.difference(copies).inspect(|(kind, what)| report(*kind, what));

            let Some((announced, id)) = announced.as_mut().zip(id) else { continue };
            let count = announced.remove(&digest(id)).unwrap_or(0);
            let confirmed = entry.change.is_some_and(|change| change.is_confirmed);
            // A write without a confirmation may have been applied after the listening ended.
            let least = u32::from(entry.id.is_some() || !self.has_indeterminate) + u32::from(confirmed);
            let changes = 1 + u32::from(entry.change.is_some());
            if !(least..=changes).contains(&count) {
                report(Kind::WrongNotification, &format!("was announced {count} times, for {changes} changes"));
            }
        }
        if let Some(others) = announced.filter(|others| !others.is_empty() && !self.has_indeterminate) {
            let detail = format!("{} messages were announced that no request created", others.len());
            findings.failed(Kind::WrongNotification, phase, detail);
        }
    }
}

impl Entry {
    /// The request that may have edited it.
    fn edit(&self) -> Option<u32> {
        self.change.filter(|change| change.operation == Operation::Edit).map(|change| change.request)
    }

    /// What search must show if `request` created it: each change with the request whose word it concerns.
    /// An indeterminate write promises nothing.
    pub(crate) fn expectations(&self, request: u32) -> Vec<(u32, Change)> {
        match self.change {
            Some(change) if !change.is_confirmed => vec![],
            Some(FollowUp { operation: Operation::Edit, request: edit, .. }) => {
                vec![(request, Change::EditedOut), (edit, Change::EditedIn)]
            }
            Some(_) => vec![(request, Change::Deleted)],
            None => Vec::from_iter(self.id.as_ref().map(|_| (request, Change::Created))),
        }
    }

    fn difference(&self, copies: &[Copy]) -> Option<(Kind, &'static str)> {
        let is_resent_as_new = self.resent_as.is_some() && self.resent_as != self.id;
        match (copies, self.change.map(|change| (change.operation, change.is_confirmed))) {
            ([_, _, ..], _) => Some((Kind::DoubleWrite, "is there more than once")),
            ([_], Some((Operation::Delete, true))) => {
                Some((Kind::LostWrite, "is there, though its deletion was confirmed"))
            }
            ([], Some((Operation::Delete, _))) => None,
            ([], _) if self.id.is_some() => Some((Kind::LostWrite, "is not there, though it was confirmed")),
            ([copy], Some((Operation::Edit, true))) if !copy.is_edited => {
                Some((Kind::LostWrite, "has its old text, though its edit was confirmed"))
            }
            _ if is_resent_as_new => Some((Kind::DoubleWrite, "got another id when it was sent again")),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use searchbench_history::Failure;

    use super::*;
    use crate::written::answered;

    /// Request 0 creates the message `a`. Each write is confirmed or times out.
    fn ledger(writes: &[(Operation, bool)]) -> Ledger {
        let mut ledger = Ledger::default();
        for (&(operation, is_confirmed), query_index) in writes.iter().zip(0..) {
            let subject = (query_index > 0).then_some(0);
            let error = (!is_confirmed).then_some(Failure::Timeout);
            let hits = Vec::from_iter(is_confirmed.then(|| "a".into()));
            ledger.add(&Exchange { operation, query_index, subject, error, hits, ..answered(1) });
        }
        ledger
    }

    fn kinds(writes: &[(Operation, bool)], copies: &[bool], announced: Option<u32>) -> Vec<Kind> {
        let mut findings = Findings::default();
        let copies = [(0, copies.iter().map(|&is_edited| Copy { id: "a".into(), is_edited }).collect())];
        ledger(writes).judge(
            "writes",
            &copies.into(),
            announced.map(|count| [(digest("a"), count)].into()),
            &mut findings,
        );
        findings.0.iter().map(|finding| finding.kind).collect()
    }

    #[test]
    fn a_confirmed_write_is_there_once_and_an_unanswered_one_at_most_once() {
        use Operation::{Create, Delete, Edit, Resend};

        for (writes, copies, expected) in [
            (&[(Create, true)][..], &[false][..], None),
            (&[(Create, true)], &[], Some(Kind::LostWrite)),
            (&[(Create, false)], &[], None),
            (&[(Create, false)], &[false], None),
            (&[(Create, false)], &[false, false], Some(Kind::DoubleWrite)),
            (&[(Create, true), (Resend, true)], &[false, false], Some(Kind::DoubleWrite)),
            (&[(Create, true), (Edit, true)], &[true], None),
            (&[(Create, true), (Edit, true)], &[false], Some(Kind::LostWrite)),
            (&[(Create, true), (Edit, false)], &[false], None),
            (&[(Create, true), (Edit, false)], &[], Some(Kind::LostWrite)),
            (&[(Create, true), (Delete, true)], &[], None),
            (&[(Create, true), (Delete, true)], &[false], Some(Kind::LostWrite)),
            (&[(Create, true), (Delete, false)], &[false], None),
            (&[(Create, true), (Delete, false)], &[], None),
        ] {
            assert_eq!(kinds(writes, copies, None), Vec::from_iter(expected), "{writes:?} {copies:?}");
        }
    }

    #[test]
    fn search_is_held_to_confirmed_writes_alone() {
        use Operation::{Create, Delete, Edit};

        for (writes, words) in [
            (&[(Create, true)][..], &[0][..]),
            (&[(Create, false)], &[]),
            (&[(Create, true), (Edit, true)], &[0, 1]),
            (&[(Create, true), (Edit, false)], &[]),
            (&[(Create, true), (Delete, true)], &[0]),
            (&[(Create, true), (Delete, false)], &[]),
        ] {
            let expectations = ledger(writes).entries[&0].expectations(0);
            assert_eq!(Vec::from_iter(expectations.into_iter().map(|(word, _)| word)), words, "{writes:?}");
        }
    }

    #[test]
    fn each_change_is_announced_once_and_a_repeat_never() {
        use Operation::{Create, Edit, Resend};

        for (writes, right) in [
            (&[(Create, true)][..], 1..=1),
            (&[(Create, true), (Resend, true)], 1..=1),
            (&[(Create, true), (Edit, true)], 2..=2),
            (&[(Create, true), (Edit, false)], 1..=2),
            (&[(Create, false)], 0..=1),
        ] {
            for count in 0..4 {
                assert_eq!(
                    kinds(writes, &[true], Some(count)).is_empty(),
                    right.contains(&count),
                    "{writes:?} {count}"
                );
            }
        }
    }
}
