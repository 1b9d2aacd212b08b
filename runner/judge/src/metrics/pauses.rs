//! The times at which the generator stood still, and the delay that this may have caused other requests.

use std::ops::RangeInclusive;
use std::time::Duration;

use searchbench_history::Exchange;

use super::samples::BUNCHED;

/// From the start of a pause until the server has answered the bunch of requests that followed it.
struct Wake {
    from: Duration,
    until: Duration,
    pause: Duration,
}

/// The wakes of a phase, in order. None overlaps another.
#[derive(Default)]
pub(super) struct Pauses(Vec<Wake>);

impl Pauses {
    /// Notes the pause that `row` has waited out, if any.
    pub(super) fn add(&mut self, row: &Exchange) {
        let pause = row.woke_us.saturating_sub(row.due_us);
        if pause < BUNCHED {
            return;
        }
        let own = Wake { from: row.due_us, until: row.finished_us.max(row.woke_us), pause };
        let met = self.met_during(own.from..=own.until);
        let at = met.start;
        let joined = self.0.drain(met).fold(own, |one, other| Wake {
            from: one.from.min(other.from),
            until: one.until.max(other.until),
            pause: one.pause.max(other.pause),
        });
        self.0.insert(at, joined);
    }

    /// The most that a pause can have added to a request which was `open`. Its answer may have lain unread for that
    /// long, and a server that holds the rate works a bunch off in no more time than it took to pile up.
    pub(super) fn delay_of(&self, open: RangeInclusive<Duration>) -> Duration {
        self.0[self.met_during(open)].iter().map(|wake| wake.pause).max().unwrap_or_default()
    }

    fn met_during(&self, time: RangeInclusive<Duration>) -> std::ops::Range<usize> {
        let first = self.0.partition_point(|wake| wake.until < *time.start());
        first..self.0.partition_point(|wake| wake.from <= *time.end())
    }
}
