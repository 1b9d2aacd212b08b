//! What the rows, the journal and the gauges of a mixed phase show beyond its searches.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use searchbench_shared::artifacts::Operation;
use searchbench_shared::scenario::{Action, Phase, Plan, Scenario};

use super::Verified;
use crate::checks::Ledger;
use crate::findings::Kind;
use crate::history::Exchange;
use crate::metrics::{Metric, quantile, samples_needed};
use crate::replay::{Entries, Outage};
use crate::watch::{Gauges, Trend, lasting_backends, memory_growth};

/// One request of a phase with outages.
struct Attempt {
    due: Duration,
    finished: Duration,
    is_health: bool,
    failed: bool,
}

pub(super) struct Mixed<'a> {
    plan: Plan,
    phase: &'a Phase,
    min_tail_samples: u32,
    journal: Entries,
    gauges: Gauges,
    attempts: Vec<Attempt>,
    searchable: Vec<Duration>,
}

impl<'a> Mixed<'a> {
    pub(super) fn new(scenario: &'a Scenario, plan: Plan) -> Self {
        let (journal, gauges, attempts, searchable) = Default::default();
        let (phase, min_tail_samples) = (&scenario.phases[&plan.name], scenario.replay.min_tail_samples);
        Self { plan, phase, min_tail_samples, journal, gauges, attempts, searchable }
    }

    pub(super) fn read_files(&mut self, run: &Path) -> Result<()> {
        (self.journal, self.gauges) = (Entries::read(run, &self.plan.name)?, Gauges::read(run, &self.plan.name)?);
        Ok(())
    }

    /// The ids of the messages that the phase wrote.
    pub(super) fn written(&self, run: &Path) -> Result<Vec<String>> {
        Ok(if self.phase.writes() { Ledger::read(run, &self.plan.name)?.into_ids().collect() } else { vec![] })
    }

    /// Takes a row. Returns why it is wrong, if its message never became searchable.
    pub(super) fn add(&mut self, row: &Exchange) -> Option<(Kind, String)> {
        if !self.journal.outages.is_empty() {
            let (is_health, failed) = (row.operation == Operation::Health, row.error.is_some());
            self.attempts.push(Attempt { due: row.due_us, finished: row.finished_us, is_health, failed });
        }
        self.searchable.extend(row.searchable_us.filter(|_| !row.warmup));
        let is_unfound =
            row.operation == Operation::CreateAndFind && row.error.is_none() && row.searchable_us.is_none();
        is_unfound.then(|| (Kind::MissingHit, "a new message is not found within indexing_delay_s".into()))
    }

    /// The requests that a staircase had no need to send.
    pub(super) fn unsent(&self) -> std::ops::Range<u32> {
        self.journal.stopped_at.unwrap_or(self.plan.requests())..self.plan.requests()
    }

    pub(super) fn conclude(mut self, verified: &mut Verified) {
        let (name, phase) = (&self.plan.name, self.phase);
        let mut put = |metric: &str, value, samples, needs| {
            verified.metrics.0.insert(format!("{name}.{metric}"), Metric { value, samples, needs });
        };
        self.searchable.sort_unstable();
        for percent in [50, 95].into_iter().filter(|_| phase.share_of(Operation::CreateAndFind) > 0.0) {
            let value = quantile(&self.searchable, percent, 100).map(|time| time.as_micros() as f64 / 1e3);
            let needs = samples_needed(percent, self.min_tail_samples);
            put(&format!("searchable_p{percent}_ms"), value, Some(self.searchable.len() as u64), needs);
        }
        if phase.has_outage() {
            put("recovered_s", self.worst(|_| true, Self::recovered), None, 0);
        }
        if phase.share_of(Operation::Health) > 0.0
            && phase.events.iter().any(|event| event.action == Action::StopDatabase)
        {
            put("health_notice_s", self.worst(|outage| outage.action == Action::StopDatabase, Self::noticed), None, 0);
        }

        let Some(window) = self.plan.course.as_ref().map(|course| course.window_s()) else { return };
        verified.trends.extend(Trend::all(name, &self.gauges, window.start));
        verified.notes.append(&mut self.journal.omissions);
        let Some((soak, sample_s)) = phase.soak.zip(phase.sample_s) else { return };
        if window.end - window.start < soak.rss_min_window_s {
            verified
                .notes
                .push(format!("Not checked: anonymous memory; that takes a window of {} s.", soak.rss_min_window_s));
        }
        if lasting_backends(&self.gauges, &window, sample_s).next().is_none() {
            verified
                .notes
                .push("Not checked: memory contexts; no backend was sampled from the warm-up to the end.".into());
        }
        for detail in memory_growth(&self.gauges, soak, window, sample_s) {
            verified.findings.failed(Kind::MemoryGrowth, name, detail);
        }
    }

    /// The longest `time` of some outages, in seconds. None if it never came for one of them.
    fn worst(
        &self,
        counts: impl Fn(&Outage) -> bool,
        time: fn(&Outage, Vec<&Attempt>) -> Option<Duration>,
    ) -> Option<f64> {
        let outages = &self.journal.outages;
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
        let (end, healthy_from) = (outage.to?, last_failure.max(outage.to)?);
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
        assert_eq!(Mixed::noticed(&outage, attempts.iter().collect()), Some(seconds(3)));
        assert_eq!(Mixed::recovered(&outage, attempts.iter().collect()), Some(seconds(6)));
        assert_eq!(Mixed::recovered(&outage, attempts[..5].iter().collect()), None);
        assert_eq!(Mixed::noticed(&outage, attempts[2..].iter().collect()), None);
    }
}
