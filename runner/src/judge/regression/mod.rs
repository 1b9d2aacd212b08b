//! Holds a run against its baselines.

mod bootstrap;
mod change;
mod measurement;
mod settle;
#[cfg(test)]
mod tests;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use searchbench_shared::scenario::{Budget, Measure};
use serde::{Deserialize, Serialize};

pub(crate) use self::change::{Change, Outcome, median};
use self::measurement::{Cause, Measurement};
use super::budgets::{WOKE_LATE, group_of};
use super::{Baseline, BudgetRow, Results};
use crate::metrics::Timings;
use crate::report::words::{percent, signed_percent};

/// A repeat whose median latency is below this share of every other's was answered from a cache.
const CACHED_SHARE: f64 = 2.0 / 3.0;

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
    /// The further measurements of a comparison that was unclear at first. `outcome` is that of the majority.
    #[serde(default)]
    repeats: Vec<Repeat>,
}

/// A budget's metric in a repeat.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Repeat {
    value: f64,
    outcome: Outcome,
    /// Whether it was so much faster, as a whole or in single queries, that a cache may have answered.
    /// That settles nothing.
    cached: bool,
}

/// The comparison, and for each budget row its regression. `repeats` has the timings of each repeat.
pub(super) fn compare(
    results: &Results,
    phases: &[Timings],
    repeats: &[Vec<Timings>],
    baselines: &[Baseline],
) -> (Compared, Vec<Option<Regression>>) {
    let measurement = |metrics, phases| Measurement::new(&results.scenario, metrics, phases, baselines);
    let first = measurement(&results.metrics, phases);
    let repeats = results.repeats.iter().zip(repeats).map(|(metrics, phases)| measurement(metrics, phases)).collect();
    let comparer = Comparer { results, baselines, first, repeats };

    let changes = comparer.changes();
    let regressions = results.budgets.iter().map(|row| comparer.regression(row, changes.get(&row.metric)?)).collect();
    let started_at = baselines.iter().map(|baseline| baseline.started_at.clone()).collect();
    (Compared { started_at, remarks: comparer.remarks(&changes), changes }, regressions)
}

struct Comparer<'a> {
    results: &'a Results,
    baselines: &'a [Baseline],
    first: Measurement<'a>,
    repeats: Vec<Measurement<'a>>,
}

impl Comparer<'_> {
    fn changes(&self) -> IndexMap<String, Change> {
        let shown = self.results.metrics.keys().filter_map(|metric| {
            let is_budgeted = self.results.scenario.budgets.values().any(|budget| budget.metric == *metric);
            let change = self.first.change(metric)?;
            (is_budgeted || change.paired || Measure::of(metric) == Measure::Quality).then(|| (metric.clone(), change))
        });
        shown.collect()
    }

    fn regression(&self, row: &BudgetRow, change: &Change) -> Option<Regression> {
        let budget = self.results.scenario.budgets.get(&row.name)?;
        let limit = budget.regression_limit()?;
        let outcome = self.first.outcome(budget, change, row.on_time_value)?;
        let mut regression = Regression { limit, outcome, causes: vec![], repeats: vec![] };
        let allowed_ms = change.baseline * (1.0 + limit);
        for repeat in &self.repeats {
            if regression.outcome == Outcome::Unclear {
                regression.repeats.extend(self.repeat(budget, repeat, allowed_ms));
                regression.outcome = settle::majority(&regression.outcomes());
            }
        }
        if regression.outcome != Outcome::Within {
            regression.causes = self.first.causes(&budget.metric, allowed_ms);
        }
        Some(regression)
    }

    /// What a repeat says about a budget, if it measured that budget's phase.
    fn repeat(&self, budget: &Budget, repeat: &Measurement, allowed_ms: f64) -> Option<Repeat> {
        let change = repeat.change(&budget.metric)?;
        let has_slow_queries = |run: &Measurement| run.has_scattered_slow_queries(&budget.metric, allowed_ms);
        let were_slow_once = has_slow_queries(&self.first) && !has_slow_queries(repeat);
        let cached = were_slow_once || self.was_cached(group_of(&budget.metric), repeat);
        let outcome = match repeat.outcome(budget, &change, None)? {
            Outcome::Within if cached => Outcome::Unclear,
            outcome => outcome,
        };
        Some(Repeat { value: change.value, outcome, cached })
    }

    /// A repeat asks the same queries again, so a server may have kept their answers.
    fn was_cached(&self, phase: &str, repeat: &Measurement) -> bool {
        let metric = format!("{phase}.p50_ms");
        let others = self.baselines.iter().map(|baseline| &baseline.metrics).chain([self.first.metrics]);
        let fastest = others.filter_map(|metrics| metrics.get(&metric).copied()).reduce(f64::min);
        repeat.metrics.get(&metric).zip(fastest).is_some_and(|(median, fastest)| *median < fastest * CACHED_SHARE)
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

impl Regression {
    /// Whether `most` measurements in all could settle an unclear comparison.
    pub(super) fn is_worth_repeating(&self, most: usize) -> bool {
        settle::is_worth_repeating(&self.outcomes(), most)
    }

    /// The outcome of each measurement, of a comparison that was unclear at first.
    fn outcomes(&self) -> Vec<Outcome> {
        [Outcome::Unclear].into_iter().chain(self.repeats.iter().map(|repeat| repeat.outcome)).collect()
    }

    /// What there is to say about `metric` and its `change`. One that was within the limit at once needs no word.
    pub(super) fn sentence(&self, metric: &str, change: &Change) -> Option<String> {
        let (lead, doubt) = match self.outcome {
            Outcome::Within if self.repeats.is_empty() => return None,
            Outcome::Within => ("went", ", but not in most of its measurements"),
            Outcome::Unclear => ("went", ", and it is unclear whether that is chance"),
            Outcome::Late => ("regressed", WOKE_LATE),
            Outcome::Regressed => ("regressed", ""),
        };
        let mut text = format!("{metric} {lead} from {} to {}", change.baseline as f32, change.value as f32);
        text.extend(change.share.map(|share| format!(", {}", signed_percent(share))));
        if let (true, [Some(low), Some(high)]) = (change.paired, change.interval) {
            text += &format!(" (95% interval {} to {})", signed_percent(low), signed_percent(high));
        }
        text += &format!(", beyond the limit of {}{doubt}", percent(self.limit));
        if !self.repeats.is_empty() {
            text += &format!("; measured again: {}", Vec::from_iter(self.repeats.iter().map(Repeat::text)).join(", "));
        }
        if !self.causes.is_empty() {
            let causes = self.causes.iter().map(|cause| format!("{} in {}", percent(cause.share), cause.group));
            text += &format!("; of the requests that became slow, {}", Vec::from_iter(causes).join(", "));
        }
        Some(text)
    }
}

impl Repeat {
    fn text(&self) -> String {
        format!("{}{}", self.value as f32, if self.cached { " (as fast as from a cache)" } else { "" })
    }
}
