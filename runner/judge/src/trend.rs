//! How a sampled value changed.

use schemars::JsonSchema;
use searchbench_history::{Gauges, Series};
use serde::{Deserialize, Serialize};

/// How one sampled value changed over the window of a phase.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Trend {
    pub phase: String,
    pub name: String,
    /// The process or table that it is of, or its Prometheus labels.
    pub of: String,
    pub first: f64,
    pub last: f64,
    /// The slope of the line of least squares.
    pub per_hour: f64,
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
            let first = points.first()?.1;
            let last = points.last()?.1;
            let time = mean(&|at_s, _| at_s);
            let slope = mean(&|at_s, value| (at_s - time) * (value - first)) / mean(&|at_s, _| (at_s - time).powi(2));
            let phase = phase.into();
            let name = name.clone();
            let of = of.clone();
            let samples = points.len();
            slope.is_finite().then_some(Self { phase, name, of, first, last, per_hour: slope * 3600.0, samples })
        };
        gauges.0.iter().filter_map(trend).collect()
    }
}
