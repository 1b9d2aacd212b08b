//! The charts that only a mixed phase has.

use anyhow::Result;
use searchbench_history::{CONTEXTS, Gauges, RSS_ANON};
use searchbench_shared::scenario::Plan;

use super::plot::{Axis, Curve, Plot};
use crate::report::Report;

/// The series that a chart has room for, and has colours for.
const LARGEST: usize = 2;

/// The latency of a staircase's stages against their rates.
pub(super) fn by_rate(report: &Report, plan: &Plan) -> Option<Plot> {
    let course = plan.course.as_ref()?;
    let budget = report.results.scenario.phases[&plan.name].stage_budget?;
    let curves = [(95, 1), (50, 2)].into_iter().flat_map(|(percent, colour)| {
        [true, false].map(|is_baseline| {
            let points = course.stages().filter_map(|(name, leg)| {
                let metric = format!("{}.stage.{name}.p{percent}_ms", plan.name);
                Some((
                    leg.rate(),
                    if is_baseline { report.baseline_of(&metric)? } else { *report.results.metrics.get(&metric)? },
                ))
            });
            let name = format!("p{percent}{}", if is_baseline { ", baseline" } else { "" });
            Curve { name, colour, is_baseline, points: points.collect() }
        })
    });
    let curves = Vec::from_iter(curves);
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let x = Axis::logarithmic("requests a second", points().map(|(rate, _)| *rate));
    let y = Axis::logarithmic("ms", points().map(|(_, ms)| *ms).chain([budget.p95_ms]));
    let mut plot = Plot::new("By rate", x, y, curves);
    plot.rule(budget.p95_ms, format!("budget for p95: {} ms", budget.p95_ms));
    Some(plot)
}

/// Memory and sizes over time, for the processes and tables that have the most.
pub(super) fn gauges(report: &Report) -> Result<Vec<Plot>> {
    let mut plots = Vec::new();
    for phase in report.results.scenario.phases.keys() {
        let gauges = Gauges::read(report.folder, phase)?;
        for (title, name, start) in [
            ("the server's anonymous memory", RSS_ANON, "server"),
            ("PostgreSQL's anonymous memory", RSS_ANON, "postgres"),
            ("memory contexts", CONTEXTS, ""),
            ("indexes", "index_bytes", ""),
        ] {
            let mut series =
                Vec::from_iter(gauges.named(name).filter(|(of, series)| of.starts_with(start) && series.len() > 1));
            let peak = |series: &[(f64, f64)]| series.iter().map(|(_, bytes)| bytes / 1e6).fold(0.0, f64::max);
            series.sort_by(|(_, one), (_, other)| peak(other).total_cmp(&peak(one)));
            let Some((_, largest)) = series.first() else { continue };
            let end = series.iter().map(|(_, series)| series[series.len() - 1].0).fold(0.0, f64::max);
            let x = Axis::linear("seconds into the phase", end, false);
            let y = Axis::linear("MB", peak(largest), true);
            let curves = series.iter().take(LARGEST).zip(1..).map(|((of, series), colour)| Curve {
                name: (*of).into(),
                colour,
                is_baseline: false,
                points: series.iter().map(|(at_s, bytes)| (*at_s, bytes / 1e6)).collect(),
            });
            plots.push(Plot::new(&format!("{phase}: {title}"), x, y, curves.collect()));
        }
    }
    Ok(plots)
}
