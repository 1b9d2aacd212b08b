//! Whether a run can prove its budgets at all.

use searchbench_shared::artifacts::{Band, Operation};
use searchbench_shared::document::{Problem, suggest};
use searchbench_shared::scenario::Plan;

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
    for phase in &phases {
        phase.measure(Clock::Due, &mut metrics);
        phase.measure_mix(&record.scenario.phases[&phase.plan.name], Clock::Due, &mut metrics);
    }
    for phase in phases.iter().filter(|phase| phase.plan.kind.is_timed() && record.target.has_database) {
        Activity { phase: phase.plan.name.clone(), ..Activity::default() }.measure(&phase.plan, &mut metrics);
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
            (Some(_), Some(plan)) if share_of_mix(record, plan, wanted) == 0.0 => {
                format!("the target lacks this operation, or it has no weight; set budgets.\"{name}\" = false")
            }
            (Some(metric), Some(plan)) if planned_samples(record, plan, wanted) < metric.needs => format!(
                "`{wanted}` needs {} samples, and the phase takes {}; lengthen it, or use a lower percentile",
                metric.needs,
                planned_samples(record, plan, wanted)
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
fn planned_samples(record: &Record, plan: &Plan, metric: &str) -> u64 {
    let (scenario, queries) = (&record.scenario, &record.scenario.queries);
    let classes =
        scenario.class_shares(plan.kind).into_iter().map(|(class, share)| (format!(".class.{class}."), share));
    // A phrase has no band.
    let bands = Band::ALL.iter().zip(queries.bands.shares());
    let bands = bands.map(|(band, share)| (format!(".band.{band}."), share * (1.0 - queries.classes.phrase)));
    let mut parts = classes.chain(bands).chain([("_difference_ms".into(), 0.5)]);
    let share = parts.find(|(part, _)| metric.contains(part)).map_or(1.0, |(_, share)| share);
    (f64::from(plan.measured) * share * share_of_mix(record, plan, metric)).round() as u64
}

/// The share of a mixed phase's requests that a metric of a stage, a sixth or an operation is about.
fn share_of_mix(record: &Record, plan: &Plan, metric: &str) -> f64 {
    let Some(course) = &plan.course else { return 1.0 };
    if let Some((_, leg)) = course.stages().find(|(name, _)| metric.contains(&format!(".stage.{name}."))) {
        return leg.requests.len() as f64 / f64::from(plan.measured);
    }
    let metric = metric.replace(".searchable_", ".create_and_find.").replace(".health_notice_", ".health.");
    let operation = Operation::ALL.iter().find(|operation| metric.contains(&format!(".{operation}.")));
    let is_sent =
        |operation| record.phases.iter().any(|phase| phase.name == plan.name && phase.operations.contains(operation));
    let share = operation.map_or(1.0, |operation| {
        record.scenario.phases[&plan.name].share_of(*operation) * f64::from(is_sent(operation))
    });
    if metric.contains(".sixth.") || metric.ends_with("_drift") { share / 6.0 } else { share }
}
