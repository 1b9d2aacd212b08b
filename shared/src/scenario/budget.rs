//! The limits that gate a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A limit on one metric.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    /// The metric's dotted name.
    pub metric: String,
    /// The most that passes.
    pub max: f64,
}

/// The smallest run that can prove the budgets.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ValidFor {
    /// Messages in the corpus.
    pub messages: u32,
    /// Seconds in each window.
    pub window_s: f64,
}
