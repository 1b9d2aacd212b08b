//! The charts of one timed phase. Each shows the baselines too.

use anyhow::Result;
use searchbench_judge::{Clock, Group, Timings, kept_requests, quantile};
use searchbench_shared::artifacts::Class;
use searchbench_shared::scenario::{Measure, PhaseKind};
use searchbench_shared::text::signed_percent;
use serde::Serialize;

use super::plot::{Axis, Curve, Plot};
use crate::report::Report;
use crate::words::number;

/// The window is cut into at most this many stretches, each of at least that many requests.
const MAX_STRETCHES: usize = 40;
const MIN_STRETCH: usize = 30;
/// The steps of the percentile chart for each further nine, as from p90 to p99.
const STEPS_PER_NINE: u32 = 30;
const MAX_BINS: usize = 60;

#[derive(Serialize)]
pub(super) struct PhaseCharts {
    name: String,
    is_probe: bool,
    plots: Vec<Plot>,
    bars: Vec<BarChart>,
}

#[derive(Serialize)]
struct BarChart {
    title: String,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    text: String,
    /// Percentages of the longest bar.
    width: f64,
    baseline_width: Option<f64>,
}

/// One run's milliseconds, by position in the window.
struct Run {
    is_baseline: bool,
    requests: Vec<(usize, f64)>,
}

impl Run {
    fn curve(&self, name: &str, colour: u8, points: Vec<(f64, f64)>) -> Curve {
        let name = if self.is_baseline { format!("{name}, baseline") } else { name.into() };
        Curve { name, colour, is_baseline: self.is_baseline, points }
    }
}

fn rising<'a>(requests: impl IntoIterator<Item = &'a (usize, f64)>) -> Vec<f64> {
    let mut times = Vec::from_iter(requests.into_iter().map(|(_, ms)| *ms));
    times.sort_unstable_by(f64::total_cmp);
    times
}

fn heights(curves: &[Curve]) -> impl Iterator<Item = f64> {
    curves.iter().flat_map(|curve| curve.points.iter().map(|(_, height)| *height))
}

impl PhaseCharts {
    /// There are none for a phase without samples.
    pub(super) fn new(report: &Report, phase: &Timings) -> Result<Option<Self>> {
        let plan = &phase.plan;
        let series = phase.series(Clock::Due)?;
        let run = |is_baseline, micros: &mut dyn Iterator<Item = (usize, Option<u32>)>| Run {
            is_baseline,
            requests: micros.filter_map(|(at, micros)| Some((at, f64::from(micros?) / 1000.0))).collect(),
        };
        let kept = report.baselines.iter().filter_map(|baseline| baseline.latency_us.get(&plan.name));
        let mut runs =
            Vec::from_iter(kept.map(|kept| run(true, &mut kept_requests(plan.measured).zip(kept.iter().copied()))));
        let now = run(false, &mut series.iter().map(|point| point.map(|point| point.micros)).enumerate());
        if now.requests.is_empty() {
            return Ok(None);
        }
        runs.push(now);
        let name = plan.name.clone();
        let is_probe = plan.kind == PhaseKind::Probe;
        if is_probe {
            let plots = vec![distributions(&runs, |at| series[at].map(|point| point.tags.class))];
            return Ok(Some(Self { name, is_probe, plots, bars: vec![] }));
        }
        for run in &mut runs {
            run.requests.retain(|(at, _)| series[*at].is_none_or(|point| point.tags.is_in(None)));
        }
        let mut plots = vec![over_time(&runs, phase), by_percentile(&runs, report, &name)];
        plots.extend(super::mixed::by_rate(report, plan));
        Ok(Some(Self { name, is_probe, plots, bars: [50, 95].map(|percent| by_group(report, phase, percent)).into() }))
    }
}

fn over_time(runs: &[Run], phase: &Timings) -> Plot {
    // A staircase ends where it stopped.
    let plan = &phase.plan;
    let last = runs.iter().filter_map(|run| run.requests.last()).map(|(at, _)| *at).max().unwrap_or(0);
    let second = |at: usize| (plan.due(plan.warmup + at as u32) - plan.due(plan.warmup)).as_secs_f64();
    let stretches = (last / MIN_STRETCH).clamp(2, MAX_STRETCHES);
    let seconds = second(last) + 1.0 / plan.rate;
    let stretch_of = |at: usize| (second(at) / seconds * stretches as f64) as usize;
    let curves = runs.iter().flat_map(|run| {
        let parts = run.requests.chunk_by(|a, b| stretch_of(a.0) == stretch_of(b.0));
        let middle = |at| (stretch_of(at) as f64 + 0.5) * seconds / stretches as f64;
        let parts = Vec::from_iter(parts.map(|part| (middle(part[0].0), rising(part))));
        [(95, 1), (50, 2)].map(|(percent, colour)| {
            let points = parts.iter().filter_map(|(time, times)| Some((*time, quantile(times, percent, 100)?)));
            run.curve(&format!("p{percent}"), colour, points.collect())
        })
    });
    let curves = Vec::from_iter(curves);
    let x = Axis::linear("seconds into the window", seconds, false);
    let y = Axis::logarithmic("ms", heights(&curves));
    Plot::new("Over time", x, y, curves)
}

/// The horizontal scale counts nines: 1 is p90, 2 is p99.
fn by_percentile(runs: &[Run], report: &Report, phase: &str) -> Plot {
    const WHOLE: usize = 1_000_000_000;
    let longest = runs.iter().map(|run| run.requests.len()).max().unwrap_or(0);
    let nines = (longest as f64).log10().clamp(1.0, 5.0);
    let curves = runs.iter().map(|run| {
        let times = rising(&run.requests);
        let steps = (0..).map(|step| f64::from(step) / f64::from(STEPS_PER_NINE)).take_while(|at| *at <= nines);
        let parts = |at: f64| (((1.0 - 0.1f64.powf(at)) * WHOLE as f64) as usize).max(1);
        run.curve("latency", 1, steps.filter_map(|at| Some((at, quantile(&times, parts(at), WHOLE)?))).collect())
    });
    let curves = Vec::from_iter(curves);
    let place = |percent: f64| -(1.0 - percent / 100.0).log10();
    let labels = [50.0, 95.0, 99.0, 99.9, 99.99, 99.999].map(|percent| (place(percent), format!("p{percent}")));
    let x = Axis::labelled("percentile", [0.0, nines], labels.into_iter().filter(|(at, _)| *at <= nines));
    let budgets = report.results.budgets.iter().filter_map(|row| match Measure::of(&row.metric) {
        Measure::Latency(percent) if row.metric == format!("{phase}.p{percent}_ms") => Some((percent, row.threshold?)),
        _ => None,
    });
    let budgets = Vec::from_iter(budgets);
    let y = Axis::logarithmic("ms", heights(&curves).chain(budgets.iter().map(|(_, threshold)| *threshold)));
    let mut plot = Plot::new("By percentile", x, y, curves);
    budgets.into_iter().for_each(|(percent, ms)| plot.rule(ms, format!("budget for p{percent}: {ms} ms")));
    plot
}

fn by_group(report: &Report, phase: &Timings, percent: u32) -> BarChart {
    let groups = Group::all(phase.plan.kind).filter_map(|group| {
        let metric = format!("{}.{group}.p{percent}_ms", phase.plan.name);
        Some((group, *report.results.metrics.get(&metric)?, report.baseline_of(&metric)))
    });
    let groups = Vec::from_iter(groups);
    let longest = groups.iter().map(|(_, now, before)| now.max(before.unwrap_or(0.0))).fold(0.0, f64::max);
    let scale = Axis::linear("", longest, false);
    let bar = |(group, now, before): (Group, f64, Option<f64>)| Bar {
        label: group.label(),
        text: number(now)
            + &before.map(|before| format!(" ({})", signed_percent(now / before - 1.0))).unwrap_or_default(),
        width: scale.at(now),
        baseline_width: before.map(|before| scale.at(before)),
    };
    let parts = match phase.plan.kind {
        PhaseKind::Messages => "class and band",
        PhaseKind::Mixed => "operation",
        _ => "class",
    };
    BarChart { title: format!("p{percent} by {parts}, in ms"), bars: groups.into_iter().map(bar).collect() }
}

/// One histogram per term. A baseline asked the same terms in the same order.
fn distributions(runs: &[Run], class_of: impl Fn(usize) -> Option<Class>) -> Plot {
    let x = Axis::logarithmic("ms", runs.iter().flat_map(|run| run.requests.iter().map(|(_, ms)| *ms)));
    let bins = (2 * runs[0].requests.len().isqrt()).clamp(2, MAX_BINS);
    let edge = |bin: usize| x.logarithmic_value(100.0 * bin as f64 / bins as f64);
    let curves = runs.iter().flat_map(|run| {
        [(Class::Hidden, "hidden term", 1), (Class::Absent, "absent term", 2)].map(|(class, name, colour)| {
            let mut counts = vec![0u32; bins];
            for (_, ms) in run.requests.iter().filter(|(at, _)| class_of(*at) == Some(class)) {
                counts[((x.at(*ms) / 100.0 * bins as f64) as usize).min(bins - 1)] += 1;
            }
            let all = f64::from(counts.iter().sum::<u32>().max(1));
            let steps = counts
                .iter()
                .enumerate()
                .flat_map(|(bin, count)| [edge(bin), edge(bin + 1)].map(|ms| (ms, 100.0 * f64::from(*count) / all)));
            run.curve(name, colour, steps.collect())
        })
    });
    let curves = Vec::from_iter(curves);
    let y = Axis::linear("% of answers", heights(&curves).fold(0.0, f64::max), true);
    Plot::new("Latency of the two terms", x, y, curves)
}
