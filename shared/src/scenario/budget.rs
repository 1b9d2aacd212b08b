//! The limits that gate a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::Problem;

const LATENCY_REGRESSION: f64 = 0.2;
const QUALITY_REGRESSION: f64 = 0.05;

/// Limits on one metric: on its value, and on how much worse than a baseline it may be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    /// The metric's dotted name.
    pub metric: String,
    /// The most that passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// The least that passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// The share of the threshold by which it may be missed.
    #[serde(default)]
    pub tolerance: f64,
    /// Whether the row is only shown. By default that holds for a p99 alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advisory: Option<bool>,
    /// The share by which the metric may be worse than a baseline's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_regression: Option<f64>,
    /// The least difference from a baseline that counts, in the metric's unit.
    #[serde(default)]
    pub min_difference: f64,
    /// What fails the row when there is a baseline.
    #[serde(default)]
    pub fail_on: FailOn,
}

/// What fails a row when there is a baseline. Without one, the threshold decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailOn {
    /// A missed threshold, or a regression.
    #[default]
    Either,
    /// The two together.
    Both,
    /// A missed threshold. The row has no regression limit.
    Budget,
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

impl Comparison {
    /// A rise as a change for the worse: negative where higher is better.
    pub fn worsening(self, rise: f64) -> f64 {
        if self == Self::AtMost { rise } else { -rise }
    }
}

/// What a metric measures, as far as its name tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// This percentile of the latency of a phase, class or band.
    Latency(usize),
    /// How good the hits are.
    Quality,
    /// Requests or answers a second.
    Rate,
    /// Anything else.
    Other,
}

impl Measure {
    /// What the metric with this dotted name measures.
    pub fn of(metric: &str) -> Self {
        let last = metric.rsplit('.').next().unwrap_or(metric);
        let quality = ["precision", "recall", "mrr", "ndcg", "best_grade_share", "inflection_share"];
        match last.strip_prefix('p').and_then(|rest| rest.strip_suffix("_ms")?.parse().ok()) {
            Some(percent) => Self::Latency(percent),
            None if quality.iter().any(|start| last.starts_with(start)) => Self::Quality,
            None if last.ends_with("_rate") => Self::Rate,
            None => Self::Other,
        }
    }
}

impl Budget {
    /// The row's `min` or `max`.
    pub fn threshold(&self) -> Option<f64> {
        self.min.or(self.max)
    }

    /// Which way the metric is better.
    pub fn comparison(&self) -> Comparison {
        match (self.min, self.max, Measure::of(&self.metric)) {
            (Some(_), ..) | (_, None, Measure::Quality | Measure::Rate) => Comparison::AtLeast,
            _ => Comparison::AtMost,
        }
    }

    /// The worst value that passes: the threshold with its tolerance.
    pub fn worst_allowed(&self) -> Option<f64> {
        self.threshold().map(|threshold| threshold + self.comparison().worsening(self.tolerance * threshold.abs()))
    }

    /// Whether the row never fails a run.
    pub fn is_advisory(&self) -> bool {
        self.advisory.unwrap_or(self.metric.ends_with("p99_ms"))
    }

    /// The share by which the metric may be worse than a baseline's, if there is a limit to that.
    pub fn regression_limit(&self) -> Option<f64> {
        // A part of a window is compared as one figure, whose noise no interval holds.
        let is_part = matches!(self.metric.split('.').nth(1), Some("stage" | "sixth" | "visible" | "groups"));
        let default = match (Measure::of(&self.metric), self.comparison()) {
            (Measure::Latency(_), Comparison::AtMost) if !is_part => Some(LATENCY_REGRESSION),
            (Measure::Quality, Comparison::AtLeast) => Some(QUALITY_REGRESSION),
            _ => None,
        };
        self.max_regression.or(default).filter(|_| self.fail_on != FailOn::Budget)
    }

    /// Refuses a row that contradicts itself, or has a key without effect.
    pub fn validate(&self, name: &str) -> Result<(), Problem> {
        let (has_threshold, has_limit) = (self.threshold().is_some(), self.regression_limit().is_some());
        let is_no_share = |share: f64| !(0.0..1.0).contains(&share);
        let share = "use a share from 0 to below 1, such as 0.1 for 10%";
        let rules = [
            (self.min.is_some() && self.max.is_some(), "min", "a row has `min` or `max`; use two rows for both"),
            (is_no_share(self.tolerance), "tolerance", share),
            (self.max_regression.is_some_and(is_no_share), "max_regression", share),
            (self.min_difference < 0.0, "min_difference", "use 0 or more, in the metric's unit"),
            (self.tolerance > 0.0 && !has_threshold, "tolerance", "it applies to a `min` or `max`; add one"),
            (self.fail_on != FailOn::Either && !has_threshold, "fail_on", "this needs a `min` or `max`; add one"),
            (
                self.fail_on == FailOn::Budget && (self.max_regression.is_some() || self.min_difference > 0.0),
                "fail_on",
                "with \"budget\" no regression counts; remove this, or `max_regression` and `min_difference`",
            ),
            (self.fail_on == FailOn::Both && !has_limit, "fail_on", "this needs a `max_regression`; add one"),
            (self.min_difference > 0.0 && !has_limit, "min_difference", "this needs a `max_regression`; add one"),
            // A row whose threshold was merely forgotten would pass every run that has no baseline.
            (!has_threshold && self.max_regression.is_none(), "metric", "add a `min`, a `max` or a `max_regression`"),
        ];
        let Some((_, key, message)) = rules.into_iter().find(|(is_broken, ..)| *is_broken) else { return Ok(()) };
        Err(Problem::new(format!("budgets.{name}.{key}"), message))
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
