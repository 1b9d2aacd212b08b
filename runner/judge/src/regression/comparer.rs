//! Compares each metric of a run with the baselines, and holds the change against its limit.

use indexmap::{IndexMap, IndexSet};
use searchbench_shared::scenario::{Budget, Measure};

use super::change::{Change, Outcome};
use super::measurement::Measurement;
use super::outcome::{Compared, Regression, Repeat};
use super::settle;
use crate::baseline::Baseline;
use crate::budgets::BudgetRow;
use crate::metrics::{Timings, group_of};
use crate::results::Results;

/// A repeat whose median latency is below this share of every other's was answered from a cache.
const CACHED_SHARE: f64 = 2.0 / 3.0;

/// The comparison, and for each budget row its regression. `repeats` has the timings of each repeat.
pub(crate) fn compare(
    results: &Results,
    phases: &[Timings],
    repeats: &[&[Timings]],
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
