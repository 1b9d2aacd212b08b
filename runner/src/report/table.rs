//! The results of a run, for a terminal.

use comfy_table::{CellAlignment, Table, presets};
use searchbench_shared::scenario::Comparison;

use super::printable;
use crate::findings::{Asked, Example};
use crate::judge::Results;
use crate::record::Command;

/// `results.json` has more of both.
const SHOWN_EXAMPLES: usize = 3;
const SHOWN_IDS: usize = 2;

/// The settings, the figures, the budgets, the findings, and last the verdict.
pub(crate) fn table(results: &Results) -> String {
    let verdict = [format!("verdict: {}", results.verdict)];
    let reasons = results.reasons.iter().map(|reason| format!("  {}", printable(reason)));
    let sections = [
        settings(results),
        phases(results),
        figures(results),
        lines(results.notes.iter().cloned()),
        budgets(results),
        findings(results),
        lines(verdict.into_iter().chain(reasons)),
    ];
    Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join("\n\n")
}

fn settings(results: &Results) -> String {
    let Results { scenario, target, profile, .. } = results;
    let mut settings = vec![
        format!(
            "scenario {}, seed {}, {} messages, target {}, rate limits {}",
            scenario.name, scenario.seed, scenario.corpus.messages, target.name, scenario.rate_limits
        ),
        format!("profile {}: {} CPUs, {:.1} GiB", profile.mode, profile.host.cpus, profile.host.memory_gib),
    ];
    if let Some(postgres) = &profile.postgres {
        settings[1] += &format!(", PostgreSQL {}, fsync {}", postgres.postgres_version, postgres.fsync);
    }
    settings.extend(target.fault.iter().map(|fault| format!("the server has the deliberate fault {fault}")));
    if !target.not_supported.is_empty() {
        settings.push(format!("not supported by the target, and not run: {}", target.not_supported.join(", ")));
    }
    lines(settings.iter().map(|line| printable(line)))
}

fn phases(results: &Results) -> String {
    let columns =
        ["samples", "p50_ms", "p95_ms", "p99_ms", "max_ms", "send_lag_p99_ms", "achieved_rate", "error_share"];
    let rows = results.metrics.keys().filter_map(|name| name.strip_suffix(".samples")).filter_map(|group| {
        let cells = columns.map(|column| results.metrics.get(&format!("{group}.{column}")).copied());
        let label = group.split_once('.').map_or(group.into(), |(_, part)| format!("  {}", part.replace('.', " ")));
        (cells[0] > Some(0.0)).then(|| [label].into_iter().chain(cells.map(number)).collect())
    });
    grid(&[&["phase"][..], &columns].concat(), 1, rows)
}

fn figures(results: &Results) -> String {
    let headline = |name: &str| {
        let totals = ["load.seconds", "sizes.table_bytes", "sizes.search_index_bytes", "sizes.database_bytes"];
        let endings = ["_difference_ms", "_seconds_per_million", ".search_index_share"];
        totals.contains(&name)
            || endings.iter().any(|ending| name.ends_with(ending))
            || (results.command == Command::Load && name.starts_with("load."))
    };
    let rows = results.metrics.iter().filter(|(name, _)| headline(name));
    grid(&["metric", "value"], 1, rows.map(|(name, value)| vec![name.clone(), number(Some(*value))]))
}

fn budgets(results: &Results) -> String {
    let rows = results.budgets.iter().map(|budget| {
        vec![
            printable(&budget.name),
            budget.metric.clone(),
            number(budget.value),
            format!("{} {}", if budget.comparison == Comparison::AtMost { "<=" } else { ">=" }, budget.threshold),
            if budget.pass { "yes" } else { "no" }.into(),
            budget.samples.map_or_else(String::new, |samples| samples.to_string()),
            results.scenario.corpus.messages.to_string(),
            results.profile.mode.to_string(),
        ]
    });
    grid(&["budget", "metric", "value", "threshold", "pass", "samples", "messages", "profile"], 2, rows)
}

fn findings(results: &Results) -> String {
    lines(results.findings.iter().flat_map(|finding| {
        let heading = format!("{} in {}: {}. {}", finding.kind, finding.phase, finding.count, finding.meaning);
        let examples = finding.examples.iter().take(SHOWN_EXAMPLES).flat_map(example);
        [heading].into_iter().chain(examples).map(|line| printable(&line))
    }))
}

fn example(Example { request, detail }: &Example) -> Vec<String> {
    let Some(Asked { searcher, class, query, expected, returned, curl, .. }) = request else {
        return vec![format!("  {detail}")];
    };
    let ids = |ids: &[String]| match ids.len() {
        0 => "none".into(),
        count if count > SHOWN_IDS => format!("{} and more", ids[..SHOWN_IDS].join(", ")),
        _ => ids.join(", "),
    };
    let lines = [
        format!("  {searcher} asked {class} `{query}`: {detail}"),
        format!("    expected: {}", ids(expected)),
        format!("    returned: {}", ids(returned)),
    ];
    lines.into_iter().chain(curl.iter().map(|curl| format!("    {curl}"))).collect()
}

/// A table whose first `text_columns` are set left and the rest right. Without rows it is empty.
fn grid(header: &[&str], text_columns: usize, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if at < text_columns { CellAlignment::Left } else { CellAlignment::Right });
    }
    if table.is_empty() { String::new() } else { table.trim_fmt() }
}

fn number(value: Option<f64>) -> String {
    match value {
        None => String::new(),
        Some(value) if value.fract() == 0.0 => format!("{value}"),
        Some(value) if value.abs() < 1.0 => format!("{value:.3}"),
        Some(value) => format!("{value:.1}"),
    }
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    Vec::from_iter(lines).join("\n")
}
