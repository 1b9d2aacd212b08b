//! The numbers of a run that come from its timings and from the database.

pub(crate) mod hints;
mod latency;
mod metric;
mod mixed;
mod pauses;
mod percentiles;
pub(crate) mod postgres;
mod reach;
mod samples;
mod series;
#[cfg(test)]
mod tests;
mod timings;

pub(crate) use metric::{Metric, Metrics, Values, group_of};
pub use postgres::MOSTLY;
pub(crate) use reach::{VisibleShares, samples_by_groups};
pub use samples::Clock;
pub use series::{Group, Slow, kept_requests, quantile};
pub(crate) use series::{Point, samples_needed};
pub(crate) use timings::Errors;
pub use timings::Timings;
