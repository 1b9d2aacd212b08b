//! `report.html`: one page without a script, which asks for nothing else.

mod latency;
mod mixed;
mod plot;
mod recall;
mod trend;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};
use searchbench_history::Command;
use searchbench_judge::{Ground, Results, Timings, dotted};
use searchbench_shared::scenario::PhaseKind;
use searchbench_shared::text::printable;
use serde_json::json;

use self::latency::PhaseCharts;
use super::grid::{self, costs, figures, gate};
use super::sentences;
use crate::grid::Tone;
use crate::report::Report;
use crate::words::{count, moment};

/// minijinja escapes every value in a template whose name ends in `.html`.
const TEMPLATES: [(&str, &str); 3] = [
    ("page.html", include_str!("page.html")),
    ("parts.html", include_str!("parts.html")),
    ("page.css", include_str!("page.css")),
];

pub(super) fn html(report: &Report, phases: &[Timings]) -> Result<String> {
    let results = report.results;
    let timed = phases.iter().filter(|phase| phase.plan.kind.is_timed() && phase.plan.kind != PhaseKind::Semantic);
    let settings = json!({
        "searchbench": results.version,
        "corpus_key": results.corpus_key,
        "workload_key": results.workload_key,
        "target": results.target,
        "host": results.profile,
    });
    let mut page = json!({
        "scenario": results.scenario.name,
        "target": results.target.name,
        "started": moment(&results.started_at),
        "messages": results.messages().map(|messages| count(messages.into())),
        "verdict": results.verdict,
        "tone": Tone::of(results.verdict),
        "meaning": meaning(report),
        "verdict_line": sentences::verdict(results),
        "coverage": sentences::coverage(results),
        "reasons": results.reasons,
        "cautions": sentences::cautions(results),
        "hints": results.hints,
        "notes": results.notes,
        "particulars": sentences::particulars(results),
        "summary": sentences::settings(results),
        "matrix": grid::access::matrix(&results.access),
        "inquiries": grid::access::inquiries(&results.access),
        "rights_changes": grid::access::changes(&results.access),
        "budgets": gate::budgets(results),
        "findings": results.findings,
        "changes": gate::changes(results),
        "trend": gate::trend(report.earlier, results),
        "trend_plots": trend::plots(report),
        "quality": figures::metrics(results, |name| figures::is_ranking(results, name)),
        "cells": grid::semantic::cells(results),
        "recall_plots": recall::plots(report),
        "latency": figures::phases(results),
        "phases": timed.filter_map(|phase| PhaseCharts::new(report, phase).transpose()).collect::<Result<Vec<_>>>()?,
        "sixths": grid::mixed::sixths(results),
        "gauge_plots": mixed::gauges(report)?,
        "trends": grid::mixed::trends(results),
        "slowest": figures::slowest(results, |slow| report.baseline_of_request(slow, phases)),
        "postgres": figures::postgres(results),
        "scans": figures::scans(results),
        "statements": figures::statements(results),
        "sizes": costs::sizes(results, |metric| report.baseline_of(metric)),
        "maintenance": costs::maintenance(results),
        "metrics": figures::metrics(results, |_| true),
        "scenario_keys": figures::settings(scenario_keys(results)),
        "other_keys": figures::settings(dotted(&settings)),
    });
    spell_out(&mut page);
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    Ok(environment.get_template(TEMPLATES[0].0)?.render(Value::from(Serde(&page)))?)
}

fn meaning(Report { results, .. }: &Report) -> &'static str {
    match results.grounds().next().map(|(ground, _)| ground) {
        None if results.command == Command::Load => "The load is complete. No search was measured.",
        None => "No answer was wrong, and no budget fails the run.",
        Some(Ground::WrongAnswer) => "The server gave wrong answers. The findings below have examples.",
        Some(Ground::Errors) => "Too many requests got no valid answer.",
        Some(Ground::Budget) => "No answer was wrong, but a budget is missed.",
        Some(Ground::Regression) => "No answer was wrong, but the server is worse than its baseline.",
        Some(Ground::Failure) => "searchbench or its environment failed, so the run is no verdict on the server.",
        Some(Ground::Interrupted | Ground::Terms | Ground::Lateness | Ground::Unclear) => {
            "This run cannot tell whether the server meets its budgets."
        }
        Some(Ground::NothingFound) => "This run cannot tell whether the server's answers are right.",
    }
}

/// The scenario's keys. An audit has no use for those of the corpus.
fn scenario_keys(results: &Results) -> impl Iterator<Item = (String, String)> {
    const OF_AUDIT: [&str; 6] = ["name", "queries.file", "queries.survey.", "replay.", "phases.", "budgets."];
    let is_used = |key: &str| results.messages().is_some() || OF_AUDIT.iter().any(|start| key.starts_with(start));
    dotted(&json!(results.scenario)).into_iter().filter(move |(key, _)| is_used(key))
}

/// Makes every text in `tree` printable.
fn spell_out(tree: &mut serde_json::Value) {
    match tree {
        serde_json::Value::String(text) => *text = printable(text),
        serde_json::Value::Array(items) => items.iter_mut().for_each(spell_out),
        serde_json::Value::Object(table) => table.values_mut().for_each(spell_out),
        _ => {}
    }
}
