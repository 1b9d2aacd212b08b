//! The ranges that several keys of a scenario share, and the limits on what keys add up to.

use std::ops::RangeInclusive;

use super::model::Scenario;
use super::plan::Plan;
use crate::document::{Check, total};

pub(super) const SHARE: RangeInclusive<f64> = 0.0..=1.0;
pub(super) const RATE: RangeInclusive<f64> = 0.001..=1e6;
pub(super) const WEEK_S: f64 = 604_800.0;

const MAX_BUDGETS: u64 = 1000;
const MAX_SETTINGS: u64 = 1000;
const MAX_REQUESTS: u64 = 1_000_000_000;
const MAX_DAYS: u64 = 31;
const MAX_OPEN_BODIES_GIB: u64 = 16;
const MAX_SAMPLES: u64 = 100_000;

impl Scenario {
    /// Each key must be within its own range already.
    pub(super) fn validate_totals(&self) -> Check {
        total("budgets", self.budgets.len() as u64, 0..=MAX_BUDGETS, &["budgets"])?;
        total("settings", self.postgres.settings.len() as u64, 0..=MAX_SETTINGS, &["postgres.settings"])?;
        let open_kib = u64::from(self.replay.max_in_flight) * u64::from(self.replay.max_body_kib);
        let (what, keys) =
            ("GiB of open answers, max_in_flight times max_body_kib", ["replay.max_in_flight", "replay.max_body_kib"]);
        total(what, open_kib.div_ceil(1 << 20), 0..=MAX_OPEN_BODIES_GIB, &keys)?;

        let (plans, keys) = (self.plans(), ["phases", "replay.window_s", "replay.warmup_s", "replay.rate"]);
        let requests = plans.iter().map(|plan| u64::from(plan.requests())).sum();
        total("requests in all phases", requests, 0..=MAX_REQUESTS, &keys)?;
        let seconds: u64 = plans.iter().map(|plan| plan.duration().as_secs()).sum();
        total("days for all phases", seconds.div_ceil(86_400), 0..=MAX_DAYS, &keys)?;
        plans.iter().try_for_each(|plan| self.validate_samples(plan))
    }

    /// A report holds every sample of every gauge in memory.
    fn validate_samples(&self, plan: &Plan) -> Check {
        let Some(sample_s) = self.phases[&plan.name].sample_s else { return Ok(()) };
        let (samples, key) = (plan.duration().as_secs_f64() / sample_s, format!("phases.{}.sample_s", plan.name));
        total("samples of each gauge", samples as u64, 0..=MAX_SAMPLES, &[&key, "replay.window_s"])
    }
}
