//! What the history holds of the scheduled requests of one phase.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use fixedbitset::FixedBitSet;
use searchbench_history::{Exchange, Record};
use searchbench_shared::artifacts::Class;
use searchbench_shared::scenario::{PhaseKind, Plan, Replay};

use super::pauses::Pauses;
use super::percentiles::{self, Tally, Times};
use super::samples::{BUNCHED, Clock, Sample, Samples};
use super::series::{Point, Slow, kept_requests};

/// How many of its slowest requests a phase names.
const SLOWEST: usize = 5;
/// A request that takes the server longer may have waited for a disk.
pub(super) const SLOW_REQUEST: Duration = Duration::from_secs(1);

/// The requests of a window or warm-up that got a bad status or no answer, and that no outage excuses.
#[derive(Clone, Copy, Default)]
pub(crate) struct Errors {
    pub(crate) all: u64,
    /// The errors among requests that went out in a bunch.
    pub(crate) bunched: u64,
}

/// How many requests of the window turned out in each way.
#[derive(Default)]
pub(super) struct Counts {
    /// Those with a valid answer.
    pub(super) answered: u64,
    pub(super) searches: u64,
    /// The searches with a valid answer that has no hit.
    pub(super) empty: u64,
    with_hits: u64,
    pub(super) capped: u64,
    /// Those with a valid answer that took longer than [`SLOW_REQUEST`].
    slow: u64,
}

/// The timings of one phase. Its memory grows by two bits a request.
pub struct Timings {
    /// What the phase was to send.
    pub plan: Plan,
    timeout: u64,
    min_tail_samples: u32,
    pub(super) has_cap_flag: bool,
    pub(super) samples: Samples,
    pub(super) counts: Counts,
    pauses: Pauses,
    /// The positions in the window that a baseline keeps, each with its sample.
    kept: Vec<(usize, Option<Sample>)>,
    /// The scheduled requests that have a row, or were rightly not sent.
    accounted: FixedBitSet,
    /// The requests that were rightly not sent, or that were declined.
    excused: FixedBitSet,
    /// The logged queries that the server could not read.
    pub(crate) declined: u32,
    /// The first request that a staircase did not send.
    pub(super) stopped_at: Option<u32>,
    pub(super) last_answer: Duration,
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
            samples: Samples::default(),
            counts: Counts::default(),
            pauses: Pauses::default(),
            kept: kept_requests(plan.measured).map(|at| (at, None)).collect(),
            accounted: FixedBitSet::new(),
            excused: FixedBitSet::new(),
            declined: 0,
            stopped_at: None,
            last_answer: Duration::ZERO,
            warmup_errors: Errors::default(),
            errors: Errors::default(),
            slowest: Vec::new(),
            plan,
        }
    }

    /// The phases that a run is to replay, each without rows yet.
    pub(crate) fn of_phases(record: &Record) -> Vec<Self> {
        let phases = record.planned_phases();
        phases.map(|(plan, declared)| Self::new(plan, &record.scenario.replay, declared.has_cap_flag)).collect()
    }

    /// Counts a row. Returns false for one that was not scheduled, or that came before.
    pub(crate) fn add(&mut self, row: &Exchange) -> bool {
        self.accounted.grow(self.plan.requests() as usize);
        if row.query_index >= self.plan.requests() || self.accounted.put(row.query_index as usize) {
            return false;
        }
        self.pauses.add(row);
        if row.is_declined() {
            self.declined += 1;
            self.excuse(row.query_index);
            return true;
        }
        let is_error = row.is_error() && !row.excused;
        let errors = if row.warmup { &mut self.warmup_errors } else { &mut self.errors };
        errors.all += u64::from(is_error);
        errors.bunched += u64::from(is_error && row.woke_us.saturating_sub(row.due_us) >= BUNCHED);
        if !row.warmup {
            let sample = Sample::of(row);
            self.samples.push(sample);
            self.keep(sample);
            self.count(row, &sample);
            self.rank(row);
        }
        true
    }

    fn keep(&mut self, sample: Sample) {
        let Some(position) = sample.query_index.checked_sub(self.plan.warmup) else { return };
        if let Ok(at) = self.kept.binary_search_by_key(&(position as usize), |(position, _)| *position) {
            self.kept[at].1 = Some(sample);
        }
    }

    fn count(&mut self, row: &Exchange, sample: &Sample) {
        self.counts.searches += u64::from(row.is_search());
        self.counts.capped += u64::from(row.capped);
        if sample.failed {
            return;
        }
        self.last_answer = self.last_answer.max(row.finished_us);
        self.counts.answered += 1;
        self.counts.empty += u64::from(row.is_search() && row.hits.is_empty());
        self.counts.with_hits += u64::from(row.is_search() && !row.hits.is_empty());
        self.counts.slow += u64::from(Duration::from_micros(sample.service.into()) > SLOW_REQUEST);
    }

    fn rank(&mut self, row: &Exchange) {
        let elapsed_ms = row.finished_us.saturating_sub(row.due_us).as_micros() as f64 / 1000.0;
        let place = self.slowest.partition_point(|slow| slow.elapsed_ms >= elapsed_ms);
        // A probe asks only two queries, and a vector tells a reader nothing.
        if place < SLOWEST
            && matches!(
                self.plan.kind,
                PhaseKind::Messages | PhaseKind::Prefix | PhaseKind::Mixed | PhaseKind::Log | PhaseKind::Code
            )
        {
            let Exchange { query_index, class, band, .. } = *row;
            let phase = row.phase.clone();
            let query = if row.class == Class::NoQuery { format!("({})", row.operation) } else { row.query.clone() };
            let hits = row.error.is_none().then_some(row.hits.len());
            self.slowest.insert(place, Slow { phase, query_index, class, band, query, elapsed_ms, hits });
            self.slowest.truncate(SLOWEST);
        }
    }

    /// Notes a scheduled request that was rightly not sent.
    pub(crate) fn excuse(&mut self, request: u32) {
        for requests in [&mut self.accounted, &mut self.excused] {
            requests.grow(self.plan.requests() as usize);
            requests.insert(request as usize);
        }
    }

    /// Notes that a staircase had no need to send this request, or any later one.
    pub(crate) fn stop_at(&mut self, request: u32) {
        self.stopped_at = Some(request);
        (request..self.plan.requests()).for_each(|request| self.excuse(request));
    }

    /// How many of these scheduled requests were to be sent.
    pub(crate) fn offered(&self, requests: Range<u32>) -> u32 {
        let within = |request: u32| self.excused.len().min(request as usize);
        (requests.len() - self.excused.count_ones(within(requests.start)..within(requests.end))) as u32
    }

    /// The samples that the window must hold: the plan's, less the share that was rightly not sent.
    pub(crate) fn min_samples(&self) -> usize {
        let measured = u64::from(self.plan.measured).max(1);
        let offered = u64::from(self.offered(self.plan.warmup..self.plan.requests()));
        (u64::from(self.plan.min_samples) * offered).div_ceil(measured).max(1) as usize
    }

    /// How many requests failed, or took the server longer than [`SLOW_REQUEST`].
    pub(super) fn failed_or_slow(&self) -> u64 {
        self.warmup_errors.all + self.errors.all + self.counts.slow
    }

    /// The scheduled requests that have no row.
    pub(crate) fn unrecorded(&self) -> usize {
        self.plan.requests() as usize - self.accounted.count_ones(..)
    }

    /// Whether any valid answer of the window had a hit, or none was meant to.
    pub(crate) fn has_hits(&self) -> bool {
        let is_without_search = self.counts.searches == 0 && self.samples() > 0;
        is_without_search || self.counts.with_hits > 0
    }

    pub(crate) fn samples(&self) -> usize {
        self.samples.len()
    }

    /// The window's requests in the order in which they were due. One without a row leaves a gap.
    pub fn series(&self, clock: Clock) -> Result<Vec<Option<Point>>> {
        let mut series = vec![None; self.plan.measured as usize];
        self.samples.scan(|sample| {
            if let Some(at) = sample.query_index.checked_sub(self.plan.warmup) {
                series[at as usize] = Some(self.point(sample, clock));
            }
        })?;
        Ok(series)
    }

    /// Those requests of the series that a baseline keeps.
    pub(crate) fn kept_series(&self, clock: Clock) -> Vec<Option<Point>> {
        self.kept.iter().map(|(_, sample)| sample.map(|sample| self.point(&sample, clock))).collect()
    }

    fn point(&self, sample: &Sample, clock: Clock) -> Point {
        Point { micros: self.latency(sample, clock).try_into().unwrap_or(u32::MAX), tags: sample.tags }
    }

    pub(super) fn latency(&self, sample: &Sample, clock: Clock) -> u64 {
        if sample.is_forgiven(clock) {
            return 0;
        }
        let of_pause = if clock == Clock::Woke { self.pauses.delay_of(sample.open()).as_micros() as u64 } else { 0 };
        (sample.send_lag(clock) + u64::from(sample.service)).saturating_sub(of_pause).max(self.floor(sample))
    }

    /// A failure counts at no less than the timeout, so that failing fast improves nothing.
    pub(super) fn floor(&self, sample: &Sample) -> u64 {
        if sample.failed { self.timeout } else { 0 }
    }

    /// The percentiles of `series` series. `sort` adds the times of one sample to those that it belongs to.
    pub(super) fn times(&self, series: usize, sort: impl Fn(&Sample, &mut [Tally])) -> Result<Vec<Times>> {
        percentiles::select(&self.samples, series, self.min_tail_samples, sort)
    }
}
