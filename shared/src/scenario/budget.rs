//! The limits that gate a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A limit on one metric.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    /// The metric's dotted name.
    pub metric: String,
    /// The most that passes.
    #[serde(default = "unlimited", skip_serializing_if = "is_unlimited")]
    pub max: f64,
    /// The least that passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
}

fn unlimited() -> f64 {
    f64::INFINITY
}

fn is_unlimited(max: &f64) -> bool {
    max.is_infinite()
}

/// How a value must relate to its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    /// Lower is better.
    AtMost,
    /// Higher is better.
    AtLeast,
}

impl Budget {
    /// The row's `min` or `max`.
    pub fn threshold(&self) -> Option<f64> {
        self.min.or(self.max.is_finite().then_some(self.max))
    }

    /// Which way the metric is better.
    pub fn comparison(&self) -> Comparison {
        if self.min.is_some() { Comparison::AtLeast } else { Comparison::AtMost }
    }
}

/// The smallest run that can prove the budgets.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ValidFor {
    /// Messages in the corpus.
    pub messages: u32,
    /// Seconds in each window.
    pub window_s: f64,
}
