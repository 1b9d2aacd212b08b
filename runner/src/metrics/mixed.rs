//! The figures that only a mixed phase has: per stage, of a staircase, and per sixth of a soak.

use searchbench_shared::artifacts::Operation;
use searchbench_shared::scenario::{Course, Leg, Phase};

use super::phase::Sample;
use super::{Clock, Metric, Metrics, Timings};

const PARTS: u32 = 6;

impl Timings {
    /// Adds them for a phase with these `keys`. Their names do not depend on the rows.
    pub(crate) fn measure_mix(&self, keys: &Phase, clock: Clock, metrics: &mut Metrics) {
        let Some(course) = &self.plan.course else { return };
        let mut put = |name: String, metric| metrics.0.extend([(format!("{}.{name}", self.plan.name), metric)]);
        self.stages(course, keys, clock, &mut put);
        if keys.soak.is_some() {
            self.sixths(keys, clock, &mut put);
        }
    }

    fn stages(&self, course: &Course, keys: &Phase, clock: Clock, put: &mut impl FnMut(String, Metric)) {
        // Per leg: its requests, their errors, and the valid answers that arrived during it.
        let mut counts = vec![[0.0; 3]; course.legs().len()];
        for sample in &self.samples {
            let own = &mut counts[course.leg_of(sample.query_index)];
            (own[0], own[1]) = (own[0] + 1.0, own[1] + f64::from(sample.is_error(clock)));
            let finished_s = f64::from(sample.finished_ms) / 1e3;
            let during = counts.get_mut(course.legs().partition_point(|leg| leg.start_s + leg.seconds <= finished_s));
            during.into_iter().for_each(|during| during[2] += f64::from(!sample.failed));
        }
        let (mut held, mut missed) = (0.0, None);
        for (leg, [requests, errors, answers]) in course.legs().iter().zip(counts) {
            let Some(name) = &leg.name else { continue };
            let is_own = |sample: &Sample| leg.requests.contains(&sample.query_index) && sample.tags.is_in(None);
            let times = self.sorted(is_own, |sample| self.latency(sample, clock));
            let percentiles = [50, 95, 99].map(|percent| (format!("p{percent}_ms"), times.percentile(percent)));
            let others = [
                ("samples", times.count()),
                ("error_share", times.figure(errors / requests)),
                ("planned_rate", times.figure(leg.rate())),
                ("achieved_rate", times.figure(answers / leg.seconds)),
            ];
            for (figure, metric) in
                others.map(|(figure, metric)| (figure.to_owned(), metric)).into_iter().chain(percentiles)
            {
                put(format!("stage.{name}.{figure}"), metric);
            }
            let Some(budget) = keys.stage_budget.filter(|_| missed.is_none()) else { continue };
            let p95 = times.percentile(95).value;
            let is_within = p95.is_some_and(|p95| p95 <= budget.p95_ms) && errors / requests <= budget.error_share;
            let holds = match clock {
                // A stage that was cut short has missed, or follows one that has.
                Clock::Due => is_within && self.sent_all_of(&leg.requests),
                // Without the lateness the staircase would have gone on, and what it did not send might have held.
                Clock::Woke => is_within || (p95.is_none() && !self.sent_all_of(&leg.requests)),
            };
            if holds {
                held = self.offered_rate(leg);
            } else {
                missed = Some(self.offered_rate(leg));
            }
        }
        if keys.stage_budget.is_some() {
            let is_whole = self.unrecorded() == 0 && !self.samples.is_empty();
            for (name, rate) in [("held_rate", Some(held)), ("missed_rate", missed)] {
                put(name.into(), Metric { value: rate.filter(|_| is_whole), samples: None, needs: 0 });
            }
        }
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

    fn sixths(&self, keys: &Phase, clock: Clock, put: &mut impl FnMut(String, Metric)) {
        let (warmup, measured) = (self.plan.warmup, u64::from(self.plan.measured));
        let part_of = |sample: &Sample| (u64::from(sample.query_index - warmup) * u64::from(PARTS) / measured) as u32;
        for &operation in Operation::ALL.iter().filter(|&&operation| keys.share_of(operation) > 0.0) {
            let p95s = (0..PARTS).map(|part| {
                let is_own = |sample: &Sample| sample.tags.operation == operation && part_of(sample) == part;
                let times = self.sorted(is_own, |sample| self.latency(sample, clock));
                for percent in [50, 95] {
                    put(format!("sixth.{}.{operation}.p{percent}_ms", part + 1), times.percentile(percent));
                }
                times.percentile(95)
            });
            let p95s = Vec::from_iter(p95s);
            let (first, last) = (p95s[0], p95s[p95s.len() - 1]);
            let value =
                first.value.zip(last.value).map(|(first, last)| last / first - 1.0).filter(|drift| drift.is_finite());
            put(
                format!("operation.{operation}.p95_drift"),
                Metric { value, samples: first.samples.min(last.samples), ..first },
            );
        }
    }
}
