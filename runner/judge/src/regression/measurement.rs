//! One measurement of a run's phases beside the baselines, request by request.

use searchbench_shared::scenario::{Budget, Measure, Scenario};

use super::bootstrap::Pairs;
use super::change::{Change, Outcome};
use super::outcome::Cause;
use crate::baseline::Baseline;
use crate::metrics::{Clock, Group, Point, Timings, Values, samples_needed};

/// A class or band is a cause if it holds this share of the requests that became slow.
const CAUSE_SHARE: f64 = 0.25;

/// A request is far slower if it takes this many times as long as in every baseline.
const FAR_SLOWER: u32 = 4;
/// Fewer bursts of such requests may be as many stalls of the host.
const MIN_BURSTS: usize = 4;

/// The run itself, or one of its repeats.
pub(super) struct Measurement<'a> {
    scenario: &'a Scenario,
    pub(super) metrics: &'a Values,
    baselines: &'a [Baseline],
    windows: Vec<Window<'a>>,
}

/// The requests of a phase that a baseline keeps.
struct Window<'a> {
    phase: &'a Timings,
    due: Vec<Option<Point>>,
    woke: Vec<Option<Point>>,
    baselines: Vec<&'a [Option<u32>]>,
}

impl<'a> Measurement<'a> {
    pub(super) fn new(
        scenario: &'a Scenario,
        metrics: &'a Values,
        phases: &'a [Timings],
        baselines: &'a [Baseline],
    ) -> Self {
        let window = |phase: &'a Timings| {
            let kept = baselines.iter().map(|baseline| baseline.latency_us.get(&phase.plan.name).map(Vec::as_slice));
            let baselines = kept.collect::<Option<_>>()?;
            let [due, woke] = [Clock::Due, Clock::Woke].map(|clock| phase.kept_series(clock));
            Some(Window { phase, due, woke, baselines })
        };
        Self { scenario, metrics, baselines, windows: phases.iter().filter_map(window).collect() }
    }

    /// How a metric differs from the baselines', if all have it.
    pub(super) fn change(&self, metric: &str) -> Option<Change> {
        self.change_of(metric, *self.metrics.get(metric)?, Clock::Due)
    }

    /// Holds a `change` against its budget. `on_time` is the metric's value without the generator's lateness.
    pub(super) fn outcome(&self, budget: &Budget, change: &Change, on_time: Option<f64>) -> Option<Outcome> {
        let limit = budget.regression_limit()?;
        let outcome = change.outcome(budget, limit);
        if outcome != Outcome::Regressed {
            return Some(outcome);
        }
        let on_time = self.change_of(&budget.metric, on_time.unwrap_or(change.value), Clock::Woke)?;
        Some(if on_time.outcome(budget, limit) == outcome { outcome } else { Outcome::Late })
    }

    /// Where requests became slower than `allowed_ms`, if the metric is a percentile of a whole phase.
    pub(super) fn causes(&self, metric: &str, allowed_ms: f64) -> Vec<Cause> {
        match self.percentile(metric) {
            Some((window, None, _)) => window.causes(allowed_ms),
            _ => vec![],
        }
    }

    /// Whether a percentile rose past `allowed_ms` through single queries all over the window, as opposed to
    /// a stall or a slower host. Such queries may be slow only when they are first asked.
    pub(super) fn has_scattered_slow_queries(&self, metric: &str, allowed_ms: f64) -> bool {
        let Some((window, group, percent)) = self.percentile(metric) else { return false };
        let Pairs { now, baselines, .. } = window.pairs(group, Clock::Woke);
        let is_far_slower = |at: usize| {
            f64::from(now[at]) > allowed_ms * 1e3 && baselines.iter().all(|before| now[at] / FAR_SLOWER >= before[at])
        };
        let starts_burst = |at: &usize| is_far_slower(*at) && (*at == 0 || !is_far_slower(at - 1));
        let bursts = (0..now.len()).filter(starts_burst).count();
        let beyond_percentile = now.len() * (100 - percent) / 100;
        bursts >= MIN_BURSTS.max(beyond_percentile / 2)
    }

    fn change_of(&self, metric: &str, value: f64, clock: Clock) -> Option<Change> {
        let baselines = self.baselines.iter().map(|baseline| baseline.metrics.get(metric).copied());
        let paired = self.percentile(metric).and_then(|(window, group, percent)| {
            let pairs = window.pairs(group, clock);
            let is_enough = pairs.now.len() as u64 >= samples_needed(percent, self.scenario.replay.min_tail_samples);
            is_enough.then(|| pairs.interval(percent, self.scenario.seed))?
        });
        Change::new(value, baselines.collect::<Option<_>>()?, paired)
    }

    /// The requests and the percent behind a metric, if it is a percentile of latency.
    fn percentile(&self, metric: &str) -> Option<(&Window<'a>, Option<Group>, usize)> {
        let Measure::Latency(percent) = Measure::of(metric) else { return None };
        let (phase, rest) = metric.split_once('.')?;
        let window = self.windows.iter().find(|window| window.phase.plan.name == phase)?;
        let group = match rest.rsplit_once('.') {
            Some((name, _)) => Some(Group::all(window.phase.plan.kind).find(|group| group.to_string() == name)?),
            None => None,
        };
        Some((window, group, percent))
    }
}

impl Window<'_> {
    /// The requests of a group, or of the whole phase, that every run has sent.
    fn pairs(&self, group: Option<Group>, clock: Clock) -> Pairs {
        let points = if clock == Clock::Due { &self.due } else { &self.woke };
        let wanted = points.iter().enumerate().filter_map(|(at, point)| {
            let point = point.filter(|point| point.tags.is_in(group))?;
            self.baselines.iter().all(|baseline| baseline[at].is_some()).then_some((at, point.micros))
        });
        let (positions, now): (Vec<_>, _) = wanted.unzip();
        let baselines = self.baselines.iter().map(|kept| positions.iter().filter_map(|&at| kept[at]).collect());
        Pairs { baselines: baselines.collect(), positions, window: points.len(), now }
    }

    /// A percentile passes `allowed_ms` when too many requests do, so its causes are where those were added.
    fn causes(&self, allowed_ms: f64) -> Vec<Cause> {
        let added = |group| {
            let Pairs { now, baselines, .. } = self.pairs(group, Clock::Due);
            let slow = |run: &Vec<u32>| run.iter().filter(|micros| f64::from(**micros) > allowed_ms * 1e3).count();
            slow(&now) as f64 - baselines.iter().map(slow).sum::<usize>() as f64 / baselines.len() as f64
        };
        let all = added(None);
        let causes = Group::all(self.phase.plan.kind)
            .map(|group| Cause { group: group.label(), share: (added(Some(group)) / all).min(1.0) });
        let mut causes = Vec::from_iter(causes.filter(|cause| all > 0.0 && cause.share >= CAUSE_SHARE));
        causes.sort_by(|a, b| b.share.total_cmp(&a.share));
        causes
    }
}
