//! `--baseline`, `compare`, `baseline` and `report` on real runs.

use std::fs;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;

use crate::rig::{Loaded, Proxy, Running, Sandbox};

/// A median that may not regress. The delay below is far beyond any noise.
const GATED: [&str; 3] = [
    "phases={prefix=false, probe=false}",
    "budgets.median={metric='messages.p50_ms', max_regression=0.2, min_difference=200}",
    "read_back.threads=1",
];

/// Renames the newest run's folder, as a download of it would.
fn name_newest(sandbox: &Sandbox, name: &str) {
    fs::rename(sandbox.newest_run(), sandbox.path(name)).unwrap();
}

#[test]
fn a_slower_server_fails_against_a_baseline_in_every_verb_and_format() {
    let loaded = Loaded::start();
    let sandbox = &loaded.sandbox;
    loaded.replay(&Proxy::faithful(&loaded), &GATED).expect(0, "report.html");
    name_newest(sandbox, "fast");
    sandbox.run("baseline fast", &[]).expect(0, "baseline: baseline.json");

    let slow = Proxy::start(&loaded, |search| async {
        tokio::time::sleep(Duration::from_secs(4)).await;
        Json(search.forward().await)
    });
    let mut command = loaded.replay_command(&slow, &GATED);
    let run = Running::start(command.args(["--baseline", "baseline.json"]))
        .finish()
        .expect(1, "median: messages.p50_ms regressed");
    crate::documents::assert_results_fit_their_schema(&run.results());
    name_newest(sandbox, "slow");

    let saved = fs::read_to_string(sandbox.path("baseline.json")).unwrap();
    fs::write(sandbox.path("windows.json"), format!("\u{feff}{}", saved.replace('\n', "\r\n"))).unwrap();
    fs::remove_file(sandbox.path("baseline.json")).unwrap();
    for (line, code) in
        [("report slow", 0), ("verify slow", 1), ("compare fast slow", 1), ("compare windows.json slow", 1)]
    {
        assert_eq!(sandbox.run(&format!("{line} --json"), &[]).expect(code, "").results(), run.results(), "{line}");
    }
    sandbox.run("compare slow fast", &[]).expect(0, "verdict: pass");
    let page = sandbox.run("report slow --format html", &[]).expect(0, "p95, baseline").stdout;
    assert!(page == fs::read_to_string(sandbox.path("slow/report.html")).unwrap());
    for (format, text) in [
        ("markdown", "## searchbench tiny: fail"),
        ("junit", "<failure"),
        ("bencher", "tiny/reference/messages.p50_ms"),
    ] {
        sandbox.run(&format!("report slow --format {format}"), &[]).expect(0, text);
    }
    let trend = sandbox.run("report slow fast", &[]).expect(0, "verdict: fail").stdout;
    let verdicts = trend.lines().filter(|line| line.starts_with(['1', '2'])).map(|line| line.split_whitespace().nth(4));
    assert_eq!(Vec::from_iter(verdicts), [Some("pass"), Some("fail")]);
    sandbox.run("report slow fast --format junit", &[]).expect(2, "this format holds one run");
}

#[test]
fn a_bad_baseline_exits_2_with_its_cause_before_the_run() {
    let loaded = Loaded::start();
    let sandbox = &loaded.sandbox;
    name_newest(sandbox, "load");
    loaded.replay(&Proxy::start(&loaded, |_| async { StatusCode::BAD_GATEWAY }), &GATED).expect(1, "");
    name_newest(sandbox, "broken");
    loaded.replay(&Proxy::faithful(&loaded), &GATED).expect(0, "");
    name_newest(sandbox, "good");
    sandbox.run("baseline good --output good.json", &[]).expect(0, "");
    let good = fs::read_to_string(sandbox.path("good.json")).unwrap();
    for (name, text) in [
        ("cut.json", &good[..good.len() - 40]),
        ("newer.json", &good.replace("\"format\": 1", "\"format\": 2")),
        ("edited.json", &good.replace("\"messages\": [", "\"messages\": [1,")),
    ] {
        fs::write(sandbox.path(name), text).unwrap();
    }
    for (baseline, cause) in [
        ("missing.json", "cannot read missing.json: No such file"),
        ("cut.json", "cannot read cut.json: EOF while parsing"),
        ("newer.json", "its format is 2, and this searchbench reads 1"),
        ("edited.json", "`latency_us` does not fit the phase `messages`"),
        ("good/results.json", "name a run folder, or a file that `searchbench baseline RUN` wrote"),
        ("tmp", "tmp is not a run folder"),
        ("load", "`load` measures no search"),
        ("broken", "its figures mislead: 40 of 40 requests"),
    ] {
        sandbox.run(&format!("run tiny.toml --baseline good.json --baseline {baseline}"), &GATED).expect(2, cause);
        sandbox
            .run(&format!("compare {baseline} good"), &[])
            .expect(2, if baseline == "edited.json" { "the run itself" } else { cause });
    }
    sandbox.run("run tiny.toml --baseline good --seed 2", &GATED).expect(2, "another corpus: seed was 1 and is now 2");
    sandbox.run("baseline broken --output good.json", &[]).expect(2, "cannot be a baseline");
    assert!(
        sandbox.list("artifacts/runs").is_empty() && fs::read_to_string(sandbox.path("good.json")).unwrap() == good
    );

    fs::remove_dir_all(sandbox.path("broken/history")).unwrap();
    sandbox.run("compare good broken", &[]).expect(2, "history/messages.00000.parquet is missing");
}

#[test]
fn the_docs_show_the_budgets_as_report_prints_them() {
    let printed = Sandbox::new().run("report --budgets search", &[]).expect(0, "2,000,000 messages").stdout;
    assert!(include_str!("../../../../docs/budgets.md").contains(printed.split("\n\n").next().unwrap()), "{printed}");
}
