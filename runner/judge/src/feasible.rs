//! Whether a run can prove its budgets at all.

use anyhow::Result;
use searchbench_history::{Activity, Record};
use searchbench_shared::artifacts::{Band, Operation};
use searchbench_shared::document::{Document, Problem, suggest};
use searchbench_shared::scenario::Plan;

use crate::budgets::phase_of;
use crate::evidence::Evidence;
use crate::metrics::{Clock, Metrics, Timings, group_of, samples_by_groups};

/// The name of every metric that this run would have, each without a value.
fn possible_metrics(record: &Record, evidence: &mut Evidence, has_sizes: bool, has_rewrite: bool) -> Result<Metrics> {
    let sizes = has_sizes.then(Default::default);
    let rewrite = has_rewrite.then(Default::default);
    let with_statistics =
        evidence.phases.iter().filter(|phase| phase.plan.kind.is_timed() && record.target.has_database);
    evidence.postgres =
        with_statistics.map(|phase| Activity { phase: phase.plan.name.clone(), ..Activity::default() }).collect();
    let mut metrics = Metrics::of_database(record, Some(&Default::default()), sizes.as_ref(), rewrite.as_ref());
    metrics.0.extend(evidence.metrics(record, Clock::Due)?.0);
    Ok(metrics)
}

/// Refuses, before any work, a budget of the scenario in `document` that this run could never meet.
pub fn check_budgets(record: &Record, document: &Document, has_sizes: bool, has_rewrite: bool) -> Result<()> {
    // A load is made for a replay, whose budgets it must allow.
    let mut evidence = Evidence { phases: Timings::of_phases(record), ..Evidence::before_any_row(record)? };
    let metrics = possible_metrics(record, &mut evidence, has_sizes, has_rewrite)?;
    let phases = evidence.phases;
    let scenario = &record.scenario;
    for (name, budget) in &scenario.budgets {
        let wanted = &budget.metric;
        let admits_timeout =
            budget.max.and(budget.worst_allowed()).is_some_and(|max| max >= scenario.replay.timeout_s * 1e3);
        let group = group_of(wanted);
        let plan = phase_of(wanted, &phases).map(|phase| &phase.plan);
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
        return Err(document.blame(Problem::new(format!("budgets.{name}.metric"), message)).into());
    }
    Ok(())
}

/// The requests that a metric of `plan` can expect to rest on.
fn planned_samples(record: &Record, plan: &Plan, metric: &str) -> u64 {
    let scenario = &record.scenario;
    if let Some(samples) = samples_by_groups(scenario, plan, metric) {
        return samples;
    }
    let queries = &record.scenario.queries;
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
    let metric = metric.replace(".rights_", ".change_rights.");
    let operation = Operation::ALL.iter().find(|operation| metric.contains(&format!(".{operation}.")));
    let is_sent =
        |operation| record.phases.iter().any(|phase| phase.name == plan.name && phase.operations.contains(operation));
    let share = operation.map_or(1.0, |operation| {
        record.scenario.phases[&plan.name].share_of(*operation) * f64::from(is_sent(operation))
    });
    if metric.contains(".sixth.") || metric.ends_with("_drift") { share / 6.0 } else { share }
}
