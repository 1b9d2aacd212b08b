//! Holds a run against its baselines.

mod bootstrap;
pub(crate) mod change;
pub(crate) mod comparer;
mod measurement;
pub(crate) mod outcome;
mod settle;
#[cfg(test)]
mod tests;
