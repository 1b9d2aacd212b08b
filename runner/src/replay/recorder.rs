//! Writes ended requests into the history, off the timed path.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use anyhow::Result;

use super::scribe::Scribe;
use super::send::Landed;
use crate::history::Writer;

pub(super) struct Recorder<'a> {
    pub(super) scribe: Scribe<'a>,
    pub(super) backlog: &'a AtomicUsize,
    pub(super) writer: Writer,
}

impl Recorder<'_> {
    /// Records until every request has ended.
    pub(super) fn record(mut self, landed: Receiver<Landed>) -> Result<()> {
        loop {
            let row = match landed.recv_timeout(self.writer.time_left()) {
                Err(RecvTimeoutError::Disconnected) => return self.writer.close_part(),
                next => next.ok().map(|landed| {
                    self.backlog.fetch_sub(landed.weight(), Ordering::Relaxed);
                    self.scribe.row(landed).0
                }),
            };
            self.writer.push(row)?;
        }
    }
}
