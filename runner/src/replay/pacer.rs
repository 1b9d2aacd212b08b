//! Lets each request go at its due time. None is skipped, and none leaves early.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use searchbench_shared::artifacts::Query;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use super::send::Flight;
use crate::report::Progress;

/// Bytes of answers that may wait for the recorder. Beyond that the generator falls behind, which
/// counts as its own lateness.
const MAX_BACKLOG: usize = 256 << 20;
/// The longest sleep, and so the longest wait for an interrupt to be noticed.
const NAP: Duration = Duration::from_millis(100);
/// The most requests that go out at once when the pacer is behind.
const BURST: u32 = 16;

/// A row of the schedule, with its request if it is a plain search.
pub(super) type Rendered = (Query, Option<reqwest::Request>);

pub(super) struct Pacer<'a> {
    pub(super) flight: Arc<Flight>,
    /// Takes the other operations when they are due.
    pub(super) to_operator: UnboundedSender<Query>,
    /// Ends the pacing early.
    pub(super) enough: &'a CancellationToken,
    pub(super) progress: &'a Progress,
}

impl Pacer<'_> {
    /// Gives open requests `drain` after the last one has gone. Returns the first request that was
    /// not sent, if a staircase had enough.
    pub(super) fn pace(self, rendered: impl Iterator<Item = Result<Rendered>>, drain: Duration) -> Result<Option<u32>> {
        let (flight, mut stopped_at, mut overdue) = (self.flight, None, 0);
        for item in rendered {
            let (query, request) = item?;
            while flight.backlog.load(Ordering::Relaxed) > MAX_BACKLOG && !self.enough.is_cancelled() {
                std::thread::sleep(Duration::from_millis(1));
            }
            overdue = if flight.start.elapsed() < query.due_us { 0 } else { overdue + 1 };
            if overdue == BURST {
                let_runtime_catch_up()?;
                overdue = 0;
            }
            if !sleep_until(flight.start + query.due_us, self.enough) {
                stopped_at = Some(query.query_index);
                break;
            }
            match request {
                Some(request) => drop(tokio::spawn(flight.clone().search(query, request))),
                None => self.to_operator.send(query)?,
            }
            self.progress.advance(1);
        }
        ensure!(!flight.stop.is_cancelled(), "interrupted");
        let drained = flight.drained.clone();
        tokio::spawn(async move {
            tokio::time::sleep(drain).await;
            drained.cancel();
        });
        Ok(stopped_at)
    }
}

/// Waits until the runtime has looked at its sockets. A pacer that outran it would fill the queue at
/// `max_in_flight` without bound, and the server would get the blame for the wait.
fn let_runtime_catch_up() -> Result<()> {
    Ok(Handle::current().block_on(tokio::spawn(tokio::task::yield_now()))?)
}

/// Sleeps on the operating system's timer, since tokio's ticks in milliseconds. Returns whether it
/// got there without being stopped.
pub(super) fn sleep_until(time: Instant, stop: &CancellationToken) -> bool {
    while !stop.is_cancelled() {
        match time.checked_duration_since(Instant::now()) {
            Some(left) if !left.is_zero() => std::thread::sleep(left.min(NAP)),
            _ => return true,
        }
    }
    false
}
