//! The results of a run, for a pull request's comment or a job's summary.
//!
//! Whatever a server may have written goes into code spans and blocks. Escaping would not do, since
//! GitHub makes links and mentions of the text that is left after it.

use searchbench_judge::{Finding, Ground, Results};
use searchbench_shared::scenario::Scenario;
use searchbench_shared::text::{clipped, printable};

use super::grid::{figures, gate, semantic};
use super::sentences;
use crate::grid::{Cell, Grid, Tone};
use crate::words::count;

/// GitHub takes 65,536 characters in a comment. The rest is for what a workflow adds.
const MAX_BYTES: usize = 60_000;
/// With these, the verdict and its reasons always fit.
const MAX_REASONS: usize = 10;
const MAX_LETTERS: usize = 1000;
const SHOWN_EXAMPLES: usize = 2;
const CUT: &str = "Some of this report is left out for its length. `report.html` has all of it.";

/// The verdict, its reasons and the budgets. Details are folded away.
pub(super) fn markdown(results: &Results, earlier: &[Results]) -> String {
    let reason = |(ground, reason)| if ground == Ground::Failure { code(reason) } else { prose(reason) };
    let more = results.reasons.len().checked_sub(MAX_REASONS + 1).map(|more| format!("and {} more", more + 1));
    let head = [
        format!("## searchbench {}: {}", prose(&results.scenario.name), sentences::verdict(results)),
        list(results.grounds().take(MAX_REASONS).map(reason).chain(more)),
        grid(gate::budgets(results)),
        list(sentences::cautions(results).iter().map(|caution| prose(caution))),
        list(results.hints.iter().map(|hint| format!("**Hint:** {}", prose(hint)))),
    ];
    let tail = [
        folded("What was tested", &list(sentences::coverage(results).iter().map(|line| prose(line)))),
        list(results.notes.iter().map(|note| prose(note))),
        grid(semantic::cells(results)),
        folded("Against the baseline", &grid(gate::changes(results))),
        folded("Trend", &grid(gate::trend(earlier, results))),
        folded("Latency", &grid(figures::phases(results))),
        folded("Slowest queries", &grid(figures::slowest(results, |_| None))),
        folded("PostgreSQL", &grid(figures::postgres(results))),
        folded("Other figures", &grid(figures::headlines(results))),
        prose(&sentences::settings(results).join("; ")),
    ];
    let blocks = head.into_iter().chain(results.findings.iter().map(finding)).chain(tail);
    let mut blocks = Vec::from_iter(blocks.filter(|block| !block.is_empty()));
    let mut room = MAX_BYTES - CUT.len();
    let all = blocks.len();
    blocks.retain(|block| room.checked_sub(block.len() + 2).map(|left| room = left).is_some());
    blocks.extend((blocks.len() < all).then(|| CUT.into()));
    blocks.join("\n\n")
}

/// The scenario's budgets, for a project's own docs.
pub fn budgets(scenario: &Scenario) -> String {
    if scenario.budgets.is_empty() {
        return format!("The scenario {} has no budgets.", code(&scenario.name));
    }
    let size = scenario.valid_for.as_ref().map(|least| {
        format!(
            "They hold for {} messages or more, and windows of {} s or more.",
            count(least.messages.into()),
            least.window_s
        )
    });
    let host = (scenario.profile.as_ref())
        .map(|profile| format!("They are measured on {} CPUs and {} GiB.", profile.cpus, profile.memory_gib));
    let terms = Vec::from_iter(size.into_iter().chain(host)).join(" ");
    format!("{}\n\n{terms}", grid(gate::rules(scenario))).trim_end().into()
}

fn finding(finding: &Finding) -> String {
    let lines = finding.examples.iter().take(SHOWN_EXAMPLES).flat_map(sentences::example);
    let examples = Vec::from_iter(lines.map(|text| line(&text))).join("\n");
    let fence = fence(&examples, 3);
    format!("**Finding:** {}\n\n{fence}text\n{examples}\n{fence}", prose(&sentences::finding(finding)))
}

fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items.map(|item| format!("- {item}"))).join("\n")
}

fn folded(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>") }
}

/// Without rows it is empty.
fn grid(Grid { header, text_columns, rows }: Grid) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let cell = |Cell { text, tone }: &Cell| match tone {
        _ if text.is_empty() => String::new(),
        Tone::Code => code(text).replace('|', "\\|"),
        Tone::Part => format!("&emsp;{}", prose(text)),
        Tone::Bad | Tone::Doubtful => format!("**{}**", prose(text)),
        Tone::Plain | Tone::Good => prose(text),
    };
    let rule = (0..header.len()).map(|at| if at < text_columns { "---" } else { "--:" }.into()).collect();
    let head: [Vec<String>; 2] = [header.iter().map(|title| prose(title)).collect(), rule];
    let lines = head.into_iter().chain(rows.iter().map(|row| row.iter().map(cell).collect()));
    Vec::from_iter(lines.map(|cells| format!("| {} |", cells.join(" | ")))).join("\n")
}

fn line(text: &str) -> String {
    clipped(&printable(text), MAX_LETTERS)
}

/// More backticks in a row than `text` has, and at least `least`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let text = line(text);
    let fence = fence(&text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// One line of text in which nothing is markup.
fn prose(text: &str) -> String {
    let letters = Vec::from_iter(line(text).chars());
    let is_in_word = |at: usize| {
        [at.wrapping_sub(1), at + 1].iter().all(|at| letters.get(*at).is_some_and(|letter| letter.is_alphanumeric()))
    };
    let mut prose = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let is_markup = match letter {
            '_' => !is_in_word(at),
            '<' | '>' => letters.get(at + 1) != Some(&'='),
            _ => "\\`*[]&|~#$".contains(*letter),
        };
        prose.extend(is_markup.then_some('\\').into_iter().chain([*letter]));
    }
    prose
}
