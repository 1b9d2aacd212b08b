//! Wrong answers of a real server, each caught as its kind of finding.

use axum::Json;
use axum::body::Body;
use serde_json::{Value, json};

use crate::rig::{Loaded, Proxy};

const QUICK: [&str; 1] = ["read_back.threads=1"];

/// The findings of a run whose answers pass through `spoil`.
fn findings_with(loaded: &Loaded, spoil: impl Fn(&str, &mut Value) + Clone + Send + Sync + 'static) -> Vec<String> {
    let proxy = Proxy::start(loaded, move |search| {
        let spoil = spoil.clone();
        async move {
            let url = search.request.url().to_string();
            let mut page = search.forward().await;
            spoil(&url, &mut page);
            Json(page)
        }
    });
    loaded.replay(&proxy, &QUICK).expect(1, "\"verdict\": \"fail\"").findings()
}

#[test]
fn a_server_that_ignores_rights_leaks_in_every_phase() {
    let loaded = Loaded::start();
    let proxy = Proxy::faithful(&loaded);
    assert!(loaded.replay(&proxy, &QUICK).expect(0, "").findings().is_empty());
    loaded
        .postgres
        .sql("INSERT INTO grants SELECT users.id, spaces.id, 'read' FROM users, spaces WHERE spaces.name <> 'scratch' ON CONFLICT DO NOTHING");
    let run = loaded.replay(&proxy, &QUICK).expect(1, "may not read");
    assert_eq!(run.findings(), ["leak in messages", "leak in prefix", "leak in probe", "probe_differs in probe"]);
    let example = &run.results()["findings"][0]["examples"][0];
    assert!(example["searcher"].as_str().unwrap().starts_with("searcher-0") && example["query"].is_string());
}

#[test]
fn a_server_that_finds_nothing_fails() {
    let findings = findings_with(&Loaded::start(), |_, page| page["items"] = json!([]));
    assert_eq!(findings, ["missing_hit in messages", "missing_hit in prefix", "wrong_count in messages"]);
}

#[test]
fn a_cap_flag_that_counts_hidden_matches_fails_the_probe() {
    let findings = findings_with(&Loaded::start(), |url, page| {
        if url.contains(searchbench_shared::truth::PROBE_TERM) {
            page["candidates_capped"] = true.into();
        }
    });
    assert_eq!(findings, ["probe_differs in probe"]);
}

#[test]
fn an_unknown_member_is_a_bad_body_and_cannot_steer_the_terminal() {
    let loaded = Loaded::start();
    let findings = findings_with(&loaded, |url, page| {
        if url.contains("thread-titles") {
            page["items"][0]["\u{1b}[2J"] = 1.into();
        }
    });
    assert_eq!(findings, ["bad_body in prefix"]);
    let proxy = Proxy::start(&loaded, |_| async { Json(json!({ "items": [], "\u{1b}[2J": 1 })) });
    let table = loaded.sandbox.run(&format!("replay tiny.toml --url {}", proxy.url), &QUICK).expect(1, "[2J");
    assert!(!table.stdout.contains('\u{1b}'));
}

#[test]
fn a_body_that_is_endless_or_not_json_is_a_bad_body() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        let endless = futures_util::stream::repeat_with(|| Ok::<_, std::io::Error>(vec![b' '; 1 << 16]));
        if search.nth == 0 { Body::from_stream(endless) } else { "<html>".into() }
    });
    let run = loaded.replay(&proxy, &[QUICK[0], "phases={prefix=false, probe=false}"]);
    assert_eq!(run.expect(1, "not JSON").findings(), ["bad_body in messages"]);
    assert_eq!(loaded.sandbox.duckdb("FROM history WHERE detail LIKE '%max_body_kib%'").len(), 1);
}

#[test]
fn a_new_message_that_is_found_twice_or_beside_another_is_a_bad_body() {
    let loaded = Loaded::start();
    let phases =
        "phases={messages=false, prefix=false, probe=false, writes={kind='mixed', operations.create_and_find=1}}";
    let stranger = "0192f0c8-0000-7000-8000-000000000000";
    for (other_id, by_the_audit) in [(None, "duplicate_hit in writes"), (Some(stranger), "false_hit in writes")] {
        let proxy = Proxy::start(&loaded, move |search| async move {
            let mut page = search.forward().await;
            let mut second = page["items"][0].clone();
            other_id.inspect(|id| second["message"]["id"] = json!(id));
            page["items"].as_array_mut().unwrap().push(second);
            Json(page)
        });
        let run = loaded.replay(&proxy, &[QUICK[0], phases]).expect(1, "finds another, or it twice");
        assert_eq!(run.findings(), ["bad_body in writes", by_the_audit]);
    }
}
