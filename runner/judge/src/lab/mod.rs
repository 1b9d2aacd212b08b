//! What the checks of the lab share: the reading of an answer, and the summary in the results.

pub(crate) mod answer;
pub(crate) mod samples;
pub(crate) mod summary;
pub(crate) mod tally;
