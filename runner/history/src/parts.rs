//! `history/*.parquet`: the requests of a run, in files that are called parts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use searchbench_shared::table::arrow_array::RecordBatch;
use searchbench_shared::table::{self, BATCH_ROWS, Row};

use crate::exchange::{ADDED_COLUMNS, Exchange};
use crate::files::{self, Readers};

pub(crate) const FOLDER: &str = "history";
/// A part is closed this often, so that a killed run keeps what it had.
const PART_TIME: Duration = Duration::from_secs(10);
/// A part is also closed at this size, so that memory is flat at any rate.
pub const PART_ROWS: usize = 4 * BATCH_ROWS;
/// Rows become columns this many at a time, while they are still in the processor's cache.
const LOOSE_ROWS: usize = 256;

/// Writes the parts of one phase.
pub struct PartWriter {
    /// A part's path, up to its number.
    stem: PathBuf,
    parts: u32,
    /// The open part: batches of [`LOOSE_ROWS`], and the rows since.
    batches: Vec<RecordBatch>,
    rows: Vec<Exchange>,
    opened: Instant,
}

impl PartWriter {
    /// A writer of the parts whose names start with `stem`.
    pub fn new(run: &Path, stem: &str) -> Result<Self> {
        let folder = run.join(FOLDER);
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { stem: folder.join(stem), parts: 0, batches: Vec::new(), rows: Vec::new(), opened: Instant::now() })
    }

    /// How long the open part may still wait for rows.
    pub fn time_left(&self) -> Duration {
        PART_TIME.saturating_sub(self.opened.elapsed())
    }

    /// Adds a row, if one came, and closes the part when it is old or full.
    pub fn push(&mut self, row: Option<Exchange>) -> Result<()> {
        self.rows.extend(row);
        if self.rows.len() == LOOSE_ROWS {
            self.close_batch()?;
        }
        let is_full = self.batches.len() * LOOSE_ROWS >= PART_ROWS;
        if is_full || self.time_left().is_zero() { self.close_part() } else { Ok(()) }
    }

    fn close_batch(&mut self) -> Result<()> {
        if !self.rows.is_empty() {
            self.batches.push(Exchange::to_batch(&self.rows)?);
            self.rows.clear();
        }
        Ok(())
    }

    /// Writes the rows so far as one part.
    pub fn close_part(&mut self) -> Result<()> {
        self.opened = Instant::now();
        self.close_batch()?;
        if self.batches.is_empty() {
            return Ok(());
        }
        let path = PathBuf::from(format!("{}.{:05}.parquet", self.stem.display(), self.parts));
        let batches = self.batches.drain(..).map(Ok);
        files::replace(&path, Readers::Anyone, |file| table::write::<Exchange>(file, batches).map(drop))?;
        self.parts += 1;
        Ok(())
    }
}

/// The parts of a run's history, each phase's in order.
pub fn list(run: &Path) -> Result<Vec<PathBuf>> {
    let folder = run.join(FOLDER);
    if !folder.exists() {
        return Ok(vec![]);
    }
    let mut parts = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    // An archive from macOS has a hidden twin of each file.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    parts.retain(|path| path.extension().is_some_and(|extension| extension == "parquet") && !is_hidden(path));
    parts.sort();
    Ok(parts)
}

/// How many rows a part has.
pub fn rows_in(part: &Path) -> Result<usize> {
    let attempt = || table::row_count(File::open(part)?);
    attempt().with_context(|| format!("cannot read {}", part.display()))
}

/// Replaces `rows` by those of `parts`. It reuses their memory, which is much of the cost of a long history.
pub fn read(parts: &[PathBuf], rows: &mut Vec<Exchange>) -> Result<()> {
    let mut filled = 0;
    for part in parts {
        let mut attempt = || {
            for batch in table::batches_with_added::<Exchange>(File::open(part)?, ADDED_COLUMNS)? {
                filled = table::refill(rows, filled, &batch?)?;
            }
            anyhow::Ok(())
        };
        attempt().with_context(|| format!("cannot read {}", part.display()))?;
    }
    rows.truncate(filled);
    Ok(())
}

#[cfg(test)]
mod tests {
    use searchbench_shared::artifacts::Query;
    use searchbench_shared::index::UserIndex;

    use super::*;

    fn answered(ms: u64) -> Exchange {
        let asked = Exchange::of("messages", Query::of_word(UserIndex(32), "word"));
        Exchange { sent_us: Some(Duration::ZERO), finished_us: Duration::from_millis(ms), status: Some(200), ..asked }
    }

    fn read(part: &Path) -> Result<Vec<Exchange>> {
        let mut rows = vec![Exchange { hits: vec!["stale".into(); 3], detail: Some("stale".into()), ..answered(9) }; 2];
        super::read(&[part.into()], &mut rows).map(|()| rows)
    }

    #[test]
    fn a_part_is_closed_when_it_is_full_or_old() {
        let run = tempfile::tempdir().unwrap();
        let parts = list;
        let mut writer = PartWriter::new(run.path(), "messages").unwrap();
        let last = Exchange { hits: vec!["a".into(), "b".into()], sent_us: None, ..answered(7) };
        for row in std::iter::repeat_n(answered(1), PART_ROWS).chain([last.clone()]) {
            writer.push(Some(row)).unwrap();
        }
        assert_eq!((parts(run.path()).unwrap().len(), writer.rows.len()), (1, 1));
        assert_eq!(read(&parts(run.path()).unwrap()[0]).unwrap().len(), PART_ROWS);
        writer.opened -= PART_TIME;
        writer.push(None).unwrap();
        let part = &parts(run.path()).unwrap()[1];
        assert_eq!(read(part).unwrap(), [last]);
    }
}
