//! Holds metrics against the scenario's budgets.

use schemars::JsonSchema;
use searchbench_shared::artifacts::Band;
use searchbench_shared::document::{Problem, suggest};
use searchbench_shared::scenario::{Budget, Comparison, Plan, Scenario};
use serde::Serialize;

use crate::metrics::{Clock, Metrics, Timings};
use crate::record::Record;
use crate::verify::Verified;

/// One budget, judged.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct BudgetRow {
    pub(crate) name: String,
    pub(crate) metric: String,
    /// Null if the metric was not measured.
    pub(crate) value: Option<f64>,
    pub(crate) threshold: f64,
    pub(crate) comparison: Comparison,
    /// Whether the value is within the threshold, on enough samples of a whole phase. The verdict says more.
    pub(crate) pass: bool,
    /// The requests behind the value. Null for a metric that does not come from requests.
    pub(crate) samples: Option<u64>,
    /// Why it does not pass.
    #[serde(skip)]
    pub(super) shortfall: Option<String>,
}

impl BudgetRow {
    pub(super) fn new(name: &str, budget: &Budget, metrics: &Metrics, phases: &[Timings]) -> Self {
        let Budget { metric: metric_name, max, min } = budget;
        let metric = metrics.0.get(metric_name);
        let (value, samples) = (metric.and_then(|metric| metric.value), metric.and_then(|metric| metric.samples));
        let needs = metric.map_or(0, |metric| metric.needs);
        let shortfall = match (value, samples) {
            (_, Some(samples)) if samples < needs => {
                Some(format!("{metric_name} has {samples} samples and needs {needs}"))
            }
            (None, _) => Some(format!("{metric_name} was not measured")),
            (Some(value), _) if value > *max => Some(format!("{metric_name} is {}, above {max}", value as f32)),
            (Some(value), _) if min.is_some_and(|min| value < min) => {
                min.map(|min| format!("{metric_name} is {}, below {min}", value as f32))
            }
            _ if phase_of(metric_name, phases).is_some_and(|phase| phase.unrecorded() > 0) => {
                Some(format!("{metric_name} covers only a part of its phase"))
            }
            _ => None,
        };
        Self {
            name: name.into(),
            metric: metric_name.clone(),
            value,
            threshold: min.unwrap_or(*max),
            comparison: budget.comparison(),
            pass: shortfall.is_none(),
            samples,
            shortfall,
        }
    }
}

/// Refuses, before any work, a budget that this run could never meet.
pub(crate) fn check_budgets(record: &Record, has_sizes: bool, has_rewrite: bool) -> Result<(), Problem> {
    let (sizes, rewrite) = (has_sizes.then(Default::default), has_rewrite.then(Default::default));
    let mut metrics =
        Metrics::of_database(&record.scenario, Some(&Default::default()), sizes.as_ref(), rewrite.as_ref());
    let phases = record.timings();
    phases.iter().for_each(|phase| phase.measure(Clock::Due, &mut metrics));
    metrics.0.extend(Verified::unanswered(record).metrics.0);
    let scenario = &record.scenario;
    for (name, Budget { metric: wanted, max, min }) in &scenario.budgets {
        if max.is_finite() == min.is_some() {
            return Err(Problem::new(format!("budgets.{name}"), "give either `min` or `max`"));
        }
        let (group, plan) = (group_of(wanted), phase_of(wanted, &phases).map(|phase| &phase.plan));
        let is_left_out = record.scenario.phases.contains_key(group) || matches!(group, "sizes" | "rewrite");
        let message = match (metrics.0.get(wanted), plan) {
            (Some(metric), Some(plan)) if planned_samples(scenario, plan, wanted) < metric.needs => format!(
                "`{wanted}` needs {} samples, and the phase takes {}; lengthen it, or use a lower percentile",
                metric.needs,
                planned_samples(scenario, plan, wanted)
            ),
            (Some(_), Some(plan))
                if plan.max_error_share > 0.0 && wanted.ends_with("_ms") && *max >= scenario.replay.timeout_s * 1e3 =>
            {
                "a request that timed out would meet this budget; lower its max, or raise replay.timeout_s".into()
            }
            (Some(_), _) => continue,
            (None, None) if is_left_out && !metrics.0.keys().any(|known| known.starts_with(&format!("{group}."))) => {
                format!("`{group}` is not supported by this target or is switched off; set budgets.\"{name}\" = false")
            }
            (None, _) => format!(
                "this run has no metric `{wanted}`; {} To go without, set budgets.\"{name}\" = false",
                suggest(wanted, metrics.0.keys())
            ),
        };
        return Err(Problem::new(format!("budgets.{name}.metric"), message));
    }
    Ok(())
}

fn group_of(metric: &str) -> &str {
    metric.split_once('.').map_or(metric, |(group, _)| group)
}

fn phase_of<'a>(metric: &str, phases: &'a [Timings]) -> Option<&'a Timings> {
    phases.iter().find(|phase| phase.plan.name == group_of(metric))
}

/// The requests that a metric of `plan` can expect to rest on.
fn planned_samples(scenario: &Scenario, plan: &Plan, metric: &str) -> u64 {
    let queries = &scenario.queries;
    let classes =
        scenario.class_shares(plan.kind).into_iter().map(|(class, share)| (format!(".class.{class}."), share));
    // A phrase has no band.
    let bands = Band::ALL.iter().zip(queries.bands.shares());
    let bands = bands.map(|(band, share)| (format!(".band.{band}."), share * (1.0 - queries.classes.phrase)));
    let mut parts = classes.chain(bands).chain([("_difference_ms".into(), 0.5)]);
    let share = parts.find(|(part, _)| metric.contains(part)).map_or(1.0, |(_, share)| share);
    (f64::from(plan.measured) * share).round() as u64
}
