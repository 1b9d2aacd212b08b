//! The one way to wait for a search index: ask, record the answer, and ask again until it is settled or overdue.

use std::time::Duration;

use anyhow::Result;
use searchbench_history::{Deadline, Occasion, Search, Seen};

use crate::answer_reader::Found;
use crate::session::Session;

/// A search that no schedule holds.
pub(crate) struct Poll {
    pub(crate) occasion: Occasion,
    /// Without one, the search is sent once.
    pub(crate) deadline: Option<Deadline>,
    /// The time between an answer and the next search.
    pub(crate) pause: Duration,
}

impl Poll {
    /// A search that is not repeated.
    pub(crate) fn once(occasion: Occasion) -> Self {
        Self { occasion, deadline: None, pause: Duration::ZERO }
    }

    /// Repeats `ask` until its answer `is_settled`, or it went out after the deadline. Returns the last answer.
    pub(crate) async fn run(
        &self,
        session: &Session<'_>,
        mut ask: impl AsyncFnMut() -> Result<Found>,
        is_settled: impl Fn(&Found) -> bool,
    ) -> Result<Found> {
        loop {
            let found = ask().await?;
            let is_overdue = self.record(session, &found)?;
            if is_overdue || is_settled(&found) {
                return Ok(found);
            }
            tokio::time::sleep(self.pause).await;
        }
    }

    /// Adds one search to the history. Returns whether it went out after the deadline.
    pub(crate) fn record(&self, session: &Session, found: &Found) -> Result<bool> {
        let search = Search { occasion: self.occasion.clone(), deadline: self.deadline, request: found.row.clone() };
        let is_overdue = search.is_overdue();
        session.observe(&found.row.phase, Seen::Search(search.into()))?;
        Ok(is_overdue)
    }
}
