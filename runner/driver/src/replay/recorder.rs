//! Writes ended requests into the history, off the timed path.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use anyhow::Result;
use searchbench_history::parts::PartWriter;
use searchbench_history::{Exchange, IncidentLog};
use tokio_util::sync::CancellationToken;

use super::flight::Landed;
use super::script::RowMaker;
use super::staircase::Staircase;

pub(super) struct Recorder<'a> {
    pub(super) row_of_search: RowMaker<'a>,
    pub(super) backlog: &'a AtomicUsize,
    pub(super) writer: PartWriter,
    pub(super) incidents: &'a IncidentLog,
    pub(super) staircase: Option<Staircase<'a>>,
    /// Tells the pacer to send no more.
    pub(super) enough: &'a CancellationToken,
}

impl Recorder<'_> {
    /// Records until every request has ended.
    pub(super) fn record(mut self, landed: Receiver<Landed>) -> Result<()> {
        loop {
            let row = match landed.recv_timeout(self.writer.time_left()) {
                Ok(landed) => Some(self.row_of(landed)),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return self.writer.close_part(),
            };
            self.writer.push(row)?;
        }
    }

    fn row_of(&mut self, landed: Landed) -> Exchange {
        self.backlog.fetch_sub(landed.weight(), Ordering::Relaxed);
        let mut row = match landed {
            Landed::Search(query, trip) => (self.row_of_search)(query, trip),
            Landed::Row(row) => row,
        };
        row.excused = self.incidents.excuses(&row);
        if self.staircase.as_mut().is_some_and(|staircase| staircase.is_missed_with(&row)) {
            self.enough.cancel();
        }
        row
    }
}
