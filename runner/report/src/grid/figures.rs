//! The tables of what was measured.

use searchbench_history::{Activity, Command};
use searchbench_judge::{Results, Slow};
use searchbench_shared::scenario::Measure;
use searchbench_shared::text::percent;

use super::{Cell, Grid, Tone, code, plain};
use crate::cells;
use crate::words::{bytes, count, number};

/// Each phase, and below it its classes and bands.
pub(crate) fn phases(results: &Results) -> Grid {
    let columns =
        ["samples", "p50_ms", "p95_ms", "p99_ms", "max_ms", "send_lag_p99_ms", "achieved_rate", "error_share"];
    let rows = results.metrics.keys().filter_map(|name| name.strip_suffix(".samples")).filter_map(|group| {
        let cells = columns.map(|column| results.metrics.get(&format!("{group}.{column}")).copied());
        let label = match group.split_once('.') {
            Some((_, part)) => Tone::Part.cell(cells[1].map(|_| part.replace('.', " "))?),
            None => plain(group),
        };
        (cells[0] > Some(0.0)).then(|| [label].into_iter().chain(cells.map(number).map(plain)).collect())
    });
    Grid::new(&[&["phase"][..], &columns].concat(), 1, rows).trimmed()
}

/// The figures that no other table has, and that most readers want.
pub(crate) fn headlines(results: &Results) -> Grid {
    let is_headline = |name: &str| {
        let totals = ["load.seconds", "sizes.table_bytes", "sizes.search_index_bytes", "sizes.database_bytes"];
        let endings = [
            "_difference_ms",
            ".auc",
            "_seconds_per_million",
            ".search_index_share",
            ".vector_index_seconds",
            ".vector_index_bytes",
        ];
        let of_mix = [
            ".held_rate",
            ".missed_rate",
            ".health_notice_s",
            ".recovered_s",
            ".searchable_p95_ms",
            ".rights_changes",
            ".rights_shown_max_ms",
        ];
        totals.contains(&name)
            || endings.iter().chain(&of_mix).any(|ending| name.ends_with(ending))
            || is_ranking(results, name)
            || (results.command == Command::Load && name.starts_with("load."))
    };
    metrics(results, is_headline)
}

/// Whether a metric says how good the hits are, and is not in the table of cells.
pub(crate) fn is_ranking(results: &Results, metric: &str) -> bool {
    Measure::of(metric) == Measure::Quality && !cells::Cell::owns(results, metric)
}

/// The metrics that are `wanted`.
pub(crate) fn metrics(results: &Results, wanted: impl Fn(&str) -> bool) -> Grid {
    let rows = results.metrics.iter().filter(|(name, _)| wanted(name));
    Grid::new(&["metric", "value"], 1, rows.map(|(name, value)| vec![code(name), plain(number(*value))]))
}

/// Values by their key.
pub(crate) fn settings(keys: impl IntoIterator<Item = (String, String)>) -> Grid {
    Grid::new(&["key", "value"], 2, keys.into_iter().map(|(key, value)| vec![code(&key), plain(value)]))
}

/// `before` gives the milliseconds that the baselines took for the same request.
pub(crate) fn slowest(results: &Results, before: impl Fn(&Slow) -> Option<f64>) -> Grid {
    let row = |slow: &Slow| {
        let kind = slow.band.map_or(slow.class.to_string(), |band| format!("{}, {band}", slow.class));
        let hits = slow.hits.map_or(Tone::Bad.cell("failed"), plain);
        let now = plain(number(slow.elapsed_ms));
        let before = plain(number(before(slow)));
        vec![plain(&slow.phase), code(&slow.query), plain(kind), now, before, hits, plain(slow.query_index)]
    };
    let header = ["phase", "query", "class, band", "ms", "baseline ms", "hits", "query_index"];
    Grid::new(&header, 3, results.slowest.iter().map(row)).trimmed()
}

/// What PostgreSQL did in each phase.
pub(crate) fn postgres(results: &Results) -> Grid {
    let row = |Activity { phase, .. }: &Activity| {
        let cell = |name: &str, words: fn(f64) -> String| {
            plain(results.metrics.get(&format!("{phase}.postgres.{name}")).copied().map_or("unknown".into(), words))
        };
        let whole = |value| count(value as u64);
        vec![
            plain(phase),
            cell("index_scans", whole),
            cell("text_index_scans", whole),
            cell("sequential_scans", whole),
            cell("buffer_hit_share", |share| format!("{:.1}%", share * 100.0)),
            cell("temp_files", whole),
            cell("temp_bytes", bytes),
            cell("pending_pages", whole),
        ]
    };
    let header = [
        "phase",
        "index scans",
        "of text indexes",
        "sequential scans",
        "buffer hits",
        "temporary files",
        "their size",
        "GIN pending pages",
    ];
    Grid::new(&header, 1, results.postgres.iter().map(row))
}

/// PostgreSQL's scans by table.
pub(crate) fn scans(results: &Results) -> Grid {
    let rows = results.postgres.iter().flat_map(|activity| {
        activity.tables.iter().map(|table| {
            let indexes = activity.text_indexes.iter().filter(|index| index.table == table.name);
            let text_scans = indexes.map(|index| index.scans).reduce(|all, more| all + more);
            let counts = [Some(table.index_scans), text_scans, Some(table.sequential_scans)];
            let counts = counts.map(|scans| plain(scans.map(|scans| count(scans as u64)).unwrap_or_default()));
            [plain(&activity.phase), code(&table.name)].into_iter().chain(counts).collect()
        })
    });
    Grid::new(&["phase", "table", "index scans", "of text indexes", "sequential scans"], 2, rows)
}

pub(crate) fn statements(results: &Results) -> Grid {
    let rows = results.postgres.iter().flat_map(|activity| {
        let statements = activity.statements.as_deref().unwrap_or_default();
        let all_ms: f64 = statements.iter().map(|statement| statement.total_ms).sum();
        statements.iter().map(move |statement| -> Vec<Cell> {
            vec![
                plain(&activity.phase),
                code(&statement.sql),
                plain(count(statement.calls as u64)),
                plain(number(statement.total_ms / statement.calls as f64)),
                plain(percent(statement.total_ms / all_ms)),
            ]
        })
    });
    Grid::new(&["phase", "statement", "calls", "mean ms", "share"], 2, rows)
}
