//! Holds metrics against the scenario's budgets.

use schemars::JsonSchema;
use searchbench_shared::scenario::{Budget, Comparison, FailOn};
use searchbench_shared::text::percent;
use serde::{Deserialize, Serialize};

use crate::metrics::{Metrics, Timings, group_of};
use crate::regression::change::{Change, Outcome, ROUNDING};
use crate::regression::outcome::Regression;
use crate::verdict::{Ground, Verdict, WOKE_LATE};

/// A value against its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It is within the threshold, or the row has none.
    Met,
    /// It is beyond the threshold, and within the tolerance.
    Tolerated,
    /// It is beyond both, but would not be without the generator's own lateness.
    Late,
    /// It is beyond both.
    Missed,
    /// There is no value, or it rests on too few samples or on a part of its phase.
    Unmeasured,
}

/// One budget, judged.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BudgetRow {
    /// Its name in the scenario.
    pub name: String,
    /// The metric that it limits.
    pub metric: String,
    /// Null if the metric was not measured.
    pub value: Option<f64>,
    /// The value as it would be if the generator had never been late. Null unless the row has a regression limit.
    #[serde(default)]
    pub(crate) on_time_value: Option<f64>,
    /// Null for a row that limits only a regression.
    pub threshold: Option<f64>,
    /// Whether the threshold is a maximum or a minimum.
    pub comparison: Comparison,
    /// The share of the threshold by which it may be missed.
    pub tolerance: f64,
    /// Whether the row is only shown, and never fails a run.
    pub advisory: bool,
    fail_on: FailOn,
    /// Whether the row holds: its threshold and its regression limit, as `fail_on` joins them.
    pub pass: bool,
    /// The requests behind the value. Null for a metric that does not come from requests.
    pub samples: Option<u64>,
    /// The value against the threshold.
    pub standing: Standing,
    /// Why the standing is not `met`.
    shortfall: Option<String>,
    /// Null without a baseline or a regression limit.
    pub regression: Option<Regression>,
}

impl BudgetRow {
    /// `on_time` has the metrics as they would be if the generator had never been late.
    pub(crate) fn new(
        (name, budget): (&String, &Budget),
        metrics: &Metrics,
        on_time: &Metrics,
        phases: &[Timings],
    ) -> Self {
        let (mut standing, shortfall) = stand(budget, metrics, phases);
        if standing == Standing::Missed && stand(budget, on_time, phases).0.holds() {
            standing = Standing::Late;
        }
        let metric = metrics.0.get(&budget.metric);
        Self {
            name: name.clone(),
            metric: budget.metric.clone(),
            value: metric.and_then(|metric| metric.value),
            on_time_value: budget.regression_limit().and_then(|_| on_time.0.get(&budget.metric)?.value),
            threshold: budget.threshold(),
            comparison: budget.comparison(),
            tolerance: budget.tolerance,
            advisory: budget.is_advisory(),
            fail_on: budget.fail_on,
            pass: standing.holds(),
            samples: metric.and_then(|metric| metric.samples),
            standing,
            shortfall,
            regression: None,
        }
    }

    pub(crate) fn set_regression(&mut self, regression: Option<Regression>) {
        self.regression = regression;
        self.pass = self.grounds() == [None, None];
    }

    /// What stands against the threshold and against the regression limit, as far as it counts.
    fn grounds(&self) -> [Option<Ground>; 2] {
        let threshold = match self.standing {
            Standing::Met | Standing::Tolerated => None,
            Standing::Late => Some(Ground::Lateness),
            Standing::Missed => Some(Ground::Budget),
            Standing::Unmeasured => return [Some(Ground::Budget), None],
        };
        let regression = match self.regression.as_ref().map(|regression| regression.outcome) {
            None => return [threshold, None],
            Some(Outcome::Within) => None,
            Some(Outcome::Unclear) => Some(Ground::Unclear),
            Some(Outcome::Late) => Some(Ground::Lateness),
            Some(Outcome::Regressed) => Some(Ground::Regression),
        };
        match (self.fail_on, threshold, regression) {
            (FailOn::Both, None, _) | (FailOn::Both, _, None) => [None, None],
            // A missed threshold fails only beside a certain regression.
            (FailOn::Both, _, Some(Ground::Unclear)) => [regression, regression],
            _ => [threshold, regression],
        }
    }

    /// Whether the row is certain to fail the run. A metric without a value may still get one.
    pub(crate) fn fails(&self) -> bool {
        let first = self.grounds().into_iter().flatten().min();
        self.standing != Standing::Unmeasured && first.is_some_and(|ground| ground.verdict() == Verdict::Fail)
    }

    /// Whether the row waits for a comparison that `most` measurements in all could settle.
    pub(crate) fn is_worth_repeating(&self, most: usize) -> bool {
        let is_unclear = self.grounds().contains(&Some(Ground::Unclear));
        is_unclear && self.regression.as_ref().is_some_and(|regression| regression.is_worth_repeating(most))
    }

    /// Why the row does not pass. `change` is that of its metric.
    pub(crate) fn reasons(&self, change: Option<&Change>) -> Vec<(Ground, String)> {
        let reasons = self.grounds().into_iter().zip(self.sentences(change));
        reasons.filter_map(|(ground, text)| Some((ground?, format!("{}: {}", self.name, text?)))).collect()
    }

    /// What there is to say on the threshold and on the regression limit, whether it counts or not.
    pub fn sentences(&self, change: Option<&Change>) -> [Option<String>; 2] {
        let shortfall =
            self.shortfall.clone().map(|text| text + if self.standing == Standing::Late { WOKE_LATE } else { "" });
        let regression = self.regression.as_ref().zip(change);
        let regression = regression.and_then(|(regression, change)| regression.sentence(&self.metric, change));
        [shortfall, regression]
    }
}

impl Standing {
    fn holds(self) -> bool {
        matches!(self, Self::Met | Self::Tolerated)
    }
}

fn stand(budget: &Budget, metrics: &Metrics, phases: &[Timings]) -> (Standing, Option<String>) {
    let name = &budget.metric;
    let comparison = budget.comparison();
    let unmeasured = |cause: String| (Standing::Unmeasured, Some(format!("{name} {cause}")));
    let metric = metrics.0.get(name);
    if let Some((samples, needs)) = metric.and_then(|metric| Some((metric.samples?, metric.needs)))
        && samples < needs
    {
        return unmeasured(format!("has {samples} samples and needs {needs}"));
    }
    let Some(value) = metric.and_then(|metric| metric.value) else { return unmeasured("was not measured".into()) };
    if phase_of(name, phases).is_some_and(|phase| phase.unrecorded() > 0) {
        return unmeasured("covers only a part of its phase".into());
    }
    let Some((threshold, worst)) = budget.threshold().zip(budget.worst_allowed()) else { return (Standing::Met, None) };
    if comparison.worsening(value - threshold) <= 0.0 {
        return (Standing::Met, None);
    }
    let side = if comparison == Comparison::AtMost { "above" } else { "below" };
    let text = format!("{name} is {}, {side} {threshold}", value as f32);
    let tolerance = percent(budget.tolerance);
    if budget.tolerance == 0.0 {
        (Standing::Missed, Some(text))
    } else if comparison.worsening(value - worst) <= worst.abs() * ROUNDING {
        (Standing::Tolerated, Some(format!("{text} but within its tolerance of {tolerance}")))
    } else {
        (Standing::Missed, Some(format!("{text} and its tolerance of {tolerance}")))
    }
}

pub(crate) fn phase_of<'a>(metric: &str, phases: &'a [Timings]) -> Option<&'a Timings> {
    phases.iter().find(|phase| phase.plan.name == group_of(metric))
}
