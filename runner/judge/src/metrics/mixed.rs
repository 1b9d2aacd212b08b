//! The figures that only a mixed phase has: per stage, of a staircase, and per sixth of a soak.

use anyhow::Result;
use searchbench_shared::artifacts::Operation;
use searchbench_shared::scenario::{Course, Leg, Phase, StageBudget};

use super::metric::{Metric, Metrics};
use super::percentiles::Times;
use super::samples::Clock;
use super::series::Group;
use super::timings::Timings;

const SIXTHS: usize = 6;

/// What became of the requests of one stage.
struct Stage<'a> {
    name: &'a str,
    leg: &'a Leg,
    times: Times,
    counts: StageCounts,
}

#[derive(Clone, Default)]
struct StageCounts {
    requests: f64,
    errors: f64,
    /// The valid answers that arrived during the stage, whenever they were due.
    answers: f64,
}

impl Stage<'_> {
    fn error_share(&self) -> f64 {
        self.counts.errors / self.counts.requests
    }

    fn measure(&self, put: &mut impl FnMut(String, Metric)) {
        let Self { name, leg, times, counts } = self;
        let mut put = |figure: &str, metric| put(format!("stage.{name}.{figure}"), metric);
        put("samples", times.count());
        put("error_share", times.figure(self.error_share()));
        put("planned_rate", times.figure(leg.rate()));
        put("achieved_rate", times.figure(counts.answers / leg.seconds));
        for percent in [50, 95, 99] {
            put(&format!("p{percent}_ms"), times.percentile(percent));
        }
    }
}

impl Timings {
    /// Adds those figures for a phase with these `keys`. Their names do not depend on the rows.
    pub(crate) fn measure_mix(&self, keys: &Phase, clock: Clock, metrics: &mut Metrics) -> Result<()> {
        let Some(course) = &self.plan.course else { return Ok(()) };
        // A phase that changes no rights keeps the metrics that version 0.1.0 gave it.
        let of_changes = format!("{}.{}.", self.plan.name, Group::Operation(Operation::ChangeRights));
        metrics.0.retain(|name, _| keys.changes_rights() || !name.starts_with(&of_changes));
        let mut put = |name: String, metric| metrics.0.extend([(format!("{}.{name}", self.plan.name), metric)]);
        let stages = self.stages(course, clock)?;
        stages.iter().for_each(|stage| stage.measure(&mut put));
        if let Some(budget) = keys.stage_budget {
            self.staircase(&stages, budget, clock, &mut put);
        }
        if keys.soak.is_some() {
            self.sixths(keys, clock, &mut put)?;
        }
        Ok(())
    }

    fn stages<'a>(&self, course: &'a Course, clock: Clock) -> Result<Vec<Stage<'a>>> {
        let legs = course.legs();
        let mut counts = vec![StageCounts::default(); legs.len()];
        self.samples.scan(|sample| {
            let own = &mut counts[course.leg_of(sample.query_index)];
            own.requests += 1.0;
            own.errors += f64::from(sample.is_error(clock));
            let finished_s = f64::from(sample.finished_ms) / 1e3;
            if let Some(during) = counts.get_mut(legs.partition_point(|leg| leg.start_s + leg.seconds <= finished_s)) {
                during.answers += f64::from(!sample.failed);
            }
        })?;
        let times = self.times(legs.len(), |sample, of_legs| {
            if sample.tags.is_in(None) {
                of_legs[course.leg_of(sample.query_index)].add(self.latency(sample, clock));
            }
        })?;
        let stage =
            |((leg, times), counts): ((&'a Leg, _), _)| Some(Stage { name: leg.name.as_ref()?, leg, times, counts });
        Ok(legs.iter().zip(times).zip(counts).filter_map(stage).collect())
    }

    /// The rate of the last stage before the first that missed `budget`, and the rate of that one.
    fn staircase(&self, stages: &[Stage], budget: StageBudget, clock: Clock, put: &mut impl FnMut(String, Metric)) {
        let holds = |stage: &&Stage| {
            let p95 = stage.times.percentile(95).value;
            let is_within = p95.is_some_and(|p95| p95 <= budget.p95_ms) && stage.error_share() <= budget.error_share;
            match clock {
                // A stage that was cut short has missed, or follows one that has.
                Clock::Due => is_within && self.sent_all_of(&stage.leg.requests),
                // Without the lateness the staircase would have gone on, and what it did not send might have held.
                Clock::Woke => is_within || (p95.is_none() && !self.sent_all_of(&stage.leg.requests)),
            }
        };
        let (held, rest) = stages.split_at(stages.iter().take_while(holds).count());
        let held_rate = held.last().map_or(0.0, |stage| self.offered_rate(stage.leg));
        let missed_rate = rest.first().map(|stage| self.offered_rate(stage.leg));
        let is_whole = self.unrecorded() == 0 && self.samples() > 0;
        put("held_rate".into(), Metric::plain(is_whole.then_some(held_rate)));
        put("missed_rate".into(), Metric::plain(missed_rate.filter(|_| is_whole)));
    }

    /// A stage's rate, less the share that the target has no request for.
    fn offered_rate(&self, leg: &Leg) -> f64 {
        let reached =
            leg.requests.start..self.stopped_at.unwrap_or(u32::MAX).clamp(leg.requests.start, leg.requests.end);
        match reached.len() {
            0 => leg.rate(),
            scheduled => leg.rate() * f64::from(self.offered(reached)) / scheduled as f64,
        }
    }

    /// Whether the phase went on to the last of these requests, or past them.
    fn sent_all_of(&self, requests: &std::ops::Range<u32>) -> bool {
        self.stopped_at.is_none_or(|stopped_at| stopped_at >= requests.end)
    }

    fn sixths(&self, keys: &Phase, clock: Clock, put: &mut impl FnMut(String, Metric)) -> Result<()> {
        let times = self.times(Operation::ALL.len() * SIXTHS, |sample, series| {
            let sixth = (sample.query_index - self.plan.warmup) as usize * SIXTHS / self.plan.measured as usize;
            series[sample.tags.operation as usize * SIXTHS + sixth].add(self.latency(sample, clock));
        })?;
        let of_operations = Operation::ALL.iter().zip(times.chunks(SIXTHS));
        for (operation, sixths) in of_operations.filter(|(operation, _)| keys.share_of(**operation) > 0.0) {
            for (times, nth) in sixths.iter().zip(1..) {
                for percent in [50, 95] {
                    put(format!("sixth.{nth}.{operation}.p{percent}_ms"), times.percentile(percent));
                }
            }
            let first = sixths[0].percentile(95);
            let last = sixths[SIXTHS - 1].percentile(95);
            let drift = first.value.zip(last.value).map(|(first, last)| last / first - 1.0);
            let value = drift.filter(|drift| drift.is_finite());
            put(
                format!("operation.{operation}.p95_drift"),
                Metric { value, samples: first.samples.min(last.samples), ..first },
            );
        }
        Ok(())
    }
}
