//! What a later run is compared with: the figures and latencies of an earlier one.

use indexmap::IndexMap;
use searchbench_history::Command;
use serde::{Deserialize, Serialize};

use super::terms::Terms;
use crate::metrics::{Clock, Timings, kept_requests};
use crate::results::Results;

/// The version of the format of a baseline file.
pub(crate) const FORMAT: u32 = 1;
/// What is kept of an earlier run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    /// When its run started, which tells it from any other.
    pub(crate) started_at: String,
    terms: Terms,
    /// The run's metrics, by name.
    pub metrics: IndexMap<String, f64>,
    /// Per timed phase, the latency of each of its `kept_requests`. Null for one that was not sent.
    pub latency_us: IndexMap<String, Vec<Option<u32>>>,
}

impl Baseline {
    pub(crate) fn new(results: &Results, phases: &[Timings]) -> Self {
        let latencies = |phase: &Timings| {
            let kept = phase.kept_series(Clock::Due).into_iter().map(|point| point.map(|point| point.micros));
            (phase.plan.name.clone(), kept.collect())
        };
        Self {
            format: FORMAT,
            started_at: results.started_at.clone(),
            terms: Terms::of(results),
            metrics: results.metrics.clone(),
            latency_us: phases.iter().filter(|phase| phase.plan.kind.is_timed()).map(latencies).collect(),
        }
    }

    pub(crate) fn misfit(&self, results: &Results) -> Option<String> {
        if results.command == Command::Load {
            return Some("`load` measures no search; compare a run or a replay".into());
        }
        if self.started_at == results.started_at {
            return Some("it is the run itself".into());
        }
        let lacking = || {
            let mut gates = results
                .scenario
                .budgets
                .iter()
                .filter(|(_, budget)| budget.regression_limit().is_some() && !budget.is_advisory());
            let (name, budget) = gates.find(|(_, budget)| !self.metrics.contains_key(&budget.metric))?;
            Some(format!("it has no `{}`, which the budget `{name}` compares; make a new baseline", budget.metric))
        };
        let damaged = || {
            let plan = results.scenario.plans().into_iter().find(|plan| match self.latency_us.get(&plan.name) {
                Some(kept) => kept.len() != kept_requests(plan.measured).len(),
                None => self.metrics.contains_key(&format!("{}.p50_ms", plan.name)),
            })?;
            Some(format!("it is damaged, as `latency_us` does not fit the phase `{}`; make it again", plan.name))
        };
        self.terms.conflict(&Terms::of(results)).or_else(lacking).or_else(damaged)
    }

    /// What differs from the run of `results`, and may explain a change.
    pub(crate) fn remarks(&self, results: &Results) -> Vec<String> {
        self.terms.remarks(&Terms::of(results))
    }
}
