//! What the history says that the server must hold. A write that failed or timed out is
//! indeterminate: it may have been applied, or not.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use searchbench_shared::artifacts::Operation;

use crate::checks::Expectation;
use crate::findings::{Findings, Kind};
use crate::history::{self, Exchange};

/// A message that the server has.
pub(super) struct Copy {
    pub(super) id: String,
    pub(super) is_edited: bool,
}

/// The edit or deletion of a message.
#[derive(Clone, Copy)]
struct Change {
    operation: Operation,
    request: u32,
    is_confirmed: bool,
}

/// What became of one new message.
#[derive(Default)]
pub(super) struct Entry {
    /// The id that the server confirmed it under.
    pub(super) id: Option<String>,
    change: Option<Change>,
    /// The id that the server gave it when it was sent again.
    resent_as: Option<String>,
    /// When its last write ended.
    pub(super) written_at: Duration,
}

/// The writes of one phase, by the request that created their message.
pub(crate) struct Ledger {
    pub(super) phase: String,
    entries: BTreeMap<u32, Entry>,
    has_indeterminate: bool,
}

impl Ledger {
    pub(crate) fn read(run: &Path, phase: &str) -> Result<Self> {
        let mut ledger = Self::new(phase);
        for part in history::parts(run)? {
            history::read(&part)?.into_iter().filter(|row| row.phase == phase).for_each(|row| ledger.add(row));
        }
        Ok(ledger)
    }

    fn new(phase: &str) -> Self {
        Self { phase: phase.into(), entries: BTreeMap::new(), has_indeterminate: false }
    }

    fn add(&mut self, mut row: Exchange) {
        if !row.operation.writes() {
            return;
        }
        self.has_indeterminate |= row.error.is_some();
        let entry = self.entries.entry(row.subject.unwrap_or(row.query_index)).or_default();
        entry.written_at = entry.written_at.max(row.finished_us);
        match row.operation {
            Operation::Edit | Operation::Delete => {
                entry.change = Some(Change {
                    operation: row.operation,
                    request: row.query_index,
                    is_confirmed: row.error.is_none(),
                });
            }
            Operation::Resend => entry.resent_as = row.hits.pop(),
            // Its hits are a search's.
            Operation::Workflow => {}
            _ => entry.id = row.hits.pop(),
        }
    }

    /// Adds the ids of the messages that workflows wrote, which no row holds.
    pub(crate) fn confirm(&mut self, ids: impl IntoIterator<Item = (u32, String)>) {
        for (request, id) in ids {
            self.entries.entry(request).or_default().id = Some(id);
        }
    }

    /// Each message with the request that created it, the last one written first.
    pub(super) fn newest_first(&self) -> Vec<(u32, &Entry)> {
        let mut entries = Vec::from_iter(self.entries.iter().map(|(request, entry)| (*request, entry)));
        entries.sort_by_key(|(_, entry)| Reverse(entry.written_at));
        entries
    }

    /// The ids of all confirmed messages.
    pub(crate) fn into_ids(self) -> impl Iterator<Item = String> {
        self.entries.into_values().filter_map(|entry| entry.id)
    }

    /// The ids of the messages that may be deleted.
    pub(super) fn deleted_ids(&self) -> HashSet<&str> {
        let deleted = self
            .entries
            .values()
            .filter(|entry| entry.change.is_some_and(|change| change.operation == Operation::Delete));
        deleted.filter_map(|entry| entry.id.as_deref()).collect()
    }

    /// `announced` counts the notifications per id, where somebody listened.
    pub(super) fn judge(
        &self,
        copies: &HashMap<u32, Vec<Copy>>,
        mut announced: Option<HashMap<String, u32>>,
        findings: &mut Findings,
    ) {
        for (request, entry) in &self.entries {
            let copies = copies.get(request).map_or(&[][..], Vec::as_slice);
            let id = entry.id.as_ref().or(copies.first().map(|copy| &copy.id));
            let mut report = |kind, what: &str| {
                findings.failed(kind, &self.phase, format!("the message of request {request} {what}"));
            };
            entry.difference(copies).inspect(|(kind, what)| report(*kind, what));

            let Some((announced, id)) = announced.as_mut().zip(id) else { continue };
            let (count, confirmed) =
                (announced.remove(id).unwrap_or(0), entry.change.is_some_and(|change| change.is_confirmed));
            // A write without a confirmation may have been applied after the listening ended.
            let least = u32::from(entry.id.is_some() || !self.has_indeterminate) + u32::from(confirmed);
            let changes = 1 + u32::from(entry.change.is_some());
            if !(least..=changes).contains(&count) {
                report(Kind::WrongNotification, &format!("was announced {count} times, for {changes} changes"));
            }
        }
        if let Some(others) = announced.filter(|others| !others.is_empty() && !self.has_indeterminate) {
            let detail = format!("{} messages were announced that no request created", others.len());
            findings.failed(Kind::WrongNotification, &self.phase, detail);
        }
    }
}

impl Entry {
    /// The request that may have edited it.
    pub(super) fn edit(&self) -> Option<u32> {
        self.change.filter(|change| change.operation == Operation::Edit).map(|change| change.request)
    }

    /// What search must show, if `request` created it. An indeterminate write promises nothing.
    pub(super) fn expectations(&self, request: u32) -> Vec<(u32, Expectation)> {
        match self.change {
            Some(change) if change.is_confirmed => Expectation::after(change.operation, request, change.request),
            None if self.id.is_some() => vec![(request, Expectation::CREATED)],
            _ => vec![],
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
    use super::*;
    use crate::history::Failure;
    use crate::history::tests::answered;

    /// Request 0 creates the message `a`. Each write is confirmed or times out.
    fn ledger(writes: &[(Operation, bool)]) -> Ledger {
        let mut ledger = Ledger::new("writes");
        for (&(operation, is_confirmed), query_index) in writes.iter().zip(0..) {
            let (subject, error) = ((query_index > 0).then_some(0), (!is_confirmed).then_some(Failure::Timeout));
            let hits = Vec::from_iter(is_confirmed.then(|| "a".into()));
            ledger.add(Exchange { operation, query_index, subject, error, hits, ..answered(1) });
        }
        ledger
    }

    fn kinds(writes: &[(Operation, bool)], copies: &[bool], announced: Option<u32>) -> Vec<Kind> {
        let mut findings = Findings::default();
        let copies = [(0, copies.iter().map(|&is_edited| Copy { id: "a".into(), is_edited }).collect())];
        ledger(writes).judge(&copies.into(), announced.map(|count| [("a".into(), count)].into()), &mut findings);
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
