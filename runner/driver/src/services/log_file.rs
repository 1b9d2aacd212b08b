//! The file into which a server or database prints: its limit, its parts and its masking.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use searchbench_history::files::{self, Readers};
use searchbench_shared::locked_folder::LockedFolder;

use crate::secrets::Mask;
use crate::system::workspace::{Purpose, Workspace};
use crate::watchdog::Watchdog;

const MAX_GIB: u64 = 4;
const POLL: Duration = Duration::from_millis(250);

/// A log. A program prints into a private workspace, and the run folder gets only a masked copy, so that no way
/// of ending the run leaves a secret there.
pub(super) struct LogFile {
    name: &'static str,
    run: PathBuf,
    /// Absent until a program is started.
    unmasked: Option<Unmasked>,
    watchdog: Watchdog,
}

struct Unmasked {
    path: PathBuf,
    _workspace: LockedFolder,
}

impl LogFile {
    pub(super) fn new(name: &'static str, run: &Path, watchdog: &Watchdog) -> Self {
        Self { name, run: run.into(), unmasked: None, watchdog: watchdog.clone() }
    }

    /// The file for a program to print into.
    pub(super) fn path(&mut self) -> Result<PathBuf> {
        if let Some(unmasked) = &self.unmasked {
            return Ok(unmasked.path.clone());
        }
        let (workspace, folder) = Workspace::create(Purpose::Log, None)?;
        let path = workspace.home().join(self.name);
        self.watchdog.watch(overflow(self.name, path.clone()));
        self.unmasked = Some(Unmasked { path: path.clone(), _workspace: folder });
        Ok(path)
    }

    fn printed(&self) -> Option<&Path> {
        self.unmasked.as_ref().map(|unmasked| unmasked.path.as_path()).filter(|path| path.exists())
    }

    /// At most `max_bytes` from the byte `from` on.
    pub(super) fn read(&self, from: u64, max_bytes: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(path) = self.printed() {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(from))?;
            file.take(max_bytes as u64).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// Moves the log into the run folder, without the secrets.
    pub(super) fn save(self, mask: &Mask) -> Result<()> {
        let Some(path) = self.printed() else { return Ok(()) };
        let max_blocks = if is_too_long(path) { 1 } else { u64::MAX };
        let copy = |masked: &File| Ok(mask.copy(File::open(path)?, masked, max_blocks)?);
        files::replace(&self.run.join(self.name), Readers::Owner, copy)
            .context("a log that cannot be masked is removed")
    }
}

/// Ends when a log has passed its limit, and says so.
async fn overflow(name: &str, path: PathBuf) -> String {
    while !is_too_long(&path) {
        tokio::time::sleep(POLL).await;
    }
    format!("{name} grew past {MAX_GIB} GiB, and only its start is kept; have the program log less")
}

fn is_too_long(log: &Path) -> bool {
    log.metadata().is_ok_and(|log| log.len() > MAX_GIB << 30)
}
