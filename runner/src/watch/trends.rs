//! What the gauges of a phase add up to: their slopes, and the memory rules of a soak.

use std::ops::Range;

use schemars::JsonSchema;
use searchbench_shared::scenario::Soak;
use serde::{Deserialize, Serialize};

use super::gauges::{CONTEXTS, Gauges, RSS_ANON, Series};
use super::processes::RUNNER;

const MB: f64 = 1e6;

/// How one sampled value changed over the window of a phase.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Trend {
    pub(crate) phase: String,
    pub(crate) name: String,
    /// The process or table that it is of, or its Prometheus labels.
    pub(crate) of: String,
    pub(crate) first: f64,
    pub(crate) last: f64,
    /// The slope of the line of least squares.
    pub(crate) per_hour: f64,
    pub(crate) samples: usize,
}

impl Trend {
    /// One for each series with two samples after `from_s`.
    pub(crate) fn all(phase: &str, gauges: &Gauges, from_s: f64) -> Vec<Self> {
        let trend = |((name, of), series): (&(String, String), &Series)| {
            let points = &series[series.partition_point(|(at_s, _)| *at_s < from_s)..];
            let mean = |part: &dyn Fn(f64, f64) -> f64| {
                points.iter().map(|&(x, y)| part(x, y)).sum::<f64>() / points.len() as f64
            };
            let (first, last, time) = (points.first()?.1, points.last()?.1, mean(&|at_s, _| at_s));
            let slope = mean(&|at_s, value| (at_s - time) * (value - first)) / mean(&|at_s, _| (at_s - time).powi(2));
            let (phase, name, of, samples) = (phase.into(), name.clone(), of.clone(), points.len());
            slope.is_finite().then_some(Self { phase, name, of, first, last, per_hour: slope * 3600.0, samples })
        };
        gauges.0.iter().filter_map(trend).collect()
    }
}

/// The processes that break a memory rule, in words. `window` counts from the start of the phase.
pub(crate) fn memory_growth(gauges: &Gauges, soak: Soak, window: Range<f64>, sample_s: f64) -> Vec<String> {
    // Caches fill and empty, so only a floor that rises shows a leak.
    let contexts = lasting_backends(gauges, &window, sample_s).filter_map(|(of, series)| {
        let growth = rise(series, &window, f64::min).filter(|growth| *growth > soak.context_growth_mb)?;
        Some(format!("the lowest total of the memory contexts of {of} is {growth:.1} MB higher in the second half"))
    });
    let (is_long, warm) =
        (window.end - window.start >= soak.rss_min_window_s, window.start.max(soak.rss_warmup_s)..window.end);
    let resident = gauges.named(RSS_ANON).filter(|(of, _)| is_long && *of != RUNNER).filter_map(|(of, series)| {
        let growth = rise(series, &warm, f64::max).filter(|growth| *growth > soak.rss_growth_mb)?;
        Some(format!("the anonymous memory of {of} peaks {growth:.0} MB higher in the second half"))
    });
    contexts.chain(resident).collect()
}

/// The backends that lived throughout: from the warm-up, where there is one, since a new backend is
/// still filling its caches.
pub(crate) fn lasting_backends<'a>(
    gauges: &'a Gauges,
    window: &Range<f64>,
    sample_s: f64,
) -> impl Iterator<Item = (&'a str, &'a Series)> {
    // A total reaches the log after its sample, so the last one may be missing.
    let (born_by, lives_to) = ((window.start - sample_s / 2.0).max(sample_s / 2.0), window.end - 2.0 * sample_s);
    gauges.named(CONTEXTS).filter(move |(_, series)| series[0].0 <= born_by && series[series.len() - 1].0 >= lives_to)
}

/// By how many MB the `extreme` of the second half of `span` exceeds that of the first.
fn rise(series: &Series, span: &Range<f64>, extreme: fn(f64, f64) -> f64) -> Option<f64> {
    let middle = f64::midpoint(span.start, span.end);
    let of = |half: Range<f64>| {
        series.iter().filter(|(at_s, _)| half.contains(at_s)).map(|(_, value)| *value).reduce(extreme)
    };
    Some((of(middle..f64::MAX)? - of(span.start..middle)?) / MB)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: Soak =
        Soak { context_growth_mb: 1.0, rss_growth_mb: 64.0, rss_warmup_s: 20.0, rss_min_window_s: 50.0 };

    /// One series, sampled every 10 s from `first_s`.
    fn gauges(name: &str, of: &str, first_s: u32, mb: &[f64]) -> Gauges {
        let series = mb.iter().zip((first_s..).step_by(10)).map(|(mb, at_s)| (f64::from(at_s), mb * MB));
        Gauges([((name.into(), of.into()), series.collect())].into())
    }

    #[test]
    fn a_rising_floor_or_peak_is_growth_and_a_warm_up_or_a_spike_is_not() {
        for (name, of, first_s, mb, end, grows) in [
            (CONTEXTS, "backend", 0, &[1.0, 2.0, 2.0, 2.0, 3.1, 3.1, 3.1][..], 60.0, true),
            (CONTEXTS, "backend", 0, &[1.0, 2.0, 2.0, 2.0, 9.0, 2.9, 9.0], 60.0, false),
            (CONTEXTS, "late backend", 10, &[1.0, 9.0, 9.0, 9.0, 9.0, 9.0], 60.0, false),
            (RSS_ANON, "server", 0, &[1.0, 1.0, 100.0, 100.0, 100.0, 165.0, 100.0], 60.0, true),
            (RSS_ANON, "server", 0, &[1.0, 1.0, 100.0, 100.0, 100.0, 163.0, 100.0], 60.0, false),
            (RSS_ANON, "short run", 0, &[1.0, 1.0, 100.0, 100.0, 100.0, 900.0], 59.0, false),
            (RSS_ANON, RUNNER, 0, &[1.0, 1.0, 100.0, 100.0, 100.0, 900.0, 900.0], 60.0, false),
        ] {
            let growth = memory_growth(&gauges(name, of, first_s, mb), RULES, 10.0..end, 10.0);
            assert_eq!(!growth.is_empty(), grows, "{name} of {of}: {mb:?}");
        }
    }

    #[test]
    fn a_slope_is_per_hour_and_leaves_the_warm_up_out() {
        let trends = Trend::all("soak", &gauges("heap_bytes", "messages", 0, &[99.0, 1.0, 2.0, 3.0]), 10.0);
        assert_eq!(
            (trends[0].first, trends[0].last, trends[0].per_hour.round(), trends[0].samples),
            (MB, 3.0 * MB, 360.0 * MB, 3)
        );
        assert!(Trend::all("soak", &gauges("heap_bytes", "messages", 0, &[1.0, 2.0]), 10.0).is_empty());
    }
}
