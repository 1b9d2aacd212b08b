//! What the history says that the server must hold. A write that failed or timed out is
//! indeterminate: it may have been applied, or not.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use searchbench_shared::artifacts::Operation;

use crate::findings::{Findings, Kind};
use crate::history::{self, Exchange};

/// A message that the server has.
pub(super) struct Copy {
    pub(super) id: String,
    pub(super) is_edited: bool,
}

/// What became of one new message.
#[derive(Default)]
struct Entry {
    /// The id that the server confirmed it under.
    id: Option<String>,
    /// Its edit or deletion: the request, and whether that was confirmed.
    change: Option<(Operation, u32, bool)>,
    /// The id that the server gave it when it was sent again.
    resent_as: Option<String>,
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
        match row.operation {
            Operation::Edit | Operation::Delete => {
                entry.change = Some((row.operation, row.query_index, row.error.is_none()))
            }
            Operation::Resend => entry.resent_as = row.hits.pop(),
            // Its hits are a search's, and its steps need not write at all.
            Operation::Workflow => {}
            _ => entry.id = row.hits.pop(),
        }
    }

    /// Each request that created a message, with the request that edited it.
    pub(super) fn messages(&self) -> impl Iterator<Item = (u32, Option<u32>)> {
        let edit = |entry: &Entry| entry.change.filter(|change| change.0 == Operation::Edit).map(|change| change.1);
        self.entries.iter().map(move |(request, entry)| (*request, edit(entry)))
    }

    /// The id that the server confirmed the message of a request under.
    pub(super) fn id_of(&self, request: u32) -> Option<&String> {
        self.entries.get(&request)?.id.as_ref()
    }

    /// The requests whose word a message may have.
    pub(super) fn requests(&self) -> impl Iterator<Item = u32> {
        self.messages().flat_map(|(request, edit)| [request].into_iter().chain(edit))
    }

    /// The ids of the messages that may be deleted.
    pub(super) fn deleted_ids(&self) -> HashSet<&str> {
        let deleted = self.entries.values().filter(|entry| matches!(entry.change, Some((Operation::Delete, ..))));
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
            let (count, confirmed) = (announced.remove(id).unwrap_or(0), entry.change.is_some_and(|change| change.2));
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
    fn difference(&self, copies: &[Copy]) -> Option<(Kind, &'static str)> {
        let is_resent_as_new = self.resent_as.is_some() && self.resent_as != self.id;
        match (copies, self.change) {
            ([_, _, ..], _) => Some((Kind::DoubleWrite, "is there more than once")),
            ([_], Some((Operation::Delete, _, true))) => {
                Some((Kind::LostWrite, "is there, though its deletion was confirmed"))
            }
            ([], Some((Operation::Delete, ..))) => None,
            ([], _) if self.id.is_some() => Some((Kind::LostWrite, "is not there, though it was confirmed")),
            ([copy], Some((Operation::Edit, _, true))) if !copy.is_edited => {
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
    fn kinds(writes: &[(Operation, bool)], copies: &[bool], announced: Option<u32>) -> Vec<Kind> {
        let (mut ledger, mut findings) = (Ledger::new("writes"), Findings::default());
        for (&(operation, is_confirmed), query_index) in writes.iter().zip(0..) {
            let (subject, error) = ((query_index > 0).then_some(0), (!is_confirmed).then_some(Failure::Timeout));
            let hits = Vec::from_iter(is_confirmed.then(|| "a".into()));
            ledger.add(Exchange { operation, query_index, subject, error, hits, ..answered(1) });
        }
        let copies = [(0, copies.iter().map(|&is_edited| Copy { id: "a".into(), is_edited }).collect())];
        ledger.judge(&copies.into(), announced.map(|count| [("a".into(), count)].into()), &mut findings);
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
