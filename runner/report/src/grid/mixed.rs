//! The tables that only a mixed phase has.

use searchbench_judge::Results;
use searchbench_shared::text::signed_percent;

use super::{Grid, code, plain};
use crate::words::{bytes, number};

/// The p95 of each operation of a soak, sixth by sixth.
pub(crate) fn sixths(results: &Results) -> Grid {
    let rows = results.metrics.iter().filter_map(|(name, drift)| {
        let (phase, operation) = name.strip_suffix(".p95_drift")?.split_once(".operation.")?;
        let p95s = (1..=6).map(|nth| results.metrics.get(&format!("{phase}.sixth.{nth}.{operation}.p95_ms")).copied());
        let label = plain(format!("{phase} {operation}"));
        Some([label].into_iter().chain(p95s.map(number).map(plain)).chain([plain(signed_percent(*drift))]).collect())
    });
    Grid::new(&["p95_ms by sixth", "1", "2", "3", "4", "5", "6", "drift"], 1, rows)
}

/// Each sampled value at the start and the end of the window.
pub(crate) fn trends(results: &Results) -> Grid {
    let rows = results.trends.iter().map(|trend| {
        let shown = |value: f64| match trend.name.ends_with("_bytes") {
            true => format!("{}{}", if value < 0.0 { "-" } else { "" }, bytes(value.abs())),
            false => number(value),
        };
        let figures = [trend.first, trend.last, trend.per_hour].map(shown).map(plain);
        [plain(&trend.phase), code(&trend.name), plain(&trend.of)].into_iter().chain(figures).collect()
    });
    Grid::new(&["phase", "value", "of", "first", "last", "per hour"], 3, rows)
}
