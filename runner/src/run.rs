//! A run from its first stage to its results, and the clearing up that follows however it ends.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use searchbench_driver::{Driver, Job, Watchdog};
use searchbench_history::{Ending, Record, checksums, folder};
use searchbench_judge::saved::Judged;
use searchbench_judge::{Judge, Results, record_alone};
use searchbench_shared::BadInput;
use tokio_util::sync::CancellationToken;

use crate::stages::Stages;

/// What became of a run that started.
pub(crate) struct Outcome {
    pub(crate) judged: Judged,
    pub(crate) results_file: PathBuf,
    /// Bad input that showed only once the run had started.
    pub(crate) refusal: Option<String>,
}

/// Carries out a job in its run folder, which holds a `results.json` from its first moment.
pub(crate) async fn execute(job: Job, record: Record, folder: &Path, interrupt: &CancellationToken) -> Result<Outcome> {
    let watchdog = Watchdog::new(interrupt);
    let save_stage = |record: &Record| {
        record.write(folder)?;
        record_alone(record)?.write(folder).map(drop)
    };
    let mut driver = Driver::new(&job, record, folder, folder, &watchdog, &save_stage);
    let mut judge = Judge::new(folder);
    let mut stages = Stages { job: &job, folder, driver: &mut driver, judge: &mut judge };
    let mut refusal = None;
    driver.record.ending = match watchdog.guard(stages.run()).await {
        Ok(ending) => ending.unwrap_or(Ending::Interrupted),
        Err(error) => {
            let cause = job.describe(&error);
            refusal = error.is::<BadInput>().then(|| cause.clone());
            Ending::Failed(cause)
        }
    };

    // The results are saved before the clearing up too, since a second interrupt cuts that short.
    let mut concluded = conclude(&mut driver.record, &mut judge, folder, &job);
    let (mut record, stopped) = driver.stop().await;
    if let Err(error) = &stopped {
        record.fail(format!("clearing up failed: {}", job.describe(error)));
    }
    // On a full disk, the clearing up may have made room.
    if stopped.is_err() || concluded.is_err() {
        concluded = conclude(&mut record, &mut judge, folder, &job);
    }
    let (results, results_file) = concluded?;
    Ok(Outcome { judged: Judged { results, timings: Some(judge.into_timings()) }, results_file, refusal })
}

/// Judges what the judge has not read yet, and saves the results and the checksums.
fn conclude(record: &mut Record, judge: &mut Judge, run: &Path, job: &Job) -> Result<(Results, PathBuf)> {
    let judged = record.write(run).and_then(|()| folder::write_views(record, run)).and_then(|()| judge.results(record));
    let results = judged.or_else(|error| {
        record.fail(format!("the answers cannot be checked: {}", job.describe(&error)));
        // On a full disk this fails again, and the results say why.
        record.write(run).ok();
        record_alone(record)
    })?;
    let file = results.write(run).with_context(|| format!("the results are lost ({})", results.reasons.join("; ")))?;
    checksums::write(run)?;
    Ok((results, file))
}
