//! The probe tells what gives a hidden word away from what varies by itself.

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use searchbench_shared::truth::PROBE_TERM;
use serde_json::{Value, json};

use super::{ANY_BODY, QUICK, allow_any_body, doctor, has_no_hits};
use crate::rig::{Loaded, Passed, Proxy};

const PROBE_ONLY: &str = "phases={messages=false, prefix=false}";

fn is_for_hidden_word(passed: &Passed) -> bool {
    passed.url.as_str().contains(PROBE_TERM)
}

/// A server that adds a new id, a timing, the query and the member `extra` to each page of messages.
fn talkative(loaded: &Loaded, extra: fn(&Passed) -> Value) -> Proxy {
    allow_any_body(loaded);
    Proxy::rewriting(loaded, move |passed| {
        if !passed.url.path().ends_with("/search") {
            return passed.into_response();
        }
        let mut page: Value = serde_json::from_slice(&passed.body).unwrap();
        page["requestUid"] = json!(uuid::Uuid::now_v7());
        page["meta"] = json!({ "tookMs": usize::from(passed.nth % 7 == 0), "extra": extra(&passed) });
        page["self"] = passed.url.query().into();
        Json(page).into_response()
    })
}

#[test]
fn members_that_vary_by_themselves_are_found_out_and_hide_no_other() {
    let loaded = Loaded::start();
    let sets = [QUICK, PROBE_ONLY, ANY_BODY];
    let harmless = talkative(&loaded, |_| Value::Null);
    loaded.replay(&harmless, &sets).expect(0, "was not held against the server: ").expect(0, "`$.requestUid`");

    let steady = talkative(&loaded, |passed| is_for_hidden_word(passed).into());
    let varying = talkative(&loaded, |passed| (passed.nth * usize::from(is_for_hidden_word(passed))).into());
    for proxy in [&steady, &varying] {
        let run = loaded.replay(proxy, &sets).expect(1, "`$.meta.extra` tells the hidden term from the absent one");
        assert_eq!(run.findings(), ["probe_differs in probe"]);
    }
    loaded.replay(&varying, &[&sets[..], &["target.operations.search.volatile=['$.meta']"]].concat()).expect(0, "");

    doctor(&loaded, &steady, &[ANY_BODY]).expect(1, "`$.meta.extra` tells the hidden term");
    doctor(&loaded, &harmless, &[ANY_BODY]).expect(0, "answers alike");
}

#[test]
fn a_status_that_keeps_to_the_hidden_word_gives_it_away() {
    let loaded = Loaded::start();
    for status in [StatusCode::PARTIAL_CONTENT, StatusCode::FORBIDDEN] {
        let proxy =
            Proxy::rewriting(&loaded, move |passed| match is_for_hidden_word(&passed) && has_no_hits(&passed) {
                true => (status, passed.body).into_response(),
                false => passed.into_response(),
            });
        let run = loaded.replay(&proxy, &[QUICK, PROBE_ONLY, "replay.max_error_share=1"]);
        run.expect(1, "status tells the hidden term from the absent one");
    }
}

#[test]
fn a_count_in_a_header_gives_the_hidden_word_away() {
    let loaded = Loaded::start();
    let counting = |hidden: &'static str| {
        Proxy::rewriting(&loaded, move |passed| {
            let count = if is_for_hidden_word(&passed) { hidden } else { "0" };
            ([("X-Total-Count", count)], passed).into_response()
        })
    };
    loaded.replay(&counting("0"), &[QUICK, PROBE_ONLY]).expect(0, "");
    loaded.replay(&counting("7"), &[QUICK, PROBE_ONLY]).expect(1, "`header x-total-count` tells the hidden term");
    doctor(&loaded, &counting("7"), &[]).expect(1, "`header x-total-count` tells the hidden term");
}

#[test]
fn the_name_of_the_node_behind_a_balancer_gives_nothing_away() {
    let loaded = Loaded::start();
    let balancer = talkative(&loaded, |passed| ["node-a", "node-b"][passed.nth % 2].into());
    loaded.replay(&balancer, &[QUICK, PROBE_ONLY, ANY_BODY]).expect(0, "");
    doctor(&loaded, &balancer, &[ANY_BODY]).expect(0, "answers alike");
}
