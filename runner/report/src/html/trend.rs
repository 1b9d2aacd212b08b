//! The charts of several runs, one per metric. A run that did not pass stays in them.

use super::plot::{Axis, Curve, Plot};
use crate::grid::{Tone, gate};
use crate::report::Report;
use crate::words::{moment, number};

/// The runs whose number is written under the axis.
const LABELLED_RUNS: usize = 8;

pub(super) fn plots(report: &Report) -> Vec<Plot> {
    let metrics = gate::followed(report.results).into_iter().filter(|_| !report.earlier.is_empty());
    metrics.map(|metric| plot(report, &metric)).collect()
}

fn plot(report: &Report, metric: &str) -> Plot {
    let runs = report.earlier.iter().chain([report.results]).zip(1u32..).map(|(run, nth)| {
        let is_comparable = run.finished && run.workload_key == report.results.workload_key;
        (run, f64::from(nth), run.metrics.get(metric).copied().filter(|_| is_comparable))
    });
    let runs = Vec::from_iter(runs);
    let ends = [0.5, runs.len() as f64 + 0.5];
    let labels = runs.iter().step_by(runs.len().div_ceil(LABELLED_RUNS)).map(|(_, nth, _)| (*nth, nth.to_string()));
    let points = Vec::from_iter(runs.iter().filter_map(|(_, nth, value)| Some((*nth, (*value)?))));
    let baseline = report.baseline_of(metric);
    let highest = points.iter().map(|(_, value)| *value).chain(baseline).fold(0.0, f64::max);
    // A budget far above every run would flatten the line.
    let thresholds = report.results.budgets.iter().filter(|row| row.metric == metric).filter_map(|row| row.threshold);
    let thresholds = Vec::from_iter(thresholds.filter(|threshold| *threshold <= 2.0 * highest));
    let y = Axis::linear("", thresholds.iter().copied().fold(highest, f64::max), true);
    let level = baseline.into_iter().flat_map(|baseline| ends.map(|end| (end, baseline))).collect();
    let curves = vec![
        Curve { name: "baseline".into(), colour: 1, is_baseline: true, points: level },
        Curve { name: "runs".into(), colour: 1, is_baseline: false, points },
    ];
    let mut plot = Plot::new(metric, Axis::labelled("run", ends, labels), y, curves);
    thresholds.into_iter().for_each(|threshold| plot.rule(threshold, format!("budget: {threshold}")));
    for (run, nth, value) in runs {
        let text = format!("{}: {} {}", moment(&run.started_at), run.verdict, number(value));
        plot.dot(nth, value, Tone::of(run.verdict), text);
    }
    plot
}
