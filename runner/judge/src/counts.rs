//! The counts of matches that an answer gives.

use searchbench_history::{Declared, Exchange, Matching};

/// What a finding calls a total.
pub(crate) const TOTAL: &str = "the total";

/// Those of `row` that are meant to be exact, each after its name. What is nearest to a text has no count to be held to.
pub(crate) fn counts(row: &Exchange, declared: Declared) -> impl Iterator<Item = (&'static str, i64)> {
    let facets = row.facets.iter().map(|sum| ("the sum of a facet", i64::from(*sum)));
    let is_exact = declared.counts_exactly && declared.matching != Matching::Embedding;
    row.total.map(|total| (TOTAL, total)).into_iter().chain(facets).filter(move |_| is_exact)
}
