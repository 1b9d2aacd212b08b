//! A run from its first stage to its results, and the clearing up that follows however it ends.

use std::path::Path;

use anyhow::Result;
use searchbench_driver::{Driver, Job, Watchdog};
use searchbench_history::Record;
use searchbench_judge::Judge;
use searchbench_judge::saved::Judged;
use tokio_util::sync::CancellationToken;

use crate::outcome::{Outcome, conclude, ending_of, save_stage};
use crate::stages::Stages;

/// Carries out a job in its run folder, which holds a `results.json` from its first moment.
pub(crate) async fn execute(job: Job, record: Record, folder: &Path, interrupt: &CancellationToken) -> Result<Outcome> {
    let watchdog = Watchdog::new(interrupt);
    let describe = |error: &anyhow::Error| job.describe(error);
    let on_stage = |record: &Record| save_stage(record, folder);
    let mut driver = Driver::new(&job, record, folder, folder, &watchdog, &on_stage);
    let mut judge = Judge::new(folder);
    let mut stages = Stages { job: &job, folder, driver: &mut driver, judge: &mut judge };
    let (ending, refusal) = ending_of(watchdog.guard(stages.run()).await, &describe);
    driver.record.ending = ending;

    // The results are saved before the clearing up too, since a second interrupt cuts that short.
    let mut concluded = conclude(&mut driver.record, &mut judge, folder, &describe);
    let (mut record, stopped) = driver.stop().await;
    if let Err(error) = &stopped {
        record.fail(format!("clearing up failed: {}", job.describe(error)));
    }
    // On a full disk, the clearing up may have made room.
    if stopped.is_err() || concluded.is_err() {
        concluded = conclude(&mut record, &mut judge, folder, &describe);
    }
    let (results, results_file) = concluded?;
    Ok(Outcome { judged: Judged { results, timings: Some(judge.into_timings()) }, results_file, refusal })
}
