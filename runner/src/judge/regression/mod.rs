//! Holds a run against its baselines.

mod bootstrap;
mod change;
#[cfg(test)]
mod tests;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use searchbench_shared::scenario::{Budget, Measure};
use serde::{Deserialize, Serialize};

use self::bootstrap::Pairs;
pub(crate) use self::change::{Change, Outcome, median};
use super::baseline::kept_requests;
use super::{Baseline, Results};
use crate::metrics::{Clock, Group, Point, Timings, samples_needed};

/// A class or band is a cause if it holds this share of the requests that became slow.
const CAUSE_SHARE: f64 = 0.25;

/// A run against its baselines.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Compared {
    /// When each baseline's run started.
    pub(crate) started_at: Vec<String>,
    /// What else differs, or limits the comparison, in sentences.
    pub(crate) remarks: Vec<String>,
    /// By metric: those of the budgets, of quality, and the percentiles with enough samples.
    pub(crate) changes: IndexMap<String, Change>,
}

/// A budget's metric against the baselines.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Regression {
    /// The share by which it may be worse.
    pub(crate) limit: f64,
    pub(crate) outcome: Outcome,
    /// Where a percentile of a phase rose beyond the limit, the largest first.
    pub(crate) causes: Vec<Cause>,
}

/// A class or band behind a slower percentile.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Cause {
    /// Such as `class phrase` or `band rare`.
    pub(crate) group: String,
    /// Its share of the added requests that are slower than the limit allows the percentile to be.
    pub(crate) share: f64,
}

pub(super) struct Comparer<'a> {
    results: &'a Results,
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

impl<'a> Comparer<'a> {
    pub(super) fn new(results: &'a Results, phases: &'a [Timings], baselines: &'a [Baseline]) -> Self {
        let window = |phase: &'a Timings| {
            let kept = baselines.iter().map(|baseline| baseline.latency_us.get(&phase.plan.name).map(Vec::as_slice));
            let baselines = kept.collect::<Option<_>>()?;
            let [due, woke] = [Clock::Due, Clock::Woke].map(|clock| {
                let series = phase.series(clock);
                kept_requests(phase.plan.measured).map(|at| series[at]).collect()
            });
            Some(Window { phase, due, woke, baselines })
        };
        Self { results, baselines, windows: phases.iter().filter_map(window).collect() }
    }

    /// The comparison, and for each budget row its regression.
    pub(super) fn compare(&self) -> (Compared, Vec<Option<Regression>>) {
        let budgets = &self.results.scenario.budgets;
        let changes = self.results.metrics.keys().filter_map(|metric| {
            let (is_budgeted, measure) = (budgets.values().any(|budget| budget.metric == *metric), Measure::of(metric));
            let change = self.change(metric, Clock::Due)?;
            (is_budgeted || change.paired || measure == Measure::Quality).then(|| (metric.clone(), change))
        });
        let changes: IndexMap<_, _> = changes.collect();
        let regression = |budget: &Budget| self.regression(budget, changes.get(&budget.metric)?);
        let regressions = self.results.budgets.iter().map(|row| regression(budgets.get(&row.name)?)).collect();
        let started_at = self.baselines.iter().map(|baseline| baseline.started_at.clone()).collect();
        (Compared { started_at, remarks: self.remarks(&changes), changes }, regressions)
    }

    fn change(&self, metric: &str, clock: Clock) -> Option<Change> {
        let baselines = self.baselines.iter().map(|baseline| baseline.metrics.get(metric).copied());
        let scenario = &self.results.scenario;
        let paired = self.percentile(metric).and_then(|(window, group, percent)| {
            let pairs = window.pairs(group, clock);
            let is_enough = pairs.now.len() as u64 >= samples_needed(percent, scenario.replay.min_tail_samples);
            is_enough.then(|| pairs.interval(percent, scenario.seed))?
        });
        Change::new(*self.results.metrics.get(metric)?, baselines.collect::<Option<_>>()?, paired)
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

    fn regression(&self, budget: &Budget, change: &Change) -> Option<Regression> {
        let limit = budget.regression_limit()?;
        let mut outcome = change.outcome(budget, limit);
        if outcome == Outcome::Regressed && self.change(&budget.metric, Clock::Woke)?.outcome(budget, limit) != outcome
        {
            outcome = Outcome::Late;
        }
        let causes = match self.percentile(&budget.metric) {
            Some((window, None, _)) if outcome != Outcome::Within => window.causes(change.baseline * (1.0 + limit)),
            _ => vec![],
        };
        Some(Regression { limit, outcome, causes })
    }

    fn remarks(&self, changes: &IndexMap<String, Change>) -> Vec<String> {
        let mut remarks: IndexSet<_> =
            self.baselines.iter().flat_map(|baseline| baseline.remarks(self.results)).collect();
        let gates = self.results.scenario.budgets.values().filter(|budget| !budget.is_advisory());
        let limits = Vec::from_iter(gates.filter_map(|budget| Some((&budget.metric, budget.regression_limit()?))));
        if limits.is_empty() {
            remarks.insert("No budget has a regression limit, so no change can fail this run.".into());
        }
        for (metric, limit) in limits {
            let spread = changes.get(metric).map(|change| change.spread);
            if let Some([lowest, highest]) = spread.filter(|[lowest, highest]| *highest > lowest * (1.0 + limit)) {
                remarks.insert(format!(
                    "The baselines' {metric} ranges from {} to {}, which is more than its regression limit. Only a \
                     change beyond the worst of them can fail.",
                    lowest as f32, highest as f32
                ));
            }
        }
        remarks.into_iter().collect()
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
