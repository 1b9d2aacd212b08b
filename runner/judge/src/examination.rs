//! Looks up what the artifacts say of a wave of requests. This is most of the judge's work, and runs side by side.

use anyhow::{Context, Result};
use searchbench_history::Exchange;

use crate::oracle::{Hit, Oracle};
use crate::schedule::{Schedule, Truth};

/// What the artifacts say of some rows.
#[derive(Default)]
pub(crate) struct Examination {
    /// Per row: the place of its phase among the schedules.
    pub(crate) phases: Vec<usize>,
    /// Per row: the truth of its query.
    pub(crate) truths: Vec<Truth>,
    /// The hits of all rows, one row after the other.
    pub(crate) hits: Vec<Hit>,
}

impl Examination {
    /// Replaces what it holds by what the artifacts say of `rows`.
    pub(crate) fn refill(&mut self, rows: &[Exchange], schedules: &[Schedule], oracle: &Oracle) -> Result<()> {
        self.phases.clear();
        self.truths.clear();
        for of_phase in rows.chunk_by(|one, next| one.phase == next.phase) {
            let name = &of_phase[0].phase;
            let phase = schedules.iter().position(|schedule| schedule.plan.name == *name);
            let phase = phase.with_context(|| format!("the history holds the unplanned phase `{name}`"))?;
            self.phases.extend(std::iter::repeat_n(phase, of_phase.len()));
            self.add_truths(of_phase, &schedules[phase])?;
        }
        oracle.examine(rows, self.truths.iter().map(|truth| truth.language), &mut self.hits)
    }

    fn add_truths(&mut self, rows: &[Exchange], schedule: &Schedule) -> Result<()> {
        let mut indexes = Vec::from_iter(rows.iter().map(|row| row.query_index));
        indexes.sort_unstable();
        indexes.dedup();
        let truths = schedule.truths(&indexes)?;
        let truth_of = |row: &Exchange| truths[indexes.partition_point(|index| *index < row.query_index)].clone();
        self.truths.extend(rows.iter().map(truth_of));
        Ok(())
    }
}
