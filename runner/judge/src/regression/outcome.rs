//! What a comparison with the baselines has found, as `results.json` has it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use searchbench_shared::text::{percent, signed_percent};
use serde::{Deserialize, Serialize};

use super::change::{Change, Outcome};
use super::settle;
use crate::verdict::WOKE_LATE;

/// A run against its baselines.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Compared {
    /// When each baseline's run started.
    pub started_at: Vec<String>,
    /// What else differs, or limits the comparison, in sentences.
    pub remarks: Vec<String>,
    /// By metric: those of the budgets, of quality, and the percentiles with enough samples.
    pub changes: IndexMap<String, Change>,
}

/// A budget's metric against the baselines.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Regression {
    /// The share by which it may be worse.
    pub limit: f64,
    pub outcome: Outcome,
    /// Where a percentile of a phase rose beyond the limit, the largest first.
    pub(crate) causes: Vec<Cause>,
    /// The further measurements of a comparison that was unclear at first. `outcome` is that of the majority.
    #[serde(default)]
    pub(super) repeats: Vec<Repeat>,
}

/// A budget's metric in a repeat.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Repeat {
    pub(super) value: f64,
    pub(super) outcome: Outcome,
    /// Whether it was so much faster, as a whole or in single queries, that a cache may have answered.
    /// That settles nothing.
    pub(super) cached: bool,
}

/// A class or band behind a slower percentile.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Cause {
    /// Such as `class phrase` or `band rare`.
    pub(crate) group: String,
    /// Its share of the added requests that are slower than the limit allows the percentile to be.
    pub(crate) share: f64,
}

impl Regression {
    /// Whether `most` measurements in all could settle an unclear comparison.
    pub(crate) fn is_worth_repeating(&self, most: usize) -> bool {
        settle::is_worth_repeating(&self.outcomes(), most)
    }

    /// The outcome of each measurement, of a comparison that was unclear at first.
    pub(super) fn outcomes(&self) -> Vec<Outcome> {
        [Outcome::Unclear].into_iter().chain(self.repeats.iter().map(|repeat| repeat.outcome)).collect()
    }

    /// What there is to say about `metric` and its `change`. One that was within the limit at once needs no word.
    pub(crate) fn sentence(&self, metric: &str, change: &Change) -> Option<String> {
        let (lead, doubt) = match self.outcome {
            Outcome::Within if self.repeats.is_empty() => return None,
            Outcome::Within => ("went", ", but not in most of its measurements"),
            Outcome::Unclear => ("went", ", and it is unclear whether that is chance"),
            Outcome::Late => ("regressed", WOKE_LATE),
            Outcome::Regressed => ("regressed", ""),
        };
        let mut text = format!("{metric} {lead} from {} to {}", change.baseline as f32, change.value as f32);
        text.extend(change.share.map(|share| format!(", {}", signed_percent(share))));
        if let (true, [Some(low), Some(high)]) = (change.paired, change.interval) {
            text += &format!(" (95% interval {} to {})", signed_percent(low), signed_percent(high));
        }
        text += &format!(", beyond the limit of {}{doubt}", percent(self.limit));
        if !self.repeats.is_empty() {
            text += &format!("; measured again: {}", Vec::from_iter(self.repeats.iter().map(Repeat::text)).join(", "));
        }
        if !self.causes.is_empty() {
            let causes = self.causes.iter().map(|cause| format!("{} in {}", percent(cause.share), cause.group));
            text += &format!("; of the requests that became slow, {}", Vec::from_iter(causes).join(", "));
        }
        Some(text)
    }
}

impl Repeat {
    fn text(&self) -> String {
        format!("{}{}", self.value as f32, if self.cached { " (as fast as from a cache)" } else { "" })
    }
}
