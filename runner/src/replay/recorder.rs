//! Writes ended requests into the history, off the timed path.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::Journal;
use super::scribe::Scribe;
use super::send::Landed;
use super::staircase::Staircase;
use crate::history::Writer;

pub(super) struct Recorder<'a> {
    pub(super) scribe: Scribe<'a>,
    pub(super) backlog: &'a AtomicUsize,
    pub(super) writer: Writer,
    pub(super) journal: &'a Journal,
    pub(super) staircase: Option<Staircase<'a>>,
    /// Tells the pacer to send no more.
    pub(super) enough: &'a CancellationToken,
}

impl Recorder<'_> {
    /// Records until every request has ended.
    pub(super) fn record(mut self, landed: Receiver<Landed>) -> Result<()> {
        loop {
            let row = match landed.recv_timeout(self.writer.time_left()) {
                Err(RecvTimeoutError::Disconnected) => return self.writer.close_part(),
                next => next.ok().map(|landed| {
                    self.backlog.fetch_sub(landed.weight(), Ordering::Relaxed);
                    let mut row = match landed {
                        Landed::Search(query, trip) => self.scribe.search(query, trip).0,
                        Landed::Row(row) => row,
                    };
                    row.excused = self.journal.excuses(&row);
                    if self.staircase.as_mut().is_some_and(|staircase| staircase.is_missed_with(&row)) {
                        self.enough.cancel();
                    }
                    row
                }),
            };
            self.writer.push(row)?;
        }
    }
}
