//! The tables of what the search index costs in space and in maintenance.

use searchbench_judge::Results;

use super::{Grid, plain};
use crate::words::{bytes, duration};

/// The sizes of installations that a maintenance window is estimated for.
const MILLIONS: [f64; 3] = [1.0, 10.0, 100.0];

/// `before` gives the baselines' value of a metric.
pub(crate) fn sizes(results: &Results, before: impl Fn(&str) -> Option<f64>) -> Grid {
    let parts = [
        ("table", "message table"),
        ("search_index", "search indexes"),
        ("vector_index", "vector indexes"),
        ("database", "whole database"),
    ];
    let rows = parts.into_iter().filter_map(|(part, label)| {
        let name = format!("sizes.{part}_bytes");
        let size = results.metrics.get(&name)?;
        let per_million = results.metrics.get(&format!("{name}_per_million"))?;
        let before = before(&name).map(bytes).unwrap_or_default();
        Some(vec![plain(label), plain(bytes(*size)), plain(before), plain(bytes(*per_million))])
    });
    Grid::new(&["part", "size", "baseline", "per million messages"], 1, rows).trimmed()
}

/// The measured rewrite, scaled in proportion.
pub(crate) fn maintenance(results: &Results) -> Grid {
    let rows = MILLIONS.into_iter().filter_map(|millions| {
        let scaled = |name: &str| Some(results.metrics.get(&format!("{name}_per_million"))? * millions);
        let rewrite = scaled("rewrite.rewrite_seconds")?;
        let build = scaled("rewrite.index_build_seconds")?;
        let times = [rewrite, build, rewrite + build].map(duration);
        let size = bytes(scaled("sizes.table_bytes")? + scaled("sizes.search_index_bytes")?);
        Some([format!("{millions} million")].into_iter().chain(times).chain([size]).map(plain).collect())
    });
    Grid::new(&["messages", "rewrite", "index build", "window", "table and search indexes"], 1, rows)
}
