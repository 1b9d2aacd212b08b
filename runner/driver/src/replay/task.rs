//! One operation of a mixed phase while it is under way, and how it sends its requests.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use searchbench_history::Exchange;
use searchbench_shared::artifacts::Query;

use super::flight::Flight;
use super::operator::Operator;
use crate::answer_reader::{Found, Trip};
use crate::client::Answer;
use crate::question::Question;
use crate::target_file::Rendered;

/// The phase was stopped under an operation. It gets no row, since the server is not to blame.
#[derive(Debug)]
pub(super) struct CutOff;

impl std::fmt::Display for CutOff {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("the phase was stopped")
    }
}

impl std::error::Error for CutOff {}

/// One operation under way.
pub(super) struct Task<'a> {
    pub(super) operator: &'a Operator<'a>,
    pub(super) flight: &'a Arc<Flight>,
    /// Its row of the schedule.
    pub(super) query: Query,
    /// Its row of the history, as far as it has come.
    pub(super) row: Exchange,
    /// How long its first request has waited behind others.
    queued: Duration,
}

impl<'a> Task<'a> {
    pub(super) fn new(operator: &'a Operator<'a>, flight: &'a Arc<Flight>, query: Query, queued: Duration) -> Self {
        Self { operator, flight, row: Exchange::of(operator.reader.phase, query.clone()), query, queued }
    }

    /// Sends a request, and notes it in the row. Returns its answer if it succeeded.
    pub(super) async fn call(&mut self, request: Rendered) -> Result<Option<Answer>> {
        let trip = self.send(request).await?;
        Ok(self.operator.reader.other(&mut self.row, trip, |status| status.is_success()))
    }

    /// Sends a search, which gets a row of its own.
    pub(super) async fn search(&mut self, question: Question) -> Result<Found> {
        let Operator { session, reader, .. } = self.operator;
        let request = session.prepare_search(&question, session.scope_of(question.query.searcher_index))?;
        let trip = self.send(request).await?;
        Ok(reader.search(question.query, trip))
    }

    /// Notes that the operation starts now, with steps in place of one request.
    pub(super) fn begin_steps(&mut self) {
        let now = self.flight.start.elapsed();
        self.row.woke_us = now.saturating_sub(std::mem::take(&mut self.queued));
        self.row.sent_us = Some(now);
    }

    /// Waits until this time of the phase.
    pub(super) async fn sleep_until(&self, time: Duration) -> Result<()> {
        let due = tokio::time::sleep_until((self.flight.start + time).into());
        Ok(self.flight.stop.run_until_cancelled(due).await.ok_or(CutOff)?)
    }

    /// Ends the operation when and how one of its searches ended.
    pub(super) fn end_with(&mut self, search: Exchange) {
        self.row.error = search.error;
        self.row.detail = search.detail;
        self.row.finished_us = search.finished_us;
    }

    /// Sends on a task of its own, so that nothing on this thread can delay the times.
    pub(super) async fn send(&mut self, request: Rendered) -> Result<Trip> {
        let flight = self.flight.clone();
        let queued = std::mem::take(&mut self.queued);
        let trip = tokio::spawn(async move { flight.send(queued, request).await }).await?;
        Ok(trip.ok_or(CutOff)?)
    }
}
