//! The figures of one phase, over the requests that were due inside its window.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use searchbench_shared::artifacts::Class;
use searchbench_shared::scenario::{PhaseKind, Plan, Replay};

use super::{Group, Metric, Metrics, Point, Slow, Tags, quantile, samples_needed};
use crate::history::Exchange;

/// How many of its slowest requests a phase names.
const SLOWEST: usize = 5;

/// A request that the generator woke this late for went out in a bunch with all others that were overdue.
/// What became of it says nothing about the server at the planned rate.
const BUNCHED: Duration = Duration::from_millis(250);

/// The requests of a window or warm-up that got a bad status or no answer, and that no outage excuses.
#[derive(Clone, Copy, Default)]
pub(crate) struct Errors {
    pub(crate) all: u64,
    /// Those of them that went out in a bunch.
    pub(crate) bunched: u64,
}

/// Where latency starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clock {
    /// At the due time. These are the figures that are reported.
    Due,
    /// When the generator woke, as if it had never been late.
    Woke,
}

/// One request of the window. Times are microseconds, small enough to keep millions.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) query_index: u32,
    /// From due to woke.
    lateness: u32,
    /// From woke to sent, or to being given up unsent.
    queued: u32,
    /// From sent to finished.
    service: u32,
    pub(super) tags: Tags,
    /// When it finished, from the start of the phase.
    pub(super) finished_ms: u32,
    pub(super) failed: bool,
    /// Whether that was an error which no outage excuses.
    is_error: bool,
    capped: bool,
    empty: bool,
}

impl Sample {
    /// Whether it counts as an error. A generator that is never late sends no bunch.
    pub(super) fn is_error(&self, clock: Clock) -> bool {
        self.is_error && !self.is_forgiven(clock)
    }

    fn is_forgiven(&self, clock: Clock) -> bool {
        clock == Clock::Woke && Duration::from_micros(self.lateness.into()) >= BUNCHED
    }

    fn lateness(&self, clock: Clock) -> u64 {
        if clock == Clock::Due { self.lateness.into() } else { 0 }
    }

    fn send_lag(&self, clock: Clock) -> u64 {
        self.lateness(clock) + u64::from(self.queued)
    }
}

/// What the history holds of one phase.
pub(crate) struct Timings {
    pub(crate) plan: Plan,
    timeout: u64,
    min_tail_samples: u32,
    has_cap_flag: bool,
    pub(super) samples: Vec<Sample>,
    /// Which of the scheduled requests have a row.
    recorded: Vec<bool>,
    /// The requests that were rightly not sent.
    excused: BTreeSet<u32>,
    /// The first request that a staircase did not send.
    pub(crate) stopped_at: Option<u32>,
    last_answer: Duration,
    pub(crate) warmup_errors: Errors,
    pub(crate) errors: Errors,
    /// The slowest first.
    pub(crate) slowest: Vec<Slow>,
}

impl Timings {
    pub(crate) fn new(plan: Plan, limits: &Replay, has_cap_flag: bool) -> Self {
        Self {
            timeout: (limits.timeout_s * 1e6) as u64,
            min_tail_samples: limits.min_tail_samples,
            has_cap_flag,
            samples: Vec::new(),
            recorded: Vec::new(),
            excused: BTreeSet::new(),
            stopped_at: None,
            last_answer: Duration::ZERO,
            warmup_errors: Errors::default(),
            errors: Errors::default(),
            slowest: Vec::new(),
            plan,
        }
    }

    /// Counts a row. Returns false for one that was not scheduled, or that came before.
    pub(crate) fn add(&mut self, row: &Exchange) -> bool {
        self.recorded.resize(self.plan.requests() as usize, false);
        match self.recorded.get_mut(row.query_index as usize) {
            Some(recorded) if !*recorded => *recorded = true,
            _ => return false,
        }
        let is_error = row.is_error() && !row.excused;
        let errors = if row.warmup { &mut self.warmup_errors } else { &mut self.errors };
        errors.all += u64::from(is_error);
        errors.bunched += u64::from(is_error && row.woke_us.saturating_sub(row.due_us) >= BUNCHED);
        if row.warmup {
            return true;
        }
        let failed = row.error.is_some();
        if !failed {
            self.last_answer = self.last_answer.max(row.finished_us);
        }
        let between = |from: Duration, to: Duration| to.saturating_sub(from).as_micros().try_into().unwrap_or(u32::MAX);
        let sent = row.sent_us.unwrap_or(row.finished_us);
        self.samples.push(Sample {
            query_index: row.query_index,
            lateness: between(row.due_us, row.woke_us),
            queued: between(row.woke_us, sent),
            service: between(sent, row.finished_us),
            tags: Tags { operation: row.operation, class: row.class, band: row.band },
            finished_ms: row.finished_us.as_millis().try_into().unwrap_or(u32::MAX),
            is_error,
            failed,
            capped: row.capped,
            empty: !failed && row.class != Class::NoQuery && row.hits.is_empty(),
        });
        self.rank(row);
        true
    }

    fn rank(&mut self, row: &Exchange) {
        let elapsed_ms = row.finished_us.saturating_sub(row.due_us).as_micros() as f64 / 1000.0;
        let place = self.slowest.partition_point(|slow| slow.elapsed_ms >= elapsed_ms);
        // A probe asks only two queries, and a vector tells a reader nothing.
        if place < SLOWEST && matches!(self.plan.kind, PhaseKind::Messages | PhaseKind::Prefix | PhaseKind::Mixed) {
            let Exchange { query_index, class, band, .. } = *row;
            let (phase, query, hits) = (
                row.phase.clone(),
                if row.class == Class::NoQuery { format!("({})", row.operation) } else { row.query.clone() },
                row.error.is_none().then_some(row.hits.len()),
            );
            self.slowest.insert(place, Slow { phase, query_index, class, band, query, elapsed_ms, hits });
            self.slowest.truncate(SLOWEST);
        }
    }

    /// Notes the scheduled requests that were rightly not sent.
    pub(crate) fn excuse(&mut self, requests: &[u32]) {
        self.recorded.resize(self.plan.requests() as usize, false);
        requests.iter().for_each(|&request| self.recorded[request as usize] = true);
        self.excused.extend(requests);
    }

    /// How many of these scheduled requests were to be sent.
    pub(crate) fn offered(&self, requests: Range<u32>) -> u32 {
        (requests.len() - self.excused.range(requests).count()) as u32
    }

    /// The samples that the window must hold: the plan's, less the share that was rightly not sent.
    pub(crate) fn min_samples(&self) -> usize {
        let measured = u64::from(self.plan.measured).max(1);
        let offered = u64::from(self.offered(self.plan.warmup..self.plan.requests()));
        (u64::from(self.plan.min_samples) * offered).div_ceil(measured).max(1) as usize
    }

    /// How many requests failed, or took the server longer than `limit`.
    pub(super) fn failed_or_slower_than(&self, limit: Duration) -> u64 {
        let is_slow = |sample: &&Sample| !sample.failed && Duration::from_micros(sample.service.into()) > limit;
        self.warmup_errors.all + self.errors.all + self.samples.iter().filter(is_slow).count() as u64
    }

    /// The scheduled requests that have no row.
    pub(crate) fn unrecorded(&self) -> usize {
        self.plan.requests() as usize - self.recorded.iter().filter(|recorded| **recorded).count()
    }

    /// Whether any valid answer of the window had a hit, or none was meant to.
    pub(crate) fn has_hits(&self) -> bool {
        let mut searches = self.samples.iter().filter(|sample| sample.tags.class != Class::NoQuery).peekable();
        let is_without_search = searches.peek().is_none() && !self.samples.is_empty();
        is_without_search || searches.any(|sample| !sample.failed && !sample.empty)
    }

    pub(crate) fn samples(&self) -> usize {
        self.samples.len()
    }

    /// The window's requests in the order in which they were due. One without a row leaves a gap.
    pub(crate) fn series(&self, clock: Clock) -> Vec<Option<Point>> {
        let mut series = vec![None; self.plan.measured as usize];
        for sample in &self.samples {
            let micros = self.latency(sample, clock).try_into().unwrap_or(u32::MAX);
            if let Some(at) = sample.query_index.checked_sub(self.plan.warmup) {
                series[at as usize] = Some(Point { micros, tags: sample.tags });
            }
        }
        series
    }

    pub(super) fn latency(&self, sample: &Sample, clock: Clock) -> u64 {
        if sample.is_forgiven(clock) {
            return 0;
        }
        (sample.send_lag(clock) + u64::from(sample.service)).max(self.floor(sample))
    }

    /// A failure counts at no less than the timeout, so that failing fast improves nothing.
    fn floor(&self, sample: &Sample) -> u64 {
        if sample.failed { self.timeout } else { 0 }
    }

    /// Adds the phase's metrics. Their names do not depend on the rows, so a phase without any
    /// lists what a budget may name.
    pub(crate) fn measure(&self, clock: Clock, metrics: &mut Metrics) {
        let latency = |sample: &Sample| self.latency(sample, clock);
        let count = |counts: fn(&Sample) -> bool| self.samples.iter().filter(|sample| counts(sample)).count() as f64;
        let mut put = |name: &str, metric| metrics.0.insert(format!("{}.{name}", self.plan.name), metric);

        let (all, samples) = (self.sorted(|sample| sample.tags.is_in(None), latency), self.samples.len() as f64);
        put("samples", all.count());
        if self.plan.kind.is_timed() {
            for percent in [50, 95, 99] {
                put(&format!("p{percent}_ms"), all.percentile(percent));
            }
            put("max_ms", all.percentile(100));
            let service = |sample: &Sample| u64::from(sample.service).max(self.floor(sample));
            put("service_p95_ms", self.sorted(|sample| sample.tags.is_in(None), service).percentile(95));
            put("send_lag_p99_ms", self.sorted(|_| true, |sample| sample.send_lag(clock)).percentile(99));
            put("lateness_p99_ms", self.sorted(|_| true, |sample| sample.lateness(clock)).percentile(99));

            let planned = self.plan.planned_rate();
            let window = (self.last_answer.saturating_sub(self.plan.due(self.plan.warmup)).as_secs_f64())
                .max(f64::from(self.plan.measured) / planned);
            put("planned_rate", all.figure(planned));
            put("achieved_rate", all.figure(count(|sample| !sample.failed) / window));
        }
        put(
            "error_share",
            all.figure(self.samples.iter().filter(|sample| sample.is_error(clock)).count() as f64 / samples),
        );
        put("empty_share", all.figure(count(|sample| sample.empty) / samples));
        if self.has_cap_flag {
            put("capped_share", all.figure(count(|sample| sample.capped) / samples));
        }

        let of_group = |group: Group| self.sorted(|sample| sample.tags.is_in(Some(group)), latency);
        for group in Group::all(self.plan.kind) {
            let times = of_group(group);
            put(&format!("{group}.samples"), times.count());
            for percent in [50, 95].into_iter().filter(|_| self.plan.kind.is_timed()) {
                put(&format!("{group}.p{percent}_ms"), times.percentile(percent));
            }
        }
        if self.plan.kind == PhaseKind::Probe {
            for percent in [50, 95] {
                let [hidden, absent] =
                    [Class::Hidden, Class::Absent].map(|class| of_group(Group::Class(class)).percentile(percent));
                // Either direction tells the terms apart, so a budget must see both.
                let value = hidden.value.zip(absent.value).map(|(hidden, absent)| (hidden - absent).abs());
                put(
                    &format!("p{percent}_difference_ms"),
                    Metric { value, samples: hidden.samples.min(absent.samples), ..hidden },
                );
            }
        }
    }

    pub(super) fn sorted(&self, keep: impl Fn(&Sample) -> bool, time: impl Fn(&Sample) -> u64) -> Times {
        let mut micros: Vec<_> = self.samples.iter().filter(|sample| keep(sample)).map(time).collect();
        micros.sort_unstable();
        Times { micros, min_tail_samples: self.min_tail_samples }
    }
}

/// Times in rising order.
pub(super) struct Times {
    micros: Vec<u64>,
    min_tail_samples: u32,
}

impl Times {
    pub(super) fn count(&self) -> Metric {
        Metric { value: Some(self.micros.len() as f64), samples: Some(self.micros.len() as u64), needs: 0 }
    }

    /// Some other figure of these requests.
    pub(super) fn figure(&self, value: f64) -> Metric {
        Metric { value: (!self.micros.is_empty()).then_some(value), needs: 1, ..self.count() }
    }

    /// The exact percentile by nearest rank, in milliseconds.
    pub(super) fn percentile(&self, percent: usize) -> Metric {
        let value = quantile(&self.micros, percent, 100).map(|micros| micros as f64 / 1000.0);
        Metric { value, needs: samples_needed(percent, self.min_tail_samples), ..self.count() }
    }
}
