//! Sends the lab's untimed searches, within the server's rate limit.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use searchbench_history::Occasion;

use super::session::LabSession;
use crate::answer_reader::Found;
use crate::paced_users::PacedUsers;
use crate::poll::Poll;
use crate::question::Question;
use crate::session::Session;

/// The least time between two searches that wait for the index.
pub(super) const PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Asker<'a> {
    pub(super) lab: &'a LabSession<'a>,
    /// The time from which the rows count.
    pub(super) start: Instant,
    /// The time that a user lets pass after a search. It is zero where no rate limit holds.
    pub(super) interval: Duration,
}

impl Asker<'_> {
    /// Sends one search through `session`, and returns when its user may send the next.
    pub(super) async fn ask(&self, session: &Session<'_>, question: &Question) -> Result<Found> {
        let found = PacedUsers::new(session, Duration::ZERO).search(self.lab.phase, self.start, question).await?;
        tokio::time::sleep(self.interval).await;
        Ok(found)
    }

    /// The poll for a `question` whose answer had to be right an indexing delay after `since`.
    pub(super) fn poll(&self, occasion: Occasion, question: &Question, since: Duration) -> Poll {
        Poll { occasion, deadline: Some(self.lab.deadline(question.query.class, since)), pause: PAUSE }
    }

    /// Does the work of several users: one after the other, or side by side if each has to wait for a rate limit.
    pub(super) async fn for_users(&self, work: impl Iterator<Item = impl Future<Output = Result<()>>>) -> Result<()> {
        let limit = if self.interval.is_zero() { 1 } else { self.lab.session.scenario.replay.max_in_flight as usize };
        stream::iter(work).buffer_unordered(limit).try_collect().await
    }
}
