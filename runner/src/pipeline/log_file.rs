//! The file into which a server or database prints: its limit, its parts and its masking.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::secrets::Mask;
use crate::system::files::{self, Readers};

const MAX_GIB: u64 = 4;
const POLL: Duration = Duration::from_millis(250);

/// A log, which exists once something has been started.
#[derive(Clone)]
pub(super) struct LogFile(pub(super) PathBuf);

impl LogFile {
    /// Ends when the log has passed its limit, and says so.
    pub(super) async fn overflow(self) -> String {
        while !self.is_too_long() {
            tokio::time::sleep(POLL).await;
        }
        format!("{} grew past {MAX_GIB} GiB, and only its start is kept; have the program log less", self.0.display())
    }

    fn is_too_long(&self) -> bool {
        self.0.metadata().is_ok_and(|log| log.len() > MAX_GIB << 30)
    }

    /// At most `max_bytes` from the byte `from` on.
    pub(super) fn read(&self, from: u64, max_bytes: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.0.exists() {
            let mut file = File::open(&self.0)?;
            file.seek(SeekFrom::Start(from))?;
            file.take(max_bytes as u64).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// Rewrites it without the secrets. If that fails, as on a full disk, it must not stay.
    pub(super) fn mask(&self, mask: &Mask) -> Result<()> {
        if !self.0.exists() {
            return Ok(());
        }
        let max_blocks = if self.is_too_long() { 1 } else { u64::MAX };
        let masked = files::replace(&self.0, Readers::Owner, |masked| {
            Ok(mask.copy(File::open(&self.0)?, masked, max_blocks)?)
        });
        masked.or_else(|error| {
            fs::remove_file(&self.0).with_context(|| format!("{} stays with its secrets", self.0.display()))?;
            Err(error.context("a log that cannot be masked is removed"))
        })
    }
}
