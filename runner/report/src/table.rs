//! The results of a run, for a terminal.

use comfy_table::{CellAlignment, Table, presets};
use searchbench_judge::Results;
use searchbench_shared::text::printable;

use super::grid::{figures, gate, mixed, semantic};
use super::sentences;
use crate::grid::{Cell, Grid, Tone};

/// `results.json` has more.
const SHOWN_EXAMPLES: usize = 3;

/// The settings, the figures, the budgets, the findings, and last the verdict.
pub(super) fn table(results: &Results, earlier: &[Results]) -> String {
    let reasons = results.reasons.iter().map(|reason| format!("  {reason}"));
    let sections = [
        lines(sentences::settings(results)),
        grid(figures::phases(results)),
        grid(mixed::sixths(results)),
        grid(figures::postgres(results)),
        grid(semantic::cells(results)),
        grid(figures::headlines(results)),
        lines(results.notes.iter().cloned()),
        grid(gate::changes(results)),
        grid(gate::trend(earlier, results)),
        grid(budgets(results)),
        findings(results),
        lines(results.hints.iter().map(|hint| format!("hint: {hint}"))),
        lines(sentences::cautions(results).iter().map(|caution| format!("note: {caution}"))),
        lines(sentences::coverage(results)),
        lines([format!("verdict: {}", sentences::verdict(results))].into_iter().chain(reasons)),
    ];
    Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join("\n\n")
}

/// Each row names the corpus and the profile, so that it holds when it is quoted alone.
fn budgets(results: &Results) -> Grid {
    let mut budgets = gate::budgets(results);
    let Some(messages) = results.messages() else { return budgets };
    budgets.header.extend(["messages".into(), "profile".into()]);
    for row in &mut budgets.rows {
        row.extend([Tone::Plain.cell(messages), Tone::Plain.cell(results.profile.mode)]);
    }
    budgets
}

fn findings(results: &Results) -> String {
    lines(results.findings.iter().flat_map(|finding| {
        // One fault may break every pattern, and each has a finding of its own.
        let shown = if finding.pattern.is_some() { 1 } else { SHOWN_EXAMPLES };
        let examples = finding.examples.iter().take(shown).flat_map(sentences::example);
        [sentences::finding(finding)].into_iter().chain(examples.map(|line| format!("  {line}")))
    }))
}

/// Without rows it is empty.
fn grid(Grid { header, text_columns, rows }: Grid) -> String {
    let text = |cell: Cell| format!("{}{}", if cell.tone == Tone::Part { "  " } else { "" }, printable(&cell.text));
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(text)));
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if at < text_columns { CellAlignment::Left } else { CellAlignment::Right });
    }
    if table.is_empty() { String::new() } else { table.trim_fmt() }
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(lines.into_iter().map(|line| printable(&line))).join("\n")
}
