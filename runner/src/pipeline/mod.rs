//! The stages of a run, in order, and the clearing up that follows however they end.

mod clean;
mod doctor;
mod fit;
mod foresight;
mod generate;
mod job;
mod kept;
mod loading;
mod log_file;
mod mixed;
mod phases;
mod room;
mod running_server;
mod services;
mod stages;
mod storage;
mod watchdog;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use searchbench_shared::BadInput;
use tokio_util::sync::CancellationToken;

pub(crate) use clean::clean;
pub(crate) use doctor::doctor;
pub(crate) use generate::generate;
pub(crate) use job::Job;
pub(crate) use services::{Log, Services};

use self::stages::Stages;
use self::watchdog::Watchdog;
use crate::judge::{self, Results};
use crate::record::{Command, Ending, Record};
use crate::system::files::{self, Readers};

/// What became of a run that started.
pub(crate) struct Outcome {
    pub(crate) results: Results,
    pub(crate) results_file: PathBuf,
    /// Bad input that showed only once the run had started.
    pub(crate) refusal: Option<String>,
}

/// Carries out a job in its run folder, which holds a `results.json` from its first moment.
pub(crate) async fn execute(
    job: Job,
    mut record: Record,
    folder: PathBuf,
    interrupt: CancellationToken,
) -> Result<Outcome> {
    let watchdog = Watchdog::new(&interrupt);
    let (mut services, interrupt) = (Services::new(&job, &folder, &watchdog), &watchdog.stop);
    let mut stages = Stages { job: &job, folder: &folder, record: &mut record, services: &mut services, interrupt };
    let mut refusal = None;
    record.ending = match watchdog.guard(stages.run()).await {
        Ok(ending) => ending.unwrap_or(Ending::Interrupted),
        Err(error) => {
            let cause = job.secrets.describe(&error);
            refusal = error.is::<BadInput>().then(|| cause.clone());
            Ending::Failed(cause)
        }
    };
    // The results are saved before the clearing up too, since a second interrupt cuts that short.
    let results = conclude(&mut record, &folder, &job);
    let results = match services.stop().await {
        Ok(()) if results.is_ok() => results,
        // On a full disk, the clearing up may have made room.
        Ok(()) => conclude(&mut record, &folder, &job),
        Err(error) => {
            fail(&mut record, format!("clearing up failed: {}", job.secrets.describe(&error)));
            conclude(&mut record, &folder, &job)
        }
    };
    let (results, results_file) = results?;
    Ok(Outcome { results, results_file, refusal })
}

/// Judges the run from its files, and saves the results and the checksums.
fn conclude(record: &mut Record, folder: &Path, job: &Job) -> Result<(Results, PathBuf)> {
    let judged = record
        .write(folder)
        .and_then(|()| write_views(record, folder))
        .and_then(|()| judge::run_folder(folder, &Record::read(folder)?));
    let results = judged.unwrap_or_else(|error| {
        fail(record, format!("the answers cannot be checked: {}", job.secrets.describe(&error)));
        // On a full disk this fails again, and the results say why.
        record.write(folder).ok();
        judge::record_alone(record)
    });
    let file =
        results.write(folder).with_context(|| format!("the results are lost ({})", results.reasons.join("; ")))?;
    crate::checksums::write(folder)?;
    Ok((results, file))
}

fn fail(record: &mut Record, cause: String) {
    record.ending = Ending::Failed(match &record.ending {
        Ending::Failed(first) => format!("{first}; then {cause}"),
        _ => cause,
    });
}

/// A new, empty folder for the run of `record`.
pub(crate) fn create_run_folder(record: &Record) -> Result<PathBuf> {
    let (runs, name) = (record.artifacts.join("runs"), &record.scenario.name);
    let suffix = if record.command == Command::Load { "-load" } else { "" };
    fs::create_dir_all(&runs).with_context(|| format!("cannot create {}", runs.display()))?;
    loop {
        let folder = runs.join(format!("{}-{name}{suffix}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            created => return created.with_context(|| format!("cannot create {}", folder.display())).map(|()| folder),
        }
    }
}

/// DuckDB cannot make a view over no file, so a run without a history has none.
fn write_views(record: &Record, folder: &Path) -> Result<()> {
    let Some(loaded) = &record.loaded else { return Ok(()) };
    if crate::history::parts(folder)?.is_empty() {
        return Ok(());
    }
    let views = include_str!("views.sql").replace("{offset_ms}", &loaded.offset_ms.0.to_string());
    files::replace(&folder.join("views.sql"), Readers::Anyone, |mut file| {
        Ok(std::io::Write::write_all(&mut file, views.as_bytes())?)
    })
}
