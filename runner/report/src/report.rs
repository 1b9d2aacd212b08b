//! What a report is made from.

use std::path::Path;

use searchbench_judge::saved::Judged;
use searchbench_judge::{Baseline, Results, Slow, Timings, kept_requests, median};

/// A judged run, and what it is shown beside.
pub struct Report<'a> {
    /// Its findings, metrics and verdict.
    pub results: &'a Results,
    /// Its run folder, whose history the charts are drawn from.
    pub folder: &'a Path,
    /// The timings in that history, if they have been read already.
    pub timings: Option<&'a [Timings]>,
    /// Those that the results were held against.
    pub baselines: &'a [Baseline],
    /// The runs before it in a trend, the oldest first.
    pub earlier: &'a [Results],
}

impl<'a> Report<'a> {
    /// The report of one run, which was held against `baselines`.
    pub fn new(run: &'a Judged, folder: &'a Path, baselines: &'a [Baseline]) -> Self {
        Self { results: &run.results, folder, timings: run.timings.as_deref(), baselines, earlier: &[] }
    }

    /// The median of the baselines' values.
    pub(crate) fn baseline_of(&self, metric: &str) -> Option<f64> {
        median(self.baselines.iter().filter_map(|baseline| baseline.metrics.get(metric).copied()).collect())
    }

    /// The median of the milliseconds that the baselines took for a request, if they have kept it.
    pub(crate) fn baseline_of_request(&self, slow: &Slow, phases: &[Timings]) -> Option<f64> {
        let plan = &phases.iter().find(|phase| phase.plan.name == slow.phase)?.plan;
        let at = kept_requests(plan.measured).position(|at| at + plan.warmup as usize == slow.query_index as usize)?;
        let micros = self.baselines.iter().filter_map(|baseline| *baseline.latency_us.get(&slow.phase)?.get(at)?);
        median(micros.map(|micros| f64::from(micros) / 1000.0).collect())
    }
}
