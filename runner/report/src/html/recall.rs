//! Recall against latency: one chart for each visible share.

use indexmap::IndexMap;
use searchbench_shared::text::percent;

use super::plot::{Axis, COLOURS, Curve, Plot};
use crate::cells::{Cell, spelled};
use crate::report::Report;
use crate::words::number;

/// Cells that differ only in their numbers, such as `ef_search`, share a line.
pub(super) fn plots(report: &Report) -> Vec<Plot> {
    let mut shares = IndexMap::<_, IndexMap<_, Vec<_>>>::new();
    let mut colours = IndexMap::new();
    let mut cells = Vec::from_iter(Cell::all(report.results).filter(|cell| cell.visible() > 0.0));
    cells.sort_by(|a, b| b.visible().total_cmp(&a.visible()));
    for cell in cells {
        let bare = || if cell.settings(true).next().is_some() { "by number" } else { "the server's own" }.into();
        let line = spelled(cell.settings(false)).unwrap_or_else(bare);
        let next = (colours.len() % COLOURS) as u8 + 1;
        colours.entry(line.clone()).or_insert(next);
        shares.entry(percent(cell.visible())).or_default().entry(line).or_default().push(cell);
    }
    shares.iter().map(|(share, lines)| plot(report, share, lines, &colours)).collect()
}

fn plot(report: &Report, share: &str, lines: &IndexMap<String, Vec<Cell>>, colours: &IndexMap<String, u8>) -> Plot {
    let point = |cell: &Cell, is_baseline: bool| {
        let [p95, recall] = ["p95_ms", "recall_at_10"].map(|name| {
            if is_baseline { report.baseline_of(&format!("{}.{name}", cell.name)) } else { cell.metric(name) }
        });
        p95.zip(recall)
    };
    let curves = Vec::from_iter(lines.iter().flat_map(|(line, cells)| {
        [true, false].map(|is_baseline| Curve {
            name: if is_baseline { format!("{line}, baseline") } else { line.clone() },
            colour: colours[line],
            is_baseline,
            points: cells.iter().filter_map(|cell| point(cell, is_baseline)).collect(),
        })
    }));
    let x = Axis::logarithmic("p95 in ms", curves.iter().flat_map(|curve| &curve.points).map(|(ms, _)| *ms));
    let mut plot = Plot::new(&format!("{share} visible"), x, Axis::linear("recall@10", 1.0, false), curves);
    for (line, cell) in lines.iter().flat_map(|(line, cells)| cells.iter().map(move |cell| (line, cell))) {
        let Some((ms, recall)) = point(cell, false) else { continue };
        let label = Vec::from_iter(cell.settings(true).map(|(_, value)| value)).join(", ");
        let text = format!("{}: {recall:.3} at {} ms", cell.name, number(ms));
        plot.mark((ms, recall), colours[line], cell.used_index() == Some(false), label, text);
        let budgets = report.results.budgets.iter().filter(|row| row.metric == format!("{}.recall_at_10", cell.name));
        budgets.filter_map(|row| row.threshold).for_each(|least| plot.rule(least, format!("budget: {least}")));
    }
    plot
}
