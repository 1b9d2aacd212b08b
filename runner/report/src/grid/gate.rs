//! The tables of budgets, of changes against the baselines, and of several runs.

use indexmap::IndexSet;
use searchbench_judge::{BudgetRow, Change, Outcome, Results, Standing};
use searchbench_shared::scenario::{Budget, Comparison, FailOn, Scenario};
use searchbench_shared::text::{clipped, percent, signed_percent};

use super::{Cell, Grid, Tone, code, plain};
use crate::cells;
use crate::words::{moment, number};

/// How much of its first reason a run has in a trend.
const REASON_LETTERS: usize = 100;

/// The budgets as a scenario states them.
pub(crate) fn rules(scenario: &Scenario) -> Grid {
    let row = |(name, budget): (&String, &Budget)| {
        let limit = budget.regression_limit().map(|limit| match budget.min_difference {
            0.0 => percent(limit),
            least => format!("{}, from a difference of {least}", percent(limit)),
        });
        let fails = match (budget.threshold(), &limit, budget.fail_on) {
            _ if budget.is_advisory() => "never: advisory",
            (None, ..) => "a regression",
            (_, None, _) => "the threshold",
            (.., FailOn::Both) => "both together",
            _ => "either",
        };
        let threshold = threshold(budget.threshold(), budget.comparison(), budget.tolerance);
        vec![code(name), code(&budget.metric), plain(threshold), plain(limit.unwrap_or_default()), plain(fails)]
    };
    Grid::new(&["budget", "metric", "threshold", "largest regression", "fails on"], 5, scenario.budgets.iter().map(row))
}

fn threshold(threshold: Option<f64>, comparison: Comparison, tolerance: f64) -> String {
    let sign = if comparison == Comparison::AtMost { "<=" } else { ">=" };
    let tolerance =
        if tolerance > 0.0 { format!(" {}", signed_percent(comparison.worsening(tolerance))) } else { String::new() };
    threshold.map(|threshold| format!("{sign} {threshold}{tolerance}")).unwrap_or_default()
}

pub(crate) fn budgets(results: &Results) -> Grid {
    let row = |row: &BudgetRow| {
        let change = results.change(&row.metric);
        let limit =
            row.regression.as_ref().map(|regression| signed_percent(row.comparison.worsening(regression.limit)));
        let tone = match row.standing {
            Standing::Met => Tone::Plain,
            Standing::Tolerated | Standing::Late => Tone::Doubtful,
            Standing::Missed | Standing::Unmeasured => Tone::Bad,
        };
        vec![
            code(&row.name),
            code(&row.metric),
            tone.cell(row.value.map_or("none".into(), number)),
            plain(threshold(row.threshold, row.comparison, row.tolerance)),
            plain(number(change.map(|change| change.baseline))),
            change_tone(row).cell(change.and_then(|change| change.share).map(signed_percent).unwrap_or_default()),
            plain(limit.unwrap_or_default()),
            pass(row),
            plain(number(row.samples.map(|samples| samples as f64))),
        ]
    };
    let header = ["budget", "metric", "value", "threshold", "baseline", "change", "limit", "pass", "samples"];
    Grid::new(&header, 2, results.budgets.iter().map(row)).trimmed()
}

fn pass(row: &BudgetRow) -> Cell {
    match (row.pass, row.advisory) {
        (true, _) if row.threshold.is_none() && row.regression.is_none() => Tone::Doubtful.cell("no baseline"),
        (true, false) => Tone::Good.cell("yes"),
        (true, true) => Tone::Good.cell("yes (advisory)"),
        (false, true) => Tone::Doubtful.cell("no (advisory)"),
        (false, false) => Tone::Bad.cell("no"),
    }
}

fn change_tone(row: &BudgetRow) -> Tone {
    match row.regression.as_ref().map(|regression| regression.outcome) {
        None | Some(Outcome::Within) => Tone::Plain,
        Some(Outcome::Unclear | Outcome::Late) => Tone::Doubtful,
        Some(Outcome::Regressed) => Tone::Bad,
    }
}

pub(crate) fn changes(results: &Results) -> Grid {
    let range = |low: String, high: String| if low == high { String::new() } else { format!("{low} to {high}") };
    let row = |(metric, change): (&String, &Change)| {
        let [low, high] = change.interval.map(|end| end.map(signed_percent).unwrap_or_default());
        let budget = results.budgets.iter().find(|row| row.metric == *metric && row.regression.is_some());
        vec![
            code(metric),
            plain(number(change.baseline)),
            plain(range(number(change.spread[0]), number(change.spread[1]))),
            plain(number(change.value)),
            budget.map_or(Tone::Plain, change_tone).cell(change.share.map(signed_percent).unwrap_or_default()),
            plain(if change.paired { format!("{low} to {high}") } else { String::new() }),
        ]
    };
    let rows = results.baselines.iter().flat_map(|compared| &compared.changes).map(row);
    Grid::new(&["metric", "baseline", "spread", "this run", "change", "95% interval"], 1, rows).trimmed()
}

/// The metrics that a trend follows: those of the newest run's budgets, and the p95 of each phase but a semantic one.
pub(crate) fn followed(newest: &Results) -> IndexSet<String> {
    let p95 = newest.scenario.phases.keys().map(|phase| format!("{phase}.p95_ms"));
    let budgeted = newest.scenario.budgets.values().map(|budget| budget.metric.clone());
    budgeted
        .chain(p95.filter(|metric| newest.metrics.contains_key(metric) && !cells::Cell::owns(newest, metric)))
        .collect()
}

/// One row per run, the oldest first. A single run has no trend.
pub(crate) fn trend(earlier: &[Results], newest: &Results) -> Grid {
    let metrics = followed(newest);
    let row = |(run, nth): (&Results, usize)| {
        let other = (run.workload_key != newest.workload_key).then_some("another corpus or workload");
        let remark = Vec::from_iter(other.into_iter().chain(run.reasons.first().map(String::as_str))).join("; ");
        let verdict = Tone::of(run.verdict).cell(run.verdict);
        let values = metrics.iter().map(|metric| plain(number(run.metrics.get(metric).copied())));
        [plain(nth), plain(moment(&run.started_at)), verdict, code(&clipped(&remark, REASON_LETTERS))]
            .into_iter()
            .chain(values)
            .collect()
    };
    let header =
        Vec::from_iter(["run", "started", "verdict", "why"].into_iter().chain(metrics.iter().map(String::as_str)));
    Grid::new(&header, 4, earlier.iter().chain([newest]).zip(1..).filter(|_| !earlier.is_empty()).map(row))
}
