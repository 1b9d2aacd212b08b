//! Follows some edits and deletions in search while the load is on. The audit follows all of them,
//! but by then an index that lags has had time to catch up.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use searchbench_shared::artifacts::Query;

use super::operations::{Confirmed, Operator, Task};
use crate::checks::Expectation;

/// The least time between two changes that are followed, so that their searches add little to the load.
const INTERVAL: Duration = Duration::from_secs(1);

/// Picks the changes to follow.
pub(super) struct Sampler {
    next: Cell<Duration>,
    /// The last time at which a followed change may be confirmed.
    last: Option<Duration>,
}

impl Sampler {
    pub(super) fn until(last: Option<Duration>) -> Self {
        Self { next: Cell::default(), last }
    }

    fn picks(&self, confirmed: Duration) -> bool {
        let is_picked = self.last.is_some_and(|last| (self.next.get()..=last).contains(&confirmed));
        if is_picked {
            self.next.set(confirmed + INTERVAL);
        }
        is_picked
    }
}

impl Task<'_> {
    /// Searches for the message that this task has changed, as soon as the change must show.
    pub(super) async fn spot_check(&mut self, subject: &Confirmed) -> Result<()> {
        let Operator { marks, lookout, findings, sampler, indexing_delay, .. } = self.operator;
        let confirmed = self.row.finished_us;
        if !sampler.picks(confirmed) {
            return Ok(());
        }
        let due = tokio::time::sleep_until((self.flight.start + confirmed + *indexing_delay).into());
        if self.flight.stop.run_until_cancelled(due).await.is_none() {
            return Ok(());
        }
        for (word, expectation) in Expectation::after(self.row.operation, subject.request, self.row.query_index) {
            let Some(answer) = self.search_word(&Query::of_word(subject.author, &marks.word(word))).await? else {
                break;
            };
            let age = answer.woke_us.saturating_sub(confirmed);
            lookout.hold(&answer, &subject.message, expectation, age, &mut findings.borrow_mut());
        }
        Ok(())
    }
}
