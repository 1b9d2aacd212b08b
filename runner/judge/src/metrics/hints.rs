//! Likely causes of slowness, in plain words.

use searchbench_history::{Activity, TextIndex};
use searchbench_shared::scenario::{PhaseKind, Plan};

use super::postgres::{MOSTLY, vector_index_share};
use super::timings::{SLOW_REQUEST, Timings};

/// On fewer rows, the planner may be right to pass an index by.
const MIN_ROWS: i64 = 10_000;
/// In a shorter phase, PostgreSQL may not have handed in any of its counts.
const MIN_SECONDS: f64 = 2.0;
/// Half a MiB, an eighth of the default `gin_pending_list_limit`.
const LONG_PENDING_LIST: i64 = 64;
/// So many pages take a disk about a second, if they lie apart.
const MANY_READS: i64 = 1000;

/// The hints for one phase. Each says what was seen, what it likely means and what to try.
pub(crate) fn of(activity: &Activity, phase: &Timings) -> Vec<String> {
    let of_plans = if phase.plan.kind.is_timed() { of_query_plans(activity, &phase.plan) } else { vec![] };
    reads_from_disk(activity, phase).into_iter().chain(of_plans).collect()
}

fn reads_from_disk(activity: &Activity, phase: &Timings) -> Option<String> {
    let requests = phase.failed_or_slow();
    (requests > 0 && activity.buffer_reads >= MANY_READS).then(|| {
        format!(
            "In the phase {}, {requests} of the requests failed or took over {SLOW_REQUEST:?}, while PostgreSQL \
                 read {} pages from disk or from the system's cache, as shared_buffers did not hold them. If a second \
                 replay is faster, the cause is the reads from disk: have the search read fewer rows, or give the \
                 database more memory.",
            activity.phase, activity.buffer_reads
        )
    })
}

fn of_query_plans(activity: &Activity, plan: &Plan) -> Vec<String> {
    let kind = plan.kind;
    if kind == PhaseKind::Semantic {
        return unused_vector_index(activity, plan).into_iter().chain(temporary_files(activity)).collect();
    }
    let wants_messages = kind != PhaseKind::Prefix;
    let serves = |index: &&TextIndex| {
        !index.is_vector && index.on_messages.is_none_or(|on_messages| on_messages == wants_messages)
    };
    let indexes = Vec::from_iter(activity.text_indexes.iter().filter(serves));
    let unused = unused(activity, &indexes).filter(|_| kind != PhaseKind::Probe);
    let pending = indexes.iter().filter_map(|index| pending_list(activity, index));
    unused.into_iter().chain(pending).chain(temporary_files(activity)).collect()
}

fn unused(activity: &Activity, indexes: &[&TextIndex]) -> Option<String> {
    let TextIndex { name, table, .. } = indexes.iter().find(|index| index.table_rows >= MIN_ROWS)?;
    let scans = activity.tables.iter().find(|scans| scans.name == *table)?;
    (activity.seconds >= MIN_SECONDS && indexes.iter().all(|index| index.scans == 0)).then(|| {
        format!(
            "In the phase {}, the text index {name} was never used, while the table {table} had {} sequential \
                 scans and {} through other indexes. Row-level security does this, and so does a condition that \
                 differs from the indexed expression. Run EXPLAIN on the search as the server's role.",
            activity.phase, scans.sequential_scans, scans.index_scans
        )
    })
}

fn unused_vector_index(activity: &Activity, plan: &Plan) -> Option<String> {
    vector_index_share(activity, plan).filter(|share| *share < MOSTLY)?;
    Some(format!(
        "In the phase {}, the planner did not use a vector index for most searches, so its recall and latency \
             are those of an exact scan. It does that where few rows pass the filter, or where no index fits the order.",
        activity.phase
    ))
}

fn pending_list(activity: &Activity, index: &TextIndex) -> Option<String> {
    let pages = index.pending_pages.filter(|pages| *pages >= LONG_PENDING_LIST)?;
    Some(format!(
        "In the phase {}, the GIN index {} had {pages} pages in its pending list, and every search through it \
             reads them all. Run VACUUM on {}, lower gin_pending_list_limit, or set the index's fastupdate to off.",
        activity.phase, index.name, index.table
    ))
}

fn temporary_files(activity: &Activity) -> Option<String> {
    (activity.temp_files > 0).then(|| {
        format!(
            "In the phase {}, PostgreSQL wrote {} temporary files, so a sort or hash did not fit in memory. \
                 Rank fewer rows, or raise work_mem.",
            activity.phase, activity.temp_files
        )
    })
}
