//! The table of recall and latency.

use searchbench_judge::Results;
use searchbench_shared::text::percent;

use super::{Grid, Tone, plain};
use crate::cells::{Cell, spelled};
use crate::words::number;

/// One row per semantic phase.
pub(crate) fn cells(results: &Results) -> Grid {
    let row = |cell: Cell| {
        let index = cell.used_index().map(|used| if used { plain("used") } else { Tone::Doubtful.cell("not used") });
        vec![
            plain(cell.name),
            plain(spelled(cell.settings(true).chain(cell.settings(false))).unwrap_or("the server's own".into())),
            plain(percent(cell.visible())),
            plain(cell.metric("recall_at_10").map(|recall| format!("{recall:.3}")).unwrap_or_default()),
            plain(cell.metric("short_page_share").map(percent).unwrap_or_default()),
            plain(number(cell.metric("p50_ms"))),
            plain(number(cell.metric("p95_ms"))),
            index.unwrap_or(plain("")),
        ]
    };
    let header = ["cell", "settings", "visible", "recall@10", "short pages", "p50_ms", "p95_ms", "index"];
    Grid::new(&header, 2, Cell::all(results).map(row)).trimmed()
}
