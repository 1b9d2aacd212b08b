//! The figures that every phase has, over the requests that were due inside its window.

use anyhow::Result;
use searchbench_shared::artifacts::Class;
use searchbench_shared::scenario::PhaseKind;

use super::metric::{Metric, Metrics};
use super::percentiles::Times;
use super::samples::Clock;
use super::series::Group;
use super::timings::Timings;

// The series of a phase. Those of its groups follow.
const LATENCY: usize = 0;
const SERVICE: usize = 1;
const SEND_LAG: usize = 2;
const LATENESS: usize = 3;
const GROUPS: usize = 4;

impl Timings {
    /// Adds the phase's metrics. Their names do not depend on the rows, so a phase without any
    /// lists what a budget may name.
    pub(crate) fn measure(&self, clock: Clock, metrics: &mut Metrics) -> Result<()> {
        let groups = Vec::from_iter(Group::all(self.plan.kind));
        let times = self.times_of(&groups, clock)?;
        let mut put = |name: &str, metric| metrics.0.extend([(format!("{}.{name}", self.plan.name), metric)]);
        put("samples", times[LATENCY].count());
        if self.plan.kind.is_timed() {
            self.percentiles(&times, &mut put);
            self.rates(&times[LATENCY], &mut put);
        }
        self.shares(&times[LATENCY], clock, &mut put);
        let groups = Vec::from_iter(groups.into_iter().zip(&times[GROUPS..]));
        self.groups(&groups, &mut put);
        if self.plan.kind == PhaseKind::Probe {
            differences(&groups, &mut put);
        }
        Ok(())
    }

    fn times_of(&self, groups: &[Group], clock: Clock) -> Result<Vec<Times>> {
        self.times(GROUPS + groups.len(), |sample, series| {
            let latency = self.latency(sample, clock);
            if sample.tags.is_in(None) {
                series[LATENCY].add(latency);
                series[SERVICE].add(u64::from(sample.service).max(self.floor(sample)));
            }
            series[SEND_LAG].add(sample.send_lag(clock));
            series[LATENESS].add(sample.lateness(clock));
            for (group, of_group) in groups.iter().zip(&mut series[GROUPS..]) {
                if sample.tags.is_in(Some(*group)) {
                    of_group.add(latency);
                }
            }
        })
    }

    fn percentiles(&self, times: &[Times], put: &mut impl FnMut(&str, Metric)) {
        for percent in [50, 95, 99] {
            put(&format!("p{percent}_ms"), times[LATENCY].percentile(percent));
        }
        put("max_ms", times[LATENCY].percentile(100));
        put("service_p95_ms", times[SERVICE].percentile(95));
        put("send_lag_p99_ms", times[SEND_LAG].percentile(99));
        put("lateness_p99_ms", times[LATENESS].percentile(99));
    }

    fn rates(&self, all: &Times, put: &mut impl FnMut(&str, Metric)) {
        let planned = self.plan.planned_rate();
        let until_last_answer = self.last_answer.saturating_sub(self.plan.due(self.plan.warmup));
        let window_s = until_last_answer.as_secs_f64().max(f64::from(self.plan.measured) / planned);
        put("planned_rate", all.figure(planned));
        put("achieved_rate", all.figure(self.counts.answered as f64 / window_s));
    }

    fn shares(&self, all: &Times, clock: Clock, put: &mut impl FnMut(&str, Metric)) {
        let share = |count: u64| all.figure(count as f64 / self.samples() as f64);
        // A generator that is never late sends no bunch.
        let forgiven = if clock == Clock::Woke { self.errors.bunched } else { 0 };
        put("error_share", share(self.errors.all - forgiven));
        put("empty_share", share(self.counts.empty));
        if self.has_cap_flag {
            put("capped_share", share(self.counts.capped));
        }
    }

    fn groups(&self, groups: &[(Group, &Times)], put: &mut impl FnMut(&str, Metric)) {
        for (group, times) in groups {
            put(&format!("{group}.samples"), times.count());
            for percent in [50, 95].into_iter().filter(|_| self.plan.kind.is_timed()) {
                put(&format!("{group}.p{percent}_ms"), times.percentile(percent));
            }
        }
    }
}

/// How far the two terms of the probe lie apart.
fn differences(groups: &[(Group, &Times)], put: &mut impl FnMut(&str, Metric)) {
    let of = |class| groups.iter().find(|(group, _)| *group == Group::Class(class)).expect("a probe has both terms").1;
    for percent in [50, 95] {
        let hidden = of(Class::Hidden).percentile(percent);
        let absent = of(Class::Absent).percentile(percent);
        // Either direction tells the terms apart, so a budget must see both.
        let value = hidden.value.zip(absent.value).map(|(hidden, absent)| (hidden - absent).abs());
        put(
            &format!("p{percent}_difference_ms"),
            Metric { value, samples: hidden.samples.min(absent.samples), ..hidden },
        );
    }
}
