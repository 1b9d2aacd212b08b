//! Search follows what is written under load.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::StatusCode;
use serde_json::Value;

use super::{BARE, writes};
use crate::rig::{Finished, Loaded, Proxy, Sandbox};

/// With this, the audit knows a write by search alone.
const WITHOUT_LIST: [&str; 3] = [
    "target.operations={list_messages=false, create_message=false}",
    "target.operations.create_message={post='/api/v1/threads/{{ thread.id }}/messages', id='$.id'}",
    "target.operations.create_message.json={content='{{ message.content }}', client_msg_id='{{ message.client_msg_id }}'}",
];

fn loaded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("load tiny.toml", &[]).expect(0, "verdict: pass");
    sandbox
}

fn replay(sandbox: &Sandbox, flags: &str, operations: &str, sets: &[&str]) -> Finished {
    sandbox
        .run(&format!("replay tiny.toml --json {flags}"), &[&BARE, &[writes(operations).as_str()][..], sets].concat())
}

#[test]
fn every_edit_and_deletion_is_followed_in_search() {
    let sandbox = loaded();
    for sets in [&[][..], &WITHOUT_LIST] {
        assert!(replay(&sandbox, "", "create=2, edit=1, delete=1", sets).expect(0, "").findings().is_empty());
        for (fault, operation, kind) in [("deleted-visible", "delete", "deleted_hit"), ("stale-edit", "edit", "stale")]
        {
            let run = replay(&sandbox, &format!("--fault {fault}"), &format!("create=1, {operation}=1"), sets);
            let run = run.expect(1, "");
            let findings = run.results()["findings"].as_array().unwrap().clone();
            let count = findings.iter().find(|finding| finding["kind"] == kind).map(|finding| &finding["count"]);
            let changes = run.metric(&format!("writes.operation.{operation}.samples"));
            assert!(count.and_then(Value::as_f64) >= Some(changes), "{fault}: {findings:?}");
        }
    }
}

/// The first answer for each word.
#[derive(Default)]
struct Cache {
    answers: HashMap<String, Value>,
    /// How many words had been asked for when the one stale answer went out.
    stale_after: Option<usize>,
}

#[test]
fn an_index_that_lags_only_under_load_is_caught() {
    let loaded = Loaded::start();
    let cache = Arc::new(Mutex::new(Cache::default()));
    let shared = cache.clone();
    let proxy = Proxy::start(&loaded, move |search| {
        let cache = shared.clone();
        async move {
            let url = search.request.url().to_string();
            let page = search.forward().await;
            let mut cache = cache.lock().unwrap();
            let first = cache.answers.entry(url).or_insert_with(|| page.clone()).clone();
            if first["items"] == page["items"] || cache.stale_after.is_some() {
                return Json(page);
            }
            cache.stale_after = Some(cache.answers.len());
            Json(first)
        }
    });
    let sets = [&writes("create_and_find=3, delete=1"), "phases.writes.window_s=4"];
    let run = loaded.replay(&proxy, &[BARE.as_slice(), &sets].concat());
    let finds = run.metric("writes.operation.create_and_find.samples") as usize;
    assert_eq!(run.expect(1, "").findings(), ["deleted_hit in writes"]);
    assert!(cache.lock().unwrap().stale_after.unwrap() < finds);
}

#[test]
fn a_search_of_the_audit_that_fails_is_sent_again() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        if search.nth % 20 == 0 { Err(StatusCode::SERVICE_UNAVAILABLE) } else { Ok(Json(search.forward().await)) }
    });
    let run = loaded.replay(&proxy, &[BARE.as_slice(), &[&writes("create=1")]].concat());
    assert!(run.expect(0, "").findings().is_empty());
    assert_eq!(proxy.searches(), 43);
}

#[test]
fn a_search_of_the_audit_that_cannot_be_decoded_is_sent_again() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        if search.nth == 0 {
            Err(([("content-encoding", "gzip")], "no gzip"))
        } else {
            Ok(Json(search.forward().await))
        }
    });
    loaded.replay(&proxy, &[BARE.as_slice(), &[&writes("create=1")]].concat()).expect(0, "");
}

#[test]
fn a_workflows_message_must_be_there_after_the_phase() {
    let sandbox = loaded();
    let post = "{post='/api/v1/threads/{{ thread.id }}/messages', as='user', capture={id='$.id'}, \
                json={content='{{ message.content }}', client_msg_id='{{ message.client_msg_id }}'}}";
    let keeping = format!("target.operations.workflow=[{post}]");
    let findings = replay(&sandbox, "--fault lost-write", "workflow=1", &[&keeping]).expect(1, "").findings();
    assert!(findings.contains(&"lost_write in writes".into()), "{findings:?}");
    replay(&sandbox, "", "workflow=1", &[&keeping]).expect(0, "");

    let delete = "{delete='/api/v1/messages/{{ message.id }}', as='user'}";
    let deleting = format!("target.operations.workflow=[{post}, {delete}]");
    replay(&sandbox, "", "workflow=1", &[&deleting, "target.notifications=false"]).expect(0, "");
}

#[test]
fn a_message_is_not_sent_again_without_its_client_msg_id() {
    let sandbox = loaded();
    let without_id = "target.operations.create_message.json.client_msg_id='{{ uuid() }}'";
    let run = replay(&sandbox, "", "create=1, resend=1", &[without_id]).expect(0, "");
    assert!(run.findings().is_empty() && run.metric("writes.samples") < 40.0);
    let run = replay(&sandbox, "", "create=1, resend=1", &[]).expect(0, "");
    assert!(run.metric("writes.operation.resend.samples") > 0.0);
}
