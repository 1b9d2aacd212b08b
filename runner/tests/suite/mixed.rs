//! The scenarios beyond search, and the faults that prove them. They take their time, so
//! `make test-scenarios` runs them and `make test` does not.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::rig::{Finished, Loaded, Proxy, Running, Sandbox, eventually};

/// A short soak. Its rules keep their meaning, with their times and sizes cut down.
const SHORT_SOAK: [&str; 3] = [
    "replay={warmup_s=1, window_s=5, min_samples=1}",
    "phases.soak={sample_s=0.5, soak={rss_warmup_s=1, rss_min_window_s=5, rss_growth_mb=25, context_growth_mb=10}}",
    "valid_for=false",
];

/// The smoke forms share one corpus.
fn loaded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("load soak-smoke", &[]).expect(0, "verdict: pass");
    sandbox
}

/// A test's timings prove nothing, so the budgets are left out and their metrics are asked for instead.
fn replay(sandbox: &Sandbox, line: &str, sets: &[&str]) -> Finished {
    sandbox.run(&format!("replay {line} --json"), &[&["budgets=false"], sets].concat())
}

fn page(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.newest_run().join("report.html")).unwrap()
}

fn trend_names(results: &Value) -> Vec<&str> {
    results["trends"].as_array().unwrap().iter().map(|trend| trend["name"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "make test-scenarios"]
fn writes_stress_and_capacity_pass_with_their_figures() {
    let sandbox = loaded();
    let writes = replay(&sandbox, "writes-smoke", &[]).expect(0, "");
    for operation in ["create", "hot_create", "create_and_find", "resend", "edit", "delete", "search"] {
        assert!(writes.metric(&format!("writes.operation.{operation}.p95_ms")) > 0.0);
    }
    assert!(writes.metric("writes.searchable_p95_ms") > 0.0);
    assert!(sandbox.duckdb("SELECT DISTINCT query FROM history WHERE class = 'no_query'") == [json!({ "query": "" })]);
    for (fault, finding) in [("deleted-visible", "deleted_hit in writes"), ("stale-edit", "stale in writes")] {
        let findings = replay(&sandbox, &format!("writes-smoke --fault {fault}"), &[]).expect(1, "").findings();
        assert!(findings.contains(&finding.into()), "{fault}: {findings:?}");
    }

    let stress = replay(&sandbox, "stress-smoke", &[]).expect(0, "");
    assert_eq!(stress.metric("stress.stage.peak.planned_rate"), 100.0);
    assert!(
        stress.metric("stress.operation.health.p95_ms") > 0.0
            && stress.metric("stress.operation.workflow.samples") > 0.0
    );
    assert!(trend_names(&stress.results()).iter().any(|name| name.starts_with("prometheus.")));
    crate::documents::assert_results_fit_their_schema(&stress.results());

    let capacity = replay(&sandbox, "capacity-smoke", &[]).expect(0, "");
    assert!(
        capacity.results()["metrics"]["capacity.missed_rate"]
            .as_f64()
            .is_none_or(|missed| missed > capacity.metric("capacity.held_rate"))
    );
    assert!(page(&sandbox).contains("By rate"));
}

#[test]
#[ignore = "make test-scenarios"]
fn a_staircase_stops_at_the_first_stage_that_misses() {
    let loaded = Loaded::start();
    let tiring = || {
        Proxy::start(&loaded, |search| async move {
            // It tires well within the second stage, as requests at a border may arrive in either order.
            match search.nth {
                ..130 => Ok(axum::Json(search.forward().await)),
                _ => Err(axum::http::StatusCode::SERVICE_UNAVAILABLE),
            }
        })
    };
    let proxy = tiring();
    let stages = [50, 60, 70, 80].map(|rate| format!("{{name='{rate}', seconds=2, rate={rate}}}")).join(", ");
    let phase = format!(
        "phases.stairs={{kind='mixed', warmup_s=0, max_error_share=1, stages=[{stages}], stage_budget={{p95_ms=29000, error_share=0}}}}"
    );
    let sets = ["phases={messages=false, prefix=false, probe=false}", &phase, "read_back.threads=1"];
    let run = loaded.replay(&proxy, &sets).expect(0, "");
    assert_eq!((run.metric("stairs.held_rate"), run.metric("stairs.missed_rate")), (50.0, 60.0));
    assert!(proxy.searches() < 100 + 120 + 140, "{}", proxy.searches());

    let lacking = [sets.as_slice(), &["target.operations.search.unsupported=['phrase', 'negation']"]].concat();
    let run = loaded.replay(&tiring(), &lacking).expect(0, "");
    assert_eq!(run.metric("stairs.held_rate"), run.metric("stairs.stage.50.samples") / 2.0);
    assert!(run.metric("stairs.held_rate") < 50.0);
}

#[test]
#[ignore = "make test-scenarios"]
fn recovery_allows_errors_during_an_outage_alone() {
    let sandbox = loaded();
    let run = replay(&sandbox, "recovery-smoke", &[]).expect(0, "");
    assert!(
        run.findings().is_empty()
            && run.metric("recovery.health_notice_s") > 0.0
            && run.metric("recovery.recovered_s") > 0.0
    );
    assert!(sandbox.duckdb("FROM history WHERE excused").len() > 20);
    assert!(
        fs::read_to_string(sandbox.newest_run().join("postgres.log"))
            .unwrap()
            .contains("automatic recovery in progress")
    );

    let run =
        sandbox.run("replay recovery-smoke --json --fault no-reconnect", &[]).expect(1, "recovered_s was not measured");
    assert!(run.findings().contains(&"bad_status in recovery".into()), "{:?}", run.findings());
}

#[test]
#[ignore = "make test-scenarios"]
fn a_soak_passes_and_each_of_its_faults_fails_it_for_its_own_reason() {
    let sandbox = loaded();
    let results = replay(&sandbox, "soak-smoke", &[]).expect(0, "").results();
    let sampled = "rss_anon_bytes rss_file_bytes rss_shared_bytes memory_context_bytes heap_bytes toast_bytes index_bytes \
                   live_tuples dead_tuples approx_dead_bytes autovacuum_runs wal_bytes notification_queue_share commits \
                   rollbacks deadlocks";
    assert!(
        sampled.split_whitespace().all(|name| trend_names(&results).contains(&name)),
        "{:?}",
        trend_names(&results)
    );
    assert!(
        results["metrics"]["soak.sixth.6.create.p95_ms"].is_number()
            && results["metrics"]["soak.operation.create.p95_drift"].is_number()
    );
    assert!(page(&sandbox).contains("Not sampled: the container") && !page(&sandbox).contains("in the soak, as"));
    let no_index = replay(&sandbox, "soak-smoke", &["target.search_index=false"]).expect(0, "").results();
    assert!(no_index["coverage"]["not_tested"].to_string().contains("stored vectors in the soak, as"));

    for (fault, kind) in [
        ("lost-write", "lost_write"),
        ("double-write", "double_write"),
        ("extra-notify", "wrong_notification"),
        ("memory-leak", "memory_growth"),
    ] {
        let findings = replay(&sandbox, &format!("soak-smoke --fault {fault}"), &SHORT_SOAK).expect(1, "").findings();
        assert!(findings.contains(&format!("{kind} in soak")), "{fault}: {findings:?}");
    }
    // Without a list of a thread's messages, writes are found by their words.
    let without_list = [
        "target.operations={list_messages=false, create_message=false}",
        "target.operations.create_message={post='/api/v1/threads/{{ thread.id }}/messages', id='$.id'}",
        "target.operations.create_message.json={content='{{ message.content }}', client_msg_id='{{ message.client_msg_id }}'}",
    ];
    let by_search = [SHORT_SOAK, without_list].concat();
    let findings = replay(&sandbox, "soak-smoke --fault lost-write", &by_search).expect(1, "").findings();
    assert!(findings.contains(&"lost_write in soak".into()), "{findings:?}");
}

#[test]
#[ignore = "make test-scenarios"]
fn a_soak_that_is_killed_half_way_still_gives_a_report() {
    let sandbox = Sandbox::new();
    let mut run = Running::start(&mut sandbox.command("run soak-smoke", &["replay={warmup_s=0, window_s=60}"]));
    run.until("phase soak");
    eventually("a part of the history is closed", || sandbox.newest_run().join("history/soak.00000.parquet").exists());
    run.signal(Signal::SIGKILL);
    run.finish();
    let report = sandbox.run(&format!("report {} --json", sandbox.newest_run().display()), &[]).expect(0, "was killed");
    assert!(report.metric("soak.samples") > 100.0 && trend_names(&report.results()).contains(&"rss_anon_bytes"));
    assert_eq!(report.results()["verdict"], "error");
}

#[test]
fn an_outage_is_refused_on_a_database_that_the_tool_did_not_start() {
    let line = "run recovery-smoke --database-url postgresql://127.0.0.1:1/none";
    Sandbox::new().run(line, &[]).expect(2, "only on a database that searchbench starts");
}
