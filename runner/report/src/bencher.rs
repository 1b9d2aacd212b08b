//! The metrics of a run in the Bencher Metric Format, version 0.

use anyhow::Result;
use searchbench_judge::{Results, Verdict};
use searchbench_shared::scenario::Measure;
use serde_json::{Map, json};

/// One benchmark per metric, and one that is 1 unless the run passed.
pub(super) fn bencher(results: &Results) -> Result<String> {
    let failed = ("verdict", ("failed", f64::from(results.verdict != Verdict::Pass)));
    let metrics = results.metrics.iter().map(|(name, value)| (name.as_str(), measure(name, *value)));
    let benchmarks = [failed].into_iter().chain(metrics).map(|(name, (measure, value))| {
        (format!("{}/{}/{name}", results.scenario.name, results.target.name), json!({ measure: { "value": value } }))
    });
    Ok(serde_json::to_string_pretty(&Map::from_iter(benchmarks))?)
}

/// The slug of a metric's measure, and its value in that measure's unit. Bencher has `latency`,
/// in nanoseconds, `throughput` and `file-size` built in.
fn measure(name: &str, value: f64) -> (&'static str, f64) {
    let last = name.rsplit('.').next().unwrap_or(name);
    match Measure::of(name) {
        Measure::Quality => ("quality", value),
        Measure::Rate => ("throughput", value),
        _ if last.ends_with("_ms") => ("latency", (value * 1e6).round()),
        _ if last.contains("seconds") => ("seconds", value),
        _ if last.contains("bytes") => ("file-size", value),
        _ if last.ends_with("_share") || last.starts_with("auc") => ("share", value),
        _ => ("count", value),
    }
}
