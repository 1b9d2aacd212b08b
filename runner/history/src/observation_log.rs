//! `history/observations.jsonl`: one line per observation, in the order in which they were made.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::observation::{Observation, Seen};
use crate::parts::FOLDER;

/// Adds a row to the history in `run`. It is written at once, so that a killed run keeps it.
pub fn append(run: &Path, phase: &str, seen: Seen) -> Result<()> {
    let path = path(run);
    let mut line = serde_json::to_vec(&Observation { phase: phase.into(), seen })?;
    line.push(b'\n');
    let attempt = || {
        fs::create_dir_all(run.join(FOLDER))?;
        File::options().create(true).append(true).open(&path)?.write_all(&line)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Reads each row once, also while the run goes on.
#[derive(Default)]
pub struct Reader {
    /// The bytes that have been read.
    position: u64,
}

impl Reader {
    /// Hands `each` the rows that have come since the last call. A run folder of format 1 has none.
    pub fn read_new(&mut self, run: &Path, mut each: impl FnMut(Observation) -> Result<()>) -> Result<()> {
        let path = path(run);
        if !path.exists() {
            return Ok(());
        }
        let unreadable = || format!("cannot read {}", path.display());
        let mut file = BufReader::new(File::open(&path).with_context(unreadable)?);
        file.seek(SeekFrom::Start(self.position))?;
        loop {
            let mut line = Vec::new();
            file.read_until(b'\n', &mut line).with_context(unreadable)?;
            // A kill can cut the last line off.
            if !line.ends_with(b"\n") {
                return Ok(());
            }
            self.position += line.len() as u64;
            each(serde_json::from_slice(&line).with_context(unreadable)?)?;
        }
    }
}

fn path(run: &Path) -> PathBuf {
    run.join(FOLDER).join("observations.jsonl")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_whole_row_is_read_once() {
        let run = tempfile::tempdir().unwrap();
        let mut reader = Reader::default();
        let mut new_phases = || {
            let mut phases = Vec::new();
            let note = |row: Observation| {
                phases.push(row.phase);
                Ok(())
            };
            reader.read_new(run.path(), note).unwrap();
            phases
        };
        assert!(new_phases().is_empty());
        append(run.path(), "first", Seen::Audited).unwrap();
        assert_eq!(new_phases(), ["first"]);
        append(run.path(), "second", Seen::Audited).unwrap();
        File::options().append(true).open(path(run.path())).unwrap().write_all(b"{\"phase\":").unwrap();
        assert_eq!(new_phases(), ["second"]);
    }
}
