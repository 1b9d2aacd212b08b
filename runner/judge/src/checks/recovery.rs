//! How soon a server notices an outage of its database, and how soon it serves again afterwards.

use std::time::Duration;

use anyhow::Result;
use searchbench_history::{Exchange, Outage};
use searchbench_shared::artifacts::Operation;
use searchbench_shared::scenario::Action;

use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::Findings;
use crate::metrics::Metric;
use crate::oracle::Oracle;

/// One request of a phase with outages.
struct Attempt {
    due: Duration,
    finished: Duration,
    is_health: bool,
    failed: bool,
}

#[derive(Default)]
pub(super) struct Recovery {
    /// Whether the phase has an outage. It is looked up at the first row.
    has_outage: Option<bool>,
    attempts: Vec<Attempt>,
}

impl Check for Recovery {
    fn request(&mut self, row: &Exchange, context: &Context, _: &mut Findings) -> Result<()> {
        if *self.has_outage.get_or_insert_with(|| context.phase.keys().is_some_and(|keys| keys.has_outage())) {
            let is_health = row.operation == Operation::Health;
            let failed = row.error.is_some();
            self.attempts.push(Attempt { due: row.due_us, finished: row.finished_us, is_health, failed });
        }
        Ok(())
    }

    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        let Some(keys) = phase.keys().filter(|keys| keys.has_outage()) else { return Ok(()) };
        let outages = &phase.incidents.outages;
        conclusions.measure(phase, "recovered_s", Metric::plain(self.worst(outages, |_| true, Self::recovered)));
        let stops_database = keys.events.iter().any(|event| event.action == Action::StopDatabase);
        if stops_database && keys.share_of(Operation::Health) > 0.0 {
            let noticed = self.worst(outages, |outage| outage.action == Action::StopDatabase, Self::noticed);
            conclusions.measure(phase, "health_notice_s", Metric::plain(noticed));
        }
        Ok(())
    }
}

impl Recovery {
    /// The longest `time` of some outages, in seconds. None if it never came for one of them.
    fn worst(
        &self,
        outages: &[Outage],
        counts: impl Fn(&Outage) -> bool,
        time: fn(&Outage, Vec<&Attempt>) -> Option<Duration>,
    ) -> Option<f64> {
        let times = outages.iter().enumerate().filter(|(_, outage)| counts(outage)).map(|(at, outage)| {
            let until = outages.get(at + 1).map_or(Duration::MAX, |next| next.from);
            time(
                outage,
                self.attempts.iter().filter(|attempt| (outage.from..until).contains(&attempt.finished)).collect(),
            )
        });
        Some(times.collect::<Option<Vec<_>>>()?.into_iter().max()?.as_millis() as f64 / 1e3)
    }

    /// From the start of an outage to the first health request that fails.
    fn noticed(outage: &Outage, attempts: Vec<&Attempt>) -> Option<Duration> {
        let failed = attempts.into_iter().filter(|attempt| attempt.is_health && attempt.failed);
        Some(failed.map(|attempt| attempt.finished).min()? - outage.from)
    }

    /// From the end of an outage to the first answer after which no request fails.
    fn recovered(outage: &Outage, attempts: Vec<&Attempt>) -> Option<Duration> {
        let last_failure = attempts.iter().filter(|attempt| attempt.failed).map(|attempt| attempt.due).max();
        let end = outage.to?;
        let healthy_from = last_failure.max(outage.to)?;
        let right = attempts.into_iter().filter(|attempt| attempt.due > healthy_from && !attempt.is_health);
        Some(right.map(|attempt| attempt.finished).min()?.saturating_sub(end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovery_ends_with_the_first_answer_that_no_failure_follows() {
        let seconds = Duration::from_secs;
        let outage = Outage { action: Action::StopDatabase, from: seconds(10), to: Some(seconds(20)) };
        let attempt =
            |(due, is_health, failed)| Attempt { due: seconds(due), finished: seconds(due + 1), is_health, failed };
        let attempts = [
            (10, false, true),
            (12, true, true),
            (21, false, false),
            (23, false, true),
            (24, true, false),
            (25, false, false),
        ];
        let attempts = attempts.map(attempt);
        assert_eq!(Recovery::noticed(&outage, attempts.iter().collect()), Some(seconds(3)));
        assert_eq!(Recovery::recovered(&outage, attempts.iter().collect()), Some(seconds(6)));
        assert_eq!(Recovery::recovered(&outage, attempts[..5].iter().collect()), None);
        assert_eq!(Recovery::noticed(&outage, attempts[2..].iter().collect()), None);
    }
}
