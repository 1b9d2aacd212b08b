//! How a run or an audit ends, and what its folder then holds.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use searchbench_history::{Ending, Record, checksums, folder};
use searchbench_judge::saved::Judged;
use searchbench_judge::{Judge, Results, record_alone};
use searchbench_shared::BadInput;

/// Words an error with its causes, and without any secret.
type Describe<'a> = &'a dyn Fn(&anyhow::Error) -> String;

/// What became of a run that started.
pub(crate) struct Outcome {
    pub(crate) judged: Judged,
    pub(crate) results_file: PathBuf,
    /// Bad input that showed only once the run had started.
    pub(crate) refusal: Option<String>,
}

/// Saves how far a run has got, so that its folder holds a `results.json` even if it is killed.
pub(crate) fn save_stage(record: &Record, run: &Path) -> Result<()> {
    record.write(run)?;
    record_alone(record)?.write(run).map(drop)
}

/// The ending of stages that gave `outcome`, and its cause if that was bad input.
pub(crate) fn ending_of(outcome: Result<Option<Ending>>, describe: Describe) -> (Ending, Option<String>) {
    match outcome {
        Ok(ending) => (ending.unwrap_or(Ending::Interrupted), None),
        Err(error) => (Ending::Failed(describe(&error)), error.is::<BadInput>().then(|| describe(&error))),
    }
}

/// Judges what the judge has not read yet, and saves the results and the checksums.
pub(crate) fn conclude(
    record: &mut Record,
    judge: &mut Judge,
    run: &Path,
    describe: Describe,
) -> Result<(Results, PathBuf)> {
    let judged = record.write(run).and_then(|()| folder::write_views(record, run)).and_then(|()| judge.results(record));
    let results = judged.or_else(|error| {
        record.fail(format!("the answers cannot be checked: {}", describe(&error)));
        // On a full disk this fails again, and the results say why.
        record.write(run).ok();
        record_alone(record)
    })?;
    let file = results.write(run).with_context(|| format!("the results are lost ({})", results.reasons.join("; ")))?;
    checksums::write(run)?;
    Ok((results, file))
}
