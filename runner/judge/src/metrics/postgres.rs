//! PostgreSQL's own statistics as metrics.

use searchbench_history::Activity;
use searchbench_shared::scenario::{PhaseKind, Plan};

use super::metric::Metrics;

/// The counts of one second may belong to another phase. From this length on, they cannot tip the balance.
const MIN_VECTOR_SECONDS: f64 = 3.0;
/// A phase in which a smaller share of the searches used a vector index counts as one without.
pub const MOSTLY: f64 = 0.5;

/// What the evidence of a run lacks, in sentences.
pub(crate) fn notes(phases: &[Activity]) -> Vec<String> {
    let incomplete = phases.iter().filter(|activity| !activity.is_complete);
    let incomplete = Vec::from_iter(incomplete.map(|activity| activity.phase.as_str()));
    let counts = (!incomplete.is_empty()).then(|| {
        format!(
            "PostgreSQL's counts are incomplete for {}: the last second of a phase may show in a later one.",
            incomplete.join(", ")
        )
    });
    let statements = phases.iter().any(|activity| activity.lacks_read_all_stats).then(|| {
        "The slowest statements are left out: grant pg_read_all_stats to the role that searchbench connects as.".into()
    });
    counts.into_iter().chain(statements).collect()
}

/// Adds the totals as metrics. Without any scan nothing was counted, so they have no value.
pub(crate) fn measure(activity: &Activity, plan: &Plan, metrics: &mut Metrics) {
    let counted = |count: i64| if activity.tables.is_empty() { f64::NAN } else { count as f64 };
    let pending = activity.text_indexes.iter().filter_map(|index| index.pending_pages).max();
    for (name, value) in [
        ("index_scans", counted(activity.tables.iter().map(|table| table.index_scans).sum())),
        ("text_index_scans", counted(scans_of(activity, false))),
        ("sequential_scans", counted(activity.tables.iter().map(|table| table.sequential_scans).sum())),
        ("buffer_hit_share", counted(activity.buffer_hits) / counted(activity.buffer_hits + activity.buffer_reads)),
        ("temp_files", counted(activity.temp_files)),
        ("temp_bytes", counted(activity.temp_bytes)),
        ("pending_pages", pending.map_or(f64::NAN, |pages| pages as f64)),
    ] {
        metrics.plain(&format!("{}.postgres.{name}", activity.phase), value);
    }
    if plan.kind == PhaseKind::Semantic {
        let share = vector_index_share(activity, plan).unwrap_or(f64::NAN);
        metrics.plain(&format!("{}.postgres.vector_index_share", activity.phase), share);
    }
}

fn scans_of(activity: &Activity, vector_indexes: bool) -> i64 {
    activity.text_indexes.iter().filter(|index| index.is_vector == vector_indexes).map(|index| index.scans).sum()
}

/// About which share of a semantic phase's searches went through a vector index, if there is one.
pub(super) fn vector_index_share(activity: &Activity, plan: &Plan) -> Option<f64> {
    let is_counted = activity.seconds >= MIN_VECTOR_SECONDS && !activity.tables.is_empty();
    let is_known = is_counted && plan.expects_hits && activity.text_indexes.iter().any(|index| index.is_vector);
    is_known.then(|| (scans_of(activity, true) as f64 / f64::from(plan.requests())).clamp(0.0, 1.0))
}
