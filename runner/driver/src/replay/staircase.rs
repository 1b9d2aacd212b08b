//! Notices while a staircase runs that one of its stages can no longer meet its budget.

use searchbench_history::Exchange;
use searchbench_shared::artifacts::Operation;
use searchbench_shared::scenario::{Course, StageBudget};

pub(super) struct Staircase<'a> {
    course: &'a Course,
    budget: StageBudget,
    /// Per leg: the requests that were too slow or failed, and the errors among them.
    counts: Vec<(u32, u32)>,
}

impl<'a> Staircase<'a> {
    pub(super) fn new(course: &'a Course, budget: StageBudget) -> Self {
        Self { course, budget, counts: vec![(0, 0); course.legs().len()] }
    }

    /// Counts a row. Returns whether its stage misses, however its other requests turn out.
    pub(super) fn is_missed_with(&mut self, row: &Exchange) -> bool {
        if row.warmup || row.excused || row.operation == Operation::Health {
            return false;
        }
        let at = self.course.leg_of(row.query_index);
        let ms = row.finished_us.saturating_sub(row.due_us).as_secs_f64() * 1e3;
        let (slow, errors) = &mut self.counts[at];
        let planned = self.course.legs()[at].requests.len() as f64;
        *slow += u32::from(row.error.is_some() || ms > self.budget.p95_ms);
        *errors += u32::from(row.is_error());
        f64::from(*slow) > planned / 20.0 || f64::from(*errors) > planned * self.budget.error_share
    }
}
