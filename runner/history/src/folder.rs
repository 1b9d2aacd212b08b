//! A run folder as a whole: its name, its repeats and its views for DuckDB.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use searchbench_shared::BadInput;

use crate::files::{self, Readers};
use crate::parts;
use crate::run_record::{Command, Record};

/// A new, empty folder for the run of `record`.
pub fn create(record: &Record) -> Result<PathBuf> {
    let runs = record.artifacts.join("runs");
    let name = &record.scenario.name;
    let suffix = if record.command == Command::Load { "-load" } else { "" };
    // A server's log may quote the user's own text.
    let mode = if record.scenario.has_own_text() { 0o700 } else { 0o777 };
    fs::create_dir_all(&runs).with_context(|| format!("cannot create {}", runs.display()))?;
    loop {
        let folder = runs.join(format!("{}-{name}{suffix}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")));
        match DirBuilder::new().mode(mode).create(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            created => return created.with_context(|| format!("cannot create {}", folder.display())).map(|()| folder),
        }
    }
}

/// Writes `views.sql`. DuckDB cannot make a view over no file, so a run without requests has none.
pub fn write_views(record: &Record, folder: &Path) -> Result<()> {
    if parts::list(folder)?.is_empty() {
        return Ok(());
    }
    let offset_ms = record.loaded.as_ref().map_or(0, |loaded| loaded.offset_ms.0);
    let views = include_str!("views.sql").replace("{offset_ms}", &offset_ms.to_string());
    files::replace(&folder.join("views.sql"), Readers::Anyone, |mut file| Ok(file.write_all(views.as_bytes())?))
}

/// The folder of a run's `nth` repeat, from 1. A repeat measures phases again, to settle an unclear comparison with a
/// baseline. Its folder is laid out like a run folder.
pub fn of_repeat(run: &Path, nth: usize) -> PathBuf {
    run.join("repeats").join(nth.to_string())
}

/// The error for a folder whose files cannot be used.
pub fn unreadable(run: &Path, error: &anyhow::Error) -> BadInput {
    BadInput(format!("{} is not a run folder that this searchbench reads: {error:#}", run.display()))
}
