//! Whether a run can prove its budgets at all.

use searchbench_shared::artifacts::Band;
use searchbench_shared::document::{Problem, suggest};
use searchbench_shared::scenario::{Plan, Scenario};

use super::budgets::{group_of, phase_of};
use crate::metrics::postgres::Activity;
use crate::metrics::{Clock, Metrics};
use crate::record::Record;
use crate::verify::Verified;

/// Refuses, before any work, a budget that this run could never meet.
pub(crate) fn check_budgets(record: &Record, has_sizes: bool, has_rewrite: bool) -> Result<(), Problem> {
    let (sizes, rewrite) = (has_sizes.then(Default::default), has_rewrite.then(Default::default));
    let mut metrics =
        Metrics::of_database(&record.scenario, Some(&Default::default()), sizes.as_ref(), rewrite.as_ref());
    let phases = record.timings();
    phases.iter().for_each(|phase| phase.measure(Clock::Due, &mut metrics));
    for phase in phases.iter().filter(|phase| phase.plan.kind.is_timed() && record.target.has_database) {
        Activity { phase: phase.plan.name.clone(), ..Activity::default() }.measure(&mut metrics);
    }
    metrics.0.extend(Verified::unanswered(record).metrics.0);
    let scenario = &record.scenario;
    for (name, budget) in &scenario.budgets {
        let wanted = &budget.metric;
        let admits_timeout =
            budget.max.and(budget.worst_allowed()).is_some_and(|max| max >= scenario.replay.timeout_s * 1e3);
        let (group, plan) = (group_of(wanted), phase_of(wanted, &phases).map(|phase| &phase.plan));
        let is_left_out = record.scenario.phases.contains_key(group) || matches!(group, "sizes" | "rewrite");
        let message = match (metrics.0.get(wanted), plan) {
            (Some(metric), Some(plan)) if planned_samples(scenario, plan, wanted) < metric.needs => format!(
                "`{wanted}` needs {} samples, and the phase takes {}; lengthen it, or use a lower percentile",
                metric.needs,
                planned_samples(scenario, plan, wanted)
            ),
            (Some(_), Some(plan)) if plan.max_error_share > 0.0 && wanted.ends_with("_ms") && admits_timeout => {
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
