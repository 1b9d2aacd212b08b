//! The counts of matches that an answer gives.

use searchbench_history::{Declared, Exchange};

/// What a finding calls a total.
pub(crate) const TOTAL: &str = "the total";

/// The counts of `row` that are meant to be exact, each after its name.
pub(crate) fn counts(row: &Exchange, declared: Declared) -> impl Iterator<Item = (&'static str, i64)> {
    let facets = row.facets.iter().map(|sum| ("the sum of a facet", i64::from(*sum)));
    row.total.map(|total| (TOTAL, total)).into_iter().chain(facets).filter(move |_| declared.has_exact_counts())
}

/// The exact counts of `row` that are above its hits, if it is the only page of its query.
pub(crate) fn excess_counts(row: &Exchange, declared: Declared) -> impl Iterator<Item = (&'static str, i64)> {
    let hits = row.hits.len();
    let shows_all = hits < declared.page_size && !row.cursor && !row.capped;
    counts(row, declared).filter(move |(_, count)| shows_all && *count > hits as i64)
}
