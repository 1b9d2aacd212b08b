//! What a later run is compared with: the figures and latencies of an earlier one.

mod file;
mod terms;

use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use searchbench_shared::{BadInput, refuse};
use serde::{Deserialize, Serialize};

use self::terms::Terms;
pub(crate) use self::terms::dotted;
use super::{Results, SavedRun, saved};
use crate::metrics::{Clock, Timings};
use crate::record::Command;
use crate::system::files;

/// The version of the format of a baseline file.
const FORMAT: u32 = 1;
/// The requests of a window that are kept, so that a baseline stays small.
const MAX_KEPT: u32 = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Baseline {
    format: u32,
    /// When its run started, which tells it from any other.
    pub(crate) started_at: String,
    terms: Terms,
    pub(crate) metrics: IndexMap<String, f64>,
    /// Per timed phase, the latency of each of its `kept_requests`. Null for one that was not sent.
    pub(crate) latency_us: IndexMap<String, Vec<Option<u32>>>,
}

/// The positions in a window of `measured` requests that a baseline keeps: all of them, or one from
/// each of `MAX_KEPT` stretches. Its place in the stretch varies, as searchers and terms take turns.
pub(crate) fn kept_requests(measured: u32) -> impl ExactSizeIterator<Item = usize> {
    let kept = measured.min(MAX_KEPT);
    let start = move |stretch: u32| (u64::from(stretch) * u64::from(measured) / u64::from(kept)) as usize;
    (0..kept).map(move |stretch| {
        let scattered = stretch.wrapping_mul(0x9E37_79B9) >> 12;
        start(stretch) + scattered as usize % (start(stretch + 1) - start(stretch))
    })
}

impl Baseline {
    /// Reads a baseline file, or makes a baseline of a run folder.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Self::of_run(path);
        }
        let remedy = "name a run folder, or a file that `searchbench baseline RUN` wrote";
        Ok(files::read_json(path, FORMAT).map_err(|error| BadInput(format!("bad baseline: {error:#}; {remedy}")))?)
    }

    /// Refuses a run whose figures are not those of a whole run of a working server.
    pub(crate) fn of_run(run: &Path) -> Result<Self> {
        let results = SavedRun::open(run, None)?.results;
        if results.command == Command::Load {
            refuse!("{} cannot be a baseline: `load` measures no search; name a run or a replay", run.display());
        }
        if let Some((_, reason)) = results.grounds().find(|(ground, _)| ground.spoils_figures()) {
            refuse!("{} cannot be a baseline, as its figures mislead: {reason}", run.display());
        }
        Ok(Self::new(&results, &saved::timings(run, &results)?))
    }

    pub(super) fn new(results: &Results, phases: &[Timings]) -> Self {
        let latencies = |phase: &Timings| {
            let series = phase.series(Clock::Due);
            let kept = kept_requests(phase.plan.measured).map(|at| series[at].map(|point| point.micros));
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

    /// Reads baselines, and refuses one that the run of `results` cannot be held against.
    pub(crate) fn open_for(paths: &[impl AsRef<Path>], results: &Results) -> Result<Vec<Self>> {
        let open = |path: &Path| {
            let baseline = Self::open(path)?;
            match baseline.misfit(results) {
                Some(cause) => refuse!("cannot compare with {}: {cause}", path.display()),
                None => Ok(baseline),
            }
        };
        paths.iter().map(|path| open(path.as_ref())).collect()
    }

    pub(super) fn misfit(&self, results: &Results) -> Option<String> {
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
    pub(super) fn remarks(&self, results: &Results) -> Vec<String> {
        self.terms.remarks(&Terms::of(results))
    }
}
