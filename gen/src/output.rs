//! Where tables are written to, and who follows the writing.

use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use searchbench_shared::artifacts::{FileEntry, Folder, Identity};
use searchbench_shared::table::{BATCH_ROWS, Row};

/// Starts the names of folders that are still being written.
pub(crate) const PARTIAL: &str = ".searchbench-partial-";

/// Whether the folder exists. One that does must be whole.
pub(crate) fn is_finished(path: &Path, identity: &Identity) -> Result<bool> {
    if !path.exists() {
        return Ok(false);
    }
    let folder = Folder::open(path.into(), identity)?;
    identity.files.par_iter().try_for_each(|file| folder.open_file(file).map(drop))?;
    Ok(true)
}

/// Follows the work, and may stop it.
pub trait Observer: Sync {
    /// Tells how many rows will be written.
    fn start(&self, rows: u64);
    /// Counts rows as written. Returns whether to go on.
    fn advance(&self, rows: u64) -> bool;
    /// Tells what became of a user's file.
    fn note(&self, _text: &str) {}
}

/// A folder that is being written.
pub(crate) struct Output<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) observer: &'a dyn Observer,
}

impl Output<'_> {
    /// Counts rows as written, and fails if the work is to stop.
    pub(crate) fn advance(&self, rows: usize) -> Result<()> {
        ensure!(self.observer.advance(rows as u64), "interrupted");
        Ok(())
    }

    /// Writes `rows` to the file `name`, and returns the name with its entry for the manifest.
    pub(crate) fn table<R: Row>(&self, name: &str, mut rows: impl Iterator<Item = R>) -> Result<(String, FileEntry)> {
        let batches = std::iter::from_fn(|| {
            let batch: Vec<_> = rows.by_ref().take(BATCH_ROWS).collect();
            (!batch.is_empty()).then(|| self.advance(0).and_then(|()| R::to_batch(&batch)))
        });
        FileEntry::write::<R>(self.folder, name, batches)
    }
}
