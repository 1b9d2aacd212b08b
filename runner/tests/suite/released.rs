//! What the released version stored opens whole. The files are in `tests/format-1`.

use std::fs;
use std::path::Path;

use axum::Json;
use serde_json::{Value, json};

use crate::rig::{Sandbox, Scripted};

/// Each run, with the exit code of its verdict.
const RUNS: [(&str, i32); 4] = [("passed", 0), ("leak", 1), ("stale-edit", 1), ("load", 0)];

fn with_released_files() -> Sandbox {
    let sandbox = Sandbox::new();
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1/.");
    assert!(sandbox.program("cp").arg("-R").arg(files).arg(".").status().unwrap().success());
    sandbox
}

fn read(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_slice(&fs::read(sandbox.path(name)).unwrap()).unwrap()
}

#[test]
fn verify_gives_the_released_verdicts_findings_and_metrics() {
    let sandbox = with_released_files();
    for (run, code) in RUNS {
        let released = read(&sandbox, &format!("artifacts/runs/{run}/results.json"));
        let now = sandbox.run(&format!("verify artifacts/runs/{run} --json"), &[]).expect(code, "").results();
        for member in ["verdict", "reasons", "findings", "metrics", "slowest", "trends"] {
            assert_eq!(now[member], released[member], "`{member}` of {run}");
        }
    }
}

#[test]
fn a_released_run_is_reported_and_makes_and_meets_a_released_baseline() {
    let sandbox = with_released_files();
    for (run, _) in RUNS {
        sandbox.run(&format!("report artifacts/runs/{run} --format html"), &[]).expect(0, "</html>");
    }
    sandbox.run("baseline artifacts/runs/passed --output again.json", &[]).expect(0, "");
    assert_eq!(read(&sandbox, "again.json"), read(&sandbox, "baseline.json"));
    let compared = sandbox.run("compare baseline.json artifacts/runs/stale-edit --json", &[]).expect(1, "stale");
    assert_eq!(compared.results()["budgets"][0]["regression"]["outcome"], "within");
}

#[test]
fn a_released_load_is_replayed_on_its_corpus_with_its_scenario_and_target_file() {
    let sandbox = with_released_files();
    let server = Scripted::start(|_, _| async { Json(json!({ "hits": [] })) });
    let line = format!("replay scenario.toml --json --target target.toml --url {} --allow-writes", server.url);
    let run = sandbox.run(&line, &[]).expect(1, "");
    assert!(run.findings().contains(&"missing_hit in messages".into()), "{:?}", run.findings());
    // The first searcher goes by the id that the load captured.
    assert!(server.requests("/search").iter().any(|request| request.contains("User 7003")));
    assert!(!run.stderr.contains("generating"), "{}", run.stderr);
}
