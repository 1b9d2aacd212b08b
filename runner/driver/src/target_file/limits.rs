//! The limits on the sizes that a target file sets.

use searchbench_shared::document::{Check, total, within};

use super::model::TargetFile;

const MAX_STEPS: u64 = 100;
const MAX_BATCH_ROWS: u32 = 1_000_000;
const MAX_PAGE_SIZE: usize = 10_000;

impl TargetFile {
    pub(super) fn validate_sizes(&self) -> Check {
        for (list, steps) in self.step_lists() {
            total("steps", steps.len() as u64, 0..=MAX_STEPS, &[list])?;
            for (at, step) in steps.iter().enumerate() {
                let key = format!("{list}[{at}].batch");
                step.batch.iter().try_for_each(|rows| within(&key, rows.get(), 1..=MAX_BATCH_ROWS))?;
            }
        }
        for list in self.access.lists() {
            total("steps", list.steps.len() as u64, 0..=MAX_STEPS, &[&list.ability.key()])?;
        }
        for (name, search) in self.operations.searches() {
            within(&format!("operations.{name}.page_size"), search.page_size.get(), 1..=MAX_PAGE_SIZE)?;
            within(&format!("operations.{name}.max_hits"), search.max_hits.unwrap_or(1), 1..=MAX_PAGE_SIZE)?;
        }
        self.rate_limit.iter().try_for_each(|limit| within("rate_limit.per_minute", limit.per_minute, 0.1..=1e9))
    }
}
