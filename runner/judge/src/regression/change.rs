//! How one metric differs from the baselines'.

use schemars::JsonSchema;
use searchbench_shared::scenario::Budget;
use serde::{Deserialize, Serialize};

use super::bootstrap::Interval;

/// The share by which a computed limit is widened, so that a value exactly on it passes.
pub(crate) const ROUNDING: f64 = 1e-9;

/// A metric against its baselines. A rise is positive.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// This run's value.
    pub value: f64,
    /// The median of the baselines.
    pub baseline: f64,
    /// The lowest and the highest of them.
    pub spread: [f64; 2],
    /// The change as a share of `baseline`. Null if that is 0.
    pub share: Option<f64>,
    /// What that share could be: the 95% interval if `paired`, else against each end of `spread`.
    pub interval: [Option<f64>; 2],
    /// The same in the metric's unit.
    difference: [f64; 2],
    /// Whether the runs were compared request by request.
    pub paired: bool,
}

/// A change, held against a row's limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is within the limit, or within twice that and no worse than one of the baselines.
    Within,
    /// It is beyond the limit, but part of its interval is not. This is no pass.
    Unclear,
    /// It regressed, but would not have without the generator's own lateness.
    Late,
    /// Its whole interval is beyond the limit.
    Regressed,
}

/// The middle value, or the mean of the middle two.
pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    Some((values.get(values.len().checked_sub(1)? / 2)? + values[values.len() / 2]) / 2.0)
}

impl Change {
    /// There is none without a baseline.
    pub(super) fn new(value: f64, baselines: Vec<f64>, paired: Option<Interval>) -> Option<Self> {
        let [lowest, highest] = [f64::min, f64::max].map(|pick| baselines.iter().copied().reduce(pick));
        let lowest = lowest?;
        let highest = highest?;
        let baseline = median(baselines)?;
        let share = |baseline: f64| (baseline != 0.0).then(|| value / baseline - 1.0);
        let (interval, difference) = match &paired {
            Some(paired) => (paired.share.map(Some), paired.milliseconds),
            None => ([highest, lowest].map(share), [value - highest, value - lowest]),
        };
        let spread = [lowest, highest];
        Some(Self { value, baseline, spread, share: share(baseline), interval, difference, paired: paired.is_some() })
    }

    pub(super) fn outcome(&self, budget: &Budget, limit: f64) -> Outcome {
        let worsening = |rise| budget.comparison().worsening(rise);
        let is_beyond = |limit: f64, share: Option<f64>, difference: f64| {
            worsening(difference) > 0.0
                && worsening(difference) >= budget.min_difference * (1.0 - ROUNDING)
                && share.is_none_or(|share| worsening(share) > limit + ROUNDING)
        };
        let is_among_baselines = self.spread.iter().any(|baseline| worsening(self.value - baseline) <= 0.0);
        // One baseline that is far off must not excuse as bad a run.
        let allowed = if is_among_baselines { 2.0 * limit } else { limit };
        if !is_beyond(allowed, self.share, self.value - self.baseline) {
            Outcome::Within
        } else if (0..2).all(|end| is_beyond(limit, self.interval[end], self.difference[end])) {
            Outcome::Regressed
        } else {
            Outcome::Unclear
        }
    }
}
