//! The faults that load generators are known for.

use std::net::TcpListener;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use crate::rig::{Loaded, Proxy, Running, Sandbox};

/// One phase without a warm-up, whose queries have no match.
const WORDS_ONLY: [&str; 5] = [
    "phases={prefix=false, probe=false}",
    "queries.classes={one_word=0, two_words=0, three_words=1, phrase=0, negation=0}",
    "queries.bands={frequent=0, medium=0, rare=1}",
    "replay.warmup_s=0",
    "read_back.threads=1",
];

/// Pages that are all empty prove nothing, which is all that stands against these runs.
const NOTHING_FOUND: &str = "no answer of messages had a hit";

fn sets<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&WORDS_ONLY, more].concat()
}

fn empty_page() -> Response {
    Json(json!({ "items": [], "candidates_capped": false, "next_cursor": null })).into_response()
}

#[test]
fn a_server_that_freezes_once_shows_in_the_p95() {
    let (loaded, thaw) = (Loaded::start(), Arc::new(OnceLock::new()));
    let proxy = Proxy::start(&loaded, move |search| {
        let thaw = (search.nth >= 300).then(|| *thaw.get_or_init(|| Instant::now() + Duration::from_secs(2)));
        async move {
            sleep_until(thaw.unwrap_or_else(Instant::now)).await;
            empty_page()
        }
    });
    let run = loaded.replay(&proxy, &sets(&["replay.window_s=10"])).expect(3, NOTHING_FOUND);
    assert_eq!((run.metric("messages.samples"), proxy.searches()), (1000.0, 1000));
    assert!(run.metric("messages.p95_ms") > 1000.0);
}

#[test]
fn nothing_leaves_early_and_the_send_lag_is_shown_apart() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |_| async { empty_page() });
    let run = loaded.replay(&proxy, &sets(&["replay={rate=700, window_s=1}"])).expect(3, NOTHING_FOUND);
    let history = &loaded.sandbox.duckdb(
        "SELECT count(*) FILTER (due_us <= woke_us AND woke_us <= sent_us AND sent_us < finished_us) AS in_order,
                count(*) FILTER (due_us = round(query_index * 1e6 / 700)) AS on_schedule,
                list_sort(list(sent_us - due_us))[693] / 1000 AS send_lag,
                list_sort(list(elapsed_ms))[665] AS p95
         FROM history",
    )[0];
    let (send_lag, p95) = (run.metric("messages.send_lag_p99_ms"), run.metric("messages.p95_ms"));
    assert_eq!(*history, json!({ "in_order": 700, "on_schedule": 700, "send_lag": send_lag, "p95": p95 }));
}

#[test]
fn a_page_is_timed_without_the_wait_for_its_searchers_turn() {
    let sandbox = Sandbox::new();
    let sets = ["phases={prefix=false, probe=false, checks={kind='checks'}}", "read_back.threads=1"];
    sandbox.run("run tiny.toml", &sets).expect(0, "verdict: pass");
    let pages = sandbox.duckdb("SELECT max(sent_us - due_us)::integer AS wait_us FROM history WHERE page IS NOT NULL");
    assert_eq!(pages, [json!({ "wait_us": 0 })]);
}

#[test]
fn no_request_is_skipped_at_the_in_flight_cap() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |_| async {
        sleep(Duration::from_millis(500)).await;
        empty_page()
    });
    let run = loaded.replay(&proxy, &sets(&["replay={max_in_flight=2, timeout_s=2}"])).expect(1, "max_in_flight");
    assert_eq!(run.findings(), ["no_answer in messages"]);
    let answered = loaded.sandbox.duckdb("FROM history WHERE status = 200").len();
    assert!((2..=10).contains(&answered), "{answered}");
    assert_eq!(run.results()["findings"][0]["count"], 40 - answered);
    assert_eq!(run.metric("messages.samples"), 40.0);
}

#[test]
fn fast_errors_fail_the_run_and_improve_no_percentile() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        if search.nth % 10 == 9 { StatusCode::SERVICE_UNAVAILABLE.into_response() } else { empty_page() }
    });
    let run = loaded.replay(&proxy, &sets(&[])).expect(1, "4 of 40 requests");
    assert_eq!(run.findings(), ["bad_status in messages"]);
    assert_eq!((run.metric("messages.error_share"), run.metric("messages.p95_ms")), (0.1, 30_000.0));
}

#[test]
fn the_client_retries_nothing_follows_no_redirect_and_uses_no_proxy() {
    let (loaded, bystander) = (Loaded::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let elsewhere = format!("http://{}", bystander.local_addr().unwrap());
    let location = elsewhere.clone();
    let proxy = Proxy::start(&loaded, move |search| {
        std::future::ready(match search.nth {
            3 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response(),
            7 => Redirect::temporary(&location).into_response(),
            _ => empty_page(),
        })
    });
    let mut command = loaded.replay_command(&proxy, &sets(&[]));
    command
        .envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, &elsewhere)))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy");
    let run = Running::start(&mut command).finish().expect(1, "429").expect(1, "307");
    assert_eq!((proxy.searches(), &run.results()["findings"][0]["count"]), (40, &json!(2)));
    bystander.set_nonblocking(true).unwrap();
    assert!(bystander.accept().is_err());
}

#[test]
fn a_low_file_limit_is_blamed_on_the_generator() {
    let sandbox = Sandbox::new();
    let mut shell = sandbox.program("sh");
    shell.args(["-c", "ulimit -n 64 && exec \"$0\" run tiny.toml", env!("CARGO_BIN_EXE_searchbench")]);
    Running::start(&mut shell).finish().expect(4, "the load generator may open 64 files");
}

#[test]
fn the_last_slow_request_is_a_sample_or_a_timeout() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        sleep(Duration::from_millis(if search.nth % 40 == 39 { 1500 } else { 0 })).await;
        empty_page()
    });
    let waited = loaded.replay(&proxy, &sets(&[])).expect(3, NOTHING_FOUND);
    assert!(waited.metric("messages.samples") == 40.0 && waited.metric("messages.max_ms") >= 1500.0);
    let cut_off = loaded.replay(&proxy, &sets(&["replay.drain_s=0.5"])).expect(1, "no_answer");
    assert_eq!((cut_off.metric("messages.samples"), cut_off.metric("messages.max_ms")), (40.0, 30_000.0));
}

#[test]
fn memory_stays_flat_over_ten_times_the_requests() {
    const BODY_KIB: usize = 64;
    let loaded = Loaded::start();
    // Its first line is all that is read. A body that a debug build is slow to read would fill the queue.
    let body = || "Bad gateway now\n".repeat((BODY_KIB << 10) / 16);
    let proxy = Proxy::start(&loaded, move |_| async move { (StatusCode::BAD_GATEWAY, body()) });
    // Each open request has a buffer, so a proxy that stalls must not be able to open hundreds.
    let load = "replay={rate=100, max_error_share=1, max_in_flight=8}";
    let [few, many] = ["replay.window_s=1.5", "replay.window_s=15"].map(|window| {
        let mut run = Running::start(&mut loaded.replay_command(&proxy, &sets(&[load, window])));
        run.until("phase messages: done");
        let status = std::fs::read_to_string(format!("/proc/{}/status", run.id())).unwrap();
        run.finish().expect(3, NOTHING_FOUND);
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<usize>().unwrap()
    });
    assert!(many < few + 1350 * BODY_KIB / 3, "{few} KiB, then {many} KiB");
}

#[test]
fn a_server_that_stops_answering_fails_the_run() {
    let Loaded { server, sandbox, postgres: _postgres } = Loaded::start();
    let line = format!("replay tiny.toml --json --url {}", server.url);
    let mut run = Running::start(&mut sandbox.command(&line, &sets(&["replay.window_s=2"])));
    run.until("phase messages");
    drop(server);
    let findings = run.finish().expect(1, "above max_error_share").findings();
    assert_eq!(findings, ["inconsistent in writes", "no_answer in messages"]);
}
