//! The limits on the sizes that a target file sets.

use std::io;
use std::path::Path;

use searchbench_shared::document::{Check, total, within};
use searchbench_shared::whole_file;

use super::TargetFile;

const MAX_SCHEMA_MIB: u64 = 16;
/// The time to compile a chain of them grows faster than its length.
const MAX_REFERENCES: usize = 20_000;
const MAX_STEPS: u64 = 100;
const MAX_BATCH_ROWS: u32 = 1_000_000;
const MAX_PAGE_SIZE: usize = 10_000;

/// The text of a file with response schemas.
pub(super) fn read_schema(path: &Path) -> io::Result<String> {
    let text = whole_file::text(path, MAX_SCHEMA_MIB)?;
    if text.matches(r#""$ref""#).count() > MAX_REFERENCES {
        return Err(io::Error::other(format!(
            "it has more than {MAX_REFERENCES} `$ref`; keep only the schemas of searches"
        )));
    }
    Ok(text)
}

impl TargetFile {
    pub(super) fn validate_sizes(&self) -> Check {
        for (list, steps) in self.step_lists() {
            total("steps", steps.len() as u64, 0..=MAX_STEPS, &[list])?;
            for (at, step) in steps.iter().enumerate() {
                let key = format!("{list}[{at}].batch");
                step.batch.iter().try_for_each(|rows| within(&key, rows.get(), 1..=MAX_BATCH_ROWS))?;
            }
        }
        for (name, search) in self.operations.searches() {
            within(&format!("operations.{name}.page_size"), search.page_size.get(), 1..=MAX_PAGE_SIZE)?;
        }
        self.rate_limit.iter().try_for_each(|limit| within("rate_limit.per_minute", limit.per_minute, 0.1..=1e9))
    }
}
