//! The times of every request of a window. Exact percentiles need them all, so a long window keeps them on disk.

use std::fs::File;
use std::ops::RangeInclusive;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use anyhow::Result;
use searchbench_history::Exchange;
use searchbench_shared::artifacts::{Band, Class, Operation};

use super::series::Tags;

/// The samples that may wait in memory, and that are read from disk at a time.
const IN_MEMORY: usize = 1 << 16;
/// A sample on disk is five numbers of four bytes, its three tags, and a byte of flags.
const BYTES: usize = 24;

/// A request that the generator woke this late for went out in a bunch with all others that were overdue.
/// What became of it says nothing about the server at the planned rate.
pub(super) const BUNCHED: Duration = Duration::from_millis(250);

/// Where latency starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// At the due time. These are the figures that are reported.
    Due,
    /// When the generator woke, as if it had never been late.
    Woke,
}

/// One request of the window. Times are microseconds.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) query_index: u32,
    /// From due to woke.
    lateness: u32,
    /// From woke to sent, or to being given up unsent.
    queued: u32,
    /// From sent to finished.
    pub(super) service: u32,
    /// When it finished, from the start of the phase.
    pub(super) finished_ms: u32,
    pub(super) tags: Tags,
    pub(super) failed: bool,
    /// Whether that was an error which no outage excuses.
    is_error: bool,
}

impl Sample {
    pub(super) fn of(row: &Exchange) -> Self {
        let between = |from: Duration, to: Duration| to.saturating_sub(from).as_micros().try_into().unwrap_or(u32::MAX);
        let sent = row.sent_us.unwrap_or(row.finished_us);
        Self {
            query_index: row.query_index,
            lateness: between(row.due_us, row.woke_us),
            queued: between(row.woke_us, sent),
            service: between(sent, row.finished_us),
            finished_ms: row.finished_us.as_millis().try_into().unwrap_or(u32::MAX),
            tags: Tags { operation: row.operation, class: row.class, band: row.band },
            failed: row.error.is_some(),
            is_error: row.is_error() && !row.excused,
        }
    }

    /// Whether it counts as an error. A generator that is never late sends no bunch.
    pub(super) fn is_error(&self, clock: Clock) -> bool {
        self.is_error && !self.is_forgiven(clock)
    }

    pub(super) fn is_forgiven(&self, clock: Clock) -> bool {
        clock == Clock::Woke && Duration::from_micros(self.lateness.into()) >= BUNCHED
    }

    pub(super) fn lateness(&self, clock: Clock) -> u64 {
        if clock == Clock::Due { self.lateness.into() } else { 0 }
    }

    pub(super) fn send_lag(&self, clock: Clock) -> u64 {
        self.lateness(clock) + u64::from(self.queued)
    }

    /// From its waking to its end, to the millisecond.
    pub(super) fn open(&self) -> RangeInclusive<Duration> {
        let finished = Duration::from_millis(self.finished_ms.into());
        finished.saturating_sub(Duration::from_micros(u64::from(self.queued) + u64::from(self.service)))..=finished
    }

    fn to_bytes(self) -> [u8; BYTES] {
        let band = self.tags.band.map_or(u8::MAX, |band| band as u8);
        let flags = u8::from(self.failed) | u8::from(self.is_error) << 1;
        let tags = u32::from_le_bytes([self.tags.operation as u8, self.tags.class as u8, band, flags]);
        let numbers = [self.query_index, self.lateness, self.queued, self.service, self.finished_ms, tags];
        let mut bytes = [0; BYTES];
        bytes.copy_from_slice(numbers.map(u32::to_le_bytes).as_flattened());
        bytes
    }

    fn from_bytes(bytes: &[u8; BYTES]) -> Self {
        let (words, _) = bytes.as_chunks::<4>();
        let [query_index, lateness, queued, service, finished_ms] =
            std::array::from_fn(|at| u32::from_le_bytes(words[at]));
        let [operation, class, band, flags] = words[5].map(usize::from);
        let tags =
            Tags { operation: Operation::ALL[operation], class: Class::ALL[class], band: Band::ALL.get(band).copied() };
        Self {
            query_index,
            lateness,
            queued,
            service,
            finished_ms,
            tags,
            failed: flags & 1 != 0,
            is_error: flags & 2 != 0,
        }
    }
}

/// The samples of one window, in the order in which they came.
#[derive(Default)]
pub(super) struct Samples {
    /// A temporary file without a name, once there are too many.
    file: Option<File>,
    in_file: usize,
    in_memory: Vec<[u8; BYTES]>,
}

impl Samples {
    pub(super) fn push(&mut self, sample: Sample) {
        self.in_memory.push(sample.to_bytes());
        if self.in_memory.len() == IN_MEMORY {
            self.spill();
        }
    }

    pub(super) fn len(&self) -> usize {
        self.in_file + self.in_memory.len()
    }

    /// Moves those in memory to disk. Where no disk takes them they stay, as a verdict matters more
    /// than flat memory.
    fn spill(&mut self) {
        self.file = self.file.take().or_else(|| tempfile::tempfile().ok());
        let end = (self.in_file * BYTES) as u64;
        if self.file.as_ref().is_some_and(|file| file.write_all_at(self.in_memory.as_flattened(), end).is_ok()) {
            self.in_file += self.in_memory.len();
            self.in_memory.clear();
        }
    }

    /// Calls `each` with every sample.
    pub(super) fn scan(&self, mut each: impl FnMut(&Sample)) -> Result<()> {
        let mut scan = |samples: &[[u8; BYTES]]| samples.iter().for_each(|bytes| each(&Sample::from_bytes(bytes)));
        if let Some(file) = &self.file {
            let mut buffer = vec![[0; BYTES]; IN_MEMORY];
            for start in (0..self.in_file).step_by(IN_MEMORY) {
                let samples = &mut buffer[..IN_MEMORY.min(self.in_file - start)];
                file.read_exact_at(samples.as_flattened_mut(), (start * BYTES) as u64)?;
                scan(samples);
            }
        }
        scan(&self.in_memory);
        Ok(())
    }
}
