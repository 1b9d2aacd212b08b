//! The words for the wrong hits of an answer.

/// The ids that a detail names.
const MAX_IDS: usize = 3;

/// What the hits of a leak are.
pub(crate) const HIDDEN: &str = "in a space that the searcher may not read";

/// Says that `ids`, among `total` hits, are `what`. Nothing if there are none.
pub(crate) fn some_hits(ids: &[&str], total: usize, what: &str) -> Option<String> {
    let shown = &ids[..ids.len().min(MAX_IDS)];
    (!ids.is_empty()).then(|| format!("{} of {total} hits {what}: {}", ids.len(), shown.join(", ")))
}
