//! What the gauges of a phase add up to: their slopes, and the memory rules of a soak.

use std::ops::Range;

use anyhow::Result;
use searchbench_history::{CONTEXTS, Gauges, RSS_ANON, RUNNER, Series};
use searchbench_shared::scenario::Soak;

use crate::check::{Check, Conclusions, Phase};
use crate::finding::Kind;
use crate::oracle::Oracle;
use crate::trend::Trend;

const MB: f64 = 1e6;

#[derive(Default)]
pub(super) struct Samples;

impl Check for Samples {
    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        let Some(course) = phase.plan.as_ref().and_then(|plan| plan.course.as_ref()) else { return Ok(()) };
        let window = course.window_s();
        conclusions.trends.extend(Trend::all(&phase.name, &phase.gauges, window.start));
        conclusions.notes.extend_from_slice(&phase.incidents.omissions);

        let Some((soak, sample_s)) = phase.keys().and_then(|keys| keys.soak.zip(keys.sample_s)) else { return Ok(()) };
        if window.end - window.start < soak.rss_min_window_s {
            let note = format!("Not checked: anonymous memory; that takes a window of {} s.", soak.rss_min_window_s);
            conclusions.notes.push(note);
        }
        if lasting_backends(&phase.gauges, &window, sample_s).next().is_none() {
            let note = "Not checked: memory contexts; no backend was sampled from the warm-up to the end.";
            conclusions.notes.push(note.into());
        }
        for detail in memory_growth(&phase.gauges, soak, window, sample_s) {
            conclusions.findings.failed(Kind::MemoryGrowth, &phase.name, detail);
        }
        Ok(())
    }
}

/// The processes that break a memory rule, in words. `window` counts from the start of the phase.
fn memory_growth(gauges: &Gauges, soak: Soak, window: Range<f64>, sample_s: f64) -> Vec<String> {
    // Caches fill and empty, so only a floor that rises shows a leak.
    let contexts = lasting_backends(gauges, &window, sample_s).filter_map(|(of, series)| {
        let growth = rise(series, &window, f64::min).filter(|growth| *growth > soak.context_growth_mb)?;
        Some(format!("the lowest total of the memory contexts of {of} is {growth:.1} MB higher in the second half"))
    });
    let is_long = window.end - window.start >= soak.rss_min_window_s;
    let warm = window.start.max(soak.rss_warmup_s)..window.end;
    let resident = gauges.named(RSS_ANON).filter(|(of, _)| is_long && *of != RUNNER).filter_map(|(of, series)| {
        let growth = rise(series, &warm, f64::max).filter(|growth| *growth > soak.rss_growth_mb)?;
        Some(format!("the anonymous memory of {of} peaks {growth:.0} MB higher in the second half"))
    });
    contexts.chain(resident).collect()
}

/// The backends that lived throughout: from the warm-up, where there is one, since a new backend is
/// still filling its caches.
fn lasting_backends<'a>(
    gauges: &'a Gauges,
    window: &Range<f64>,
    sample_s: f64,
) -> impl Iterator<Item = (&'a str, &'a Series)> {
    // A total reaches the log after its sample, so the last one may be missing.
    let born_by = (window.start - sample_s / 2.0).max(sample_s / 2.0);
    let lives_to = window.end - 2.0 * sample_s;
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
