//! The history: one Parquet row per request, from which every figure and finding derives.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{ListArray, RecordBatch, StringArray};
use rayon::prelude::*;
use searchbench_shared::artifacts::{Band, Class, Operation, Query};
use searchbench_shared::index::UserIndex;
use searchbench_shared::table::{self, BATCH_ROWS, Row};
use searchbench_shared::{label, row};

use crate::system::files::{self, Readers};

const FOLDER: &str = "history";
/// A part is closed this often, so that a killed run keeps what it had.
const PART_TIME: Duration = Duration::from_secs(10);
/// A part is also closed at this size, so that memory is flat at any rate.
const PART_ROWS: usize = 4 * BATCH_ROWS;
/// Rows become columns this many at a time, while they are still in the processor's cache.
const LOOSE_ROWS: usize = 256;

label! {
    /// Why a request has no valid answer.
    Failure {
        /// The time ran out, in the queue or on the wire.
        Timeout,
        /// The connection was refused or broke.
        Connection,
        /// The generator itself ran out of files, ports or memory.
        Generator,
        /// The status is neither 2xx nor one that means "no hits".
        BadStatus,
        /// The body is too long, is not JSON or breaks the schema.
        BadBody,
    }
}

row! {
    /// One request and its answer. Times count from the start of the phase.
    Exchange {
        /// The phase's name.
        phase: String,
        /// The row of the schedule.
        query_index: u32,
        /// For a query that was asked again to follow its cursor: the page, from 1.
        page: Option<u32>,
        /// Whether it was due before the window.
        warmup: bool,
        /// Who asked.
        searcher_index: UserIndex,
        /// What it did. A follow-up that found no message to follow has created one instead.
        operation: Operation,
        /// For a follow-up: the request that created its message.
        subject: Option<u32>,
        /// The query's shape.
        class: Class,
        /// The band of its words.
        band: Option<Band>,
        /// Its text. Empty if it is no search.
        query: String,
        /// When it should have gone out.
        due_us: Duration,
        /// When the generator got to it.
        woke_us: Duration,
        /// When it went out, unless it timed out waiting at the in-flight cap.
        sent_us: Option<Duration>,
        /// When its last byte arrived, or it was given up.
        finished_us: Duration,
        /// The HTTP status.
        status: Option<u32>,
        /// Why it has no valid answer.
        error: Option<Failure>,
        /// Whether that is an error which an outage allows.
        excused: bool,
        /// More on that, without any content.
        detail: Option<String>,
        /// The ids of the hits, in order, or the id of the message that it wrote.
        hits: Vec<String>,
        /// Whether the answer's cap flag is set.
        capped: bool,
        /// Whether it has a cursor.
        cursor: bool,
        /// Its count of all matches.
        total: Option<i64>,
        /// For an answer without hits: a hash of its body or, in the probe, a JSON object with one per member.
        digest: Option<String>,
        /// For a message that was searched for: the time from its confirmation to the answer that had it.
        searchable_us: Option<Duration>,
    }
}

impl Exchange {
    /// The row of a request before it has gone out.
    pub(crate) fn of(phase: &str, query: Query) -> Self {
        let Query { query_index, due_us, warmup, searcher_index, operation, class, band, query, .. } = query;
        Self {
            phase: phase.into(),
            query_index,
            page: None,
            warmup,
            searcher_index,
            operation,
            subject: None,
            class,
            band,
            query: if class == Class::NoQuery { String::new() } else { query },
            due_us,
            woke_us: due_us,
            sent_us: None,
            finished_us: due_us,
            status: None,
            error: None,
            excused: false,
            detail: None,
            hits: vec![],
            capped: false,
            cursor: false,
            total: None,
            digest: None,
            searchable_us: None,
        }
    }

    /// Whether it got a bad status or no answer, as opposed to a wrong answer.
    pub(crate) fn is_error(&self) -> bool {
        matches!(self.error, Some(Failure::Timeout | Failure::Connection | Failure::BadStatus))
    }

    /// Whether this is the one row of a scheduled request. No other is a sample.
    pub(crate) fn is_scheduled(&self) -> bool {
        self.page.is_none()
    }
}

/// Writes the parts of one phase.
pub(crate) struct Writer {
    /// A part's path, up to its number.
    stem: PathBuf,
    parts: u32,
    /// The open part: batches of [`LOOSE_ROWS`], and the rows since.
    batches: Vec<RecordBatch>,
    rows: Vec<Exchange>,
    opened: Instant,
}

impl Writer {
    /// A writer of the parts whose names start with `stem`.
    pub(crate) fn new(run: &Path, stem: &str) -> Result<Self> {
        let folder = run.join(FOLDER);
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { stem: folder.join(stem), parts: 0, batches: Vec::new(), rows: Vec::new(), opened: Instant::now() })
    }

    /// How long the open part may still wait for rows.
    pub(crate) fn time_left(&self) -> Duration {
        PART_TIME.saturating_sub(self.opened.elapsed())
    }

    /// Adds a row, if one came, and closes the part when it is old or full.
    pub(crate) fn push(&mut self, row: Option<Exchange>) -> Result<()> {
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

    pub(crate) fn close_part(&mut self) -> Result<()> {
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
pub(crate) fn parts(run: &Path) -> Result<Vec<PathBuf>> {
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

/// The rows of one part.
pub(crate) fn read(part: &Path) -> Result<Vec<Exchange>> {
    let attempt = || table::rows(File::open(part)?)?.collect::<Result<_>>();
    attempt().with_context(|| format!("cannot read {}", part.display()))
}

/// The same with an empty text for each id, which is far quicker for a reader that only counts hits.
pub(crate) fn read_without_ids(part: &Path) -> Result<Vec<Exchange>> {
    let attempt = || {
        let mut rows = Vec::new();
        for batch in table::batches::<Exchange>(File::open(part)?, None)? {
            rows.extend(Exchange::from_batch(&without_ids(&batch?)?)?);
        }
        anyhow::Ok(rows)
    };
    attempt().with_context(|| format!("cannot read {}", part.display()))
}

fn without_ids(batch: &RecordBatch) -> Result<RecordBatch> {
    let (field, offsets, ids, nulls) = batch["hits"].as_list::<i32>().clone().into_parts();
    let blanks = StringArray::from_iter_values(std::iter::repeat_n("", ids.len()));
    let mut columns = batch.columns().to_vec();
    columns[batch.schema().index_of("hits")?] = Arc::new(ListArray::try_new(field, offsets, Arc::new(blanks), nulls)?);
    Ok(RecordBatch::try_new(batch.schema(), columns)?)
}

/// Reads `parts` side by side, passes the rows of each through `prepare`, and hands them to `each` in order.
pub(crate) fn in_order<S: Sync, T: Send>(
    parts: &[PathBuf],
    read: fn(&Path) -> Result<Vec<Exchange>>,
    state: &mut S,
    prepare: impl Fn(&S, Exchange) -> Result<T> + Sync,
    mut each: impl FnMut(&mut S, &T) -> Result<()>,
) -> Result<()> {
    for parts in parts.chunks(rayon::current_num_threads()) {
        let prepared = |part: &PathBuf| read(part)?.into_iter().map(|row| prepare(state, row)).collect();
        let rows = parts.par_iter().map(prepared).collect::<Result<Vec<Vec<T>>>>()?;
        rows.iter().flatten().try_for_each(|row| each(state, row))?;
        // Freeing so many ids takes long enough to share.
        rows.into_par_iter().for_each(drop);
    }
    Ok(())
}

/// Calls `each` with the id of every hit in one part.
pub(crate) fn each_hit(part: &Path, mut each: impl FnMut(&str)) -> Result<()> {
    let mut attempt = || {
        for batch in table::batches::<Exchange>(File::open(part)?, Some(&["hits"]))? {
            batch?["hits"].as_list::<i32>().values().as_string::<i32>().iter().flatten().for_each(&mut each);
        }
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot read {}", part.display()))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// An empty answer to a one-word query of the first searcher, due at 0 and complete after `ms`.
    pub(crate) fn answered(ms: u64) -> Exchange {
        Exchange {
            band: Some(Band::Rare),
            sent_us: Some(Duration::ZERO),
            finished_us: Duration::from_millis(ms),
            status: Some(200),
            digest: Some("empty".into()),
            ..Exchange::of("messages", Query::of_word(UserIndex(32), "word"))
        }
    }

    #[test]
    fn a_part_is_closed_when_it_is_full_or_old() {
        let run = tempfile::tempdir().unwrap();
        let mut writer = Writer::new(run.path(), "messages").unwrap();
        let last = Exchange { hits: vec!["a".into(), "b".into()], sent_us: None, ..answered(7) };
        for row in std::iter::repeat_n(answered(1), PART_ROWS).chain([last.clone()]) {
            writer.push(Some(row)).unwrap();
        }
        assert_eq!((parts(run.path()).unwrap().len(), writer.rows.len()), (1, 1));
        assert_eq!(read(&parts(run.path()).unwrap()[0]).unwrap().len(), PART_ROWS);
        writer.opened -= PART_TIME;
        writer.push(None).unwrap();
        let part = &parts(run.path()).unwrap()[1];
        assert_eq!(read_without_ids(part).unwrap(), [Exchange { hits: vec![String::new(); 2], ..last.clone() }]);
        assert_eq!(read(part).unwrap(), [last]);
    }
}
