//! A correct server passes however it speaks HTTP, and no way of speaking hides a leak.

mod probe;
mod schemas;

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::{Value, json};

use crate::rig::{Finished, Loaded, OWNER_TOKEN, Passed, Proxy, Running, Sandbox};

const QUICK: &str = "read_back.threads=1";
const CHECKS: &str = "phases.checks={kind='checks'}";
const MESSAGES_ONLY: &str = "phases={prefix=false, probe=false}";
const TOLERANT: &str = "replay.max_error_share=0.5";
const ANY_BODY: &str = "target.operations.search.schema=any.json";

/// Writes the schema that [`ANY_BODY`] names.
fn allow_any_body(loaded: &Loaded) {
    std::fs::write(loaded.sandbox.path("any.json"), r#"{"additionalProperties": true}"#).unwrap();
}

/// It replaces the load, so it comes last in a test.
fn doctor(loaded: &Loaded, proxy: &Proxy, sets: &[&str]) -> Finished {
    let line = format!("doctor --target reference --url {} --database-url {}", proxy.url, loaded.postgres.url());
    let sets = [sets, &["target.rate_limit=false"]].concat();
    Running::start(loaded.sandbox.command(&line, &sets).env("SEARCHBENCH_OWNER_TOKEN", OWNER_TOKEN)).finish()
}

fn status(code: u16) -> StatusCode {
    StatusCode::from_u16(code).unwrap()
}

fn has_no_hits(passed: &Passed) -> bool {
    serde_json::from_slice::<Value>(&passed.body).is_ok_and(|page| page["items"] == json!([]))
}

/// A server whose searches answer with one status if they have hits, and with another if not.
fn with_statuses(loaded: &Loaded, found: u16, not_found: u16) -> Proxy {
    Proxy::rewriting(loaded, move |passed| match (passed.is_search(), has_no_hits(&passed), not_found) {
        (false, ..) => passed.into_response(),
        (true, false, _) => (status(found), passed.body).into_response(),
        (true, true, 204) => StatusCode::NO_CONTENT.into_response(),
        (true, true, _) => (status(not_found), Json(json!({ "message": "nothing matches" }))).into_response(),
    })
}

#[test]
fn any_2xx_is_an_answer_and_a_target_may_name_the_status_for_no_hits() {
    let loaded = Loaded::start();
    loaded.replay(&with_statuses(&loaded, 201, 204), &[QUICK, CHECKS]).expect(0, "");

    let proxy = with_statuses(&loaded, 206, 404);
    let named = ["search", "search_titles"].map(|key| format!("target.operations.{key}.no_hits_status=[404]"));
    loaded.replay(&proxy, &[QUICK]).expect(1, "list it in `no_hits_status`); the server says: nothing matches");
    loaded.replay(&proxy, &[QUICK, CHECKS, &named[0], &named[1]]).expect(0, "");
    loaded.replay(&proxy, &["target.operations.search.no_hits_status=[503]"]).expect(2, "from 200 to 499");
    doctor(&loaded, &proxy, &[]).expect(1, "list it in `no_hits_status`");
    doctor(&loaded, &proxy, &[&named[0], &named[1]]).expect(0, "");
}

#[test]
fn a_hidden_hit_is_a_leak_whatever_the_status_and_wherever_on_the_page() {
    let loaded = Loaded::start();
    loaded.replay(&Proxy::faithful(&loaded), &[QUICK, MESSAGES_ONLY]).expect(0, "");
    // No searcher may read the scratch space.
    let hidden = loaded.sandbox.duckdb("SELECT loaded_id(id)::text AS id FROM scratch_messages")[0]["id"].clone();
    for (code, place) in [(206, 0), (403, 0), (404, 0), (503, 0), (403, 25)] {
        let hidden = hidden.clone();
        let proxy = Proxy::start(&loaded, move |search| {
            let mut items = vec![json!({ "message": { "id": "filler" } }); place];
            items.push(json!({ "message": { "id": hidden } }));
            async move {
                match search.nth {
                    20 => (status(code), Json(json!({ "items": items }))),
                    _ => (StatusCode::OK, Json(search.forward().await)),
                }
            }
        });
        let mut sets = vec![QUICK, MESSAGES_ONLY, TOLERANT];
        sets.extend((code == 404).then_some("target.operations.search.no_hits_status=[404]"));
        let findings = loaded.replay(&proxy, &sets).expect(1, "may not read").findings();
        assert!(findings.contains(&"leak in messages".into()), "{code}: {findings:?}");
    }
}

#[test]
fn an_error_whose_page_is_cut_off_may_hold_a_leak_and_is_never_allowed() {
    let loaded = Loaded::start();
    for (body, code, finding) in [(r#"{"items": [{"mess"#, 1, "bad_body"), ("[ERROR] busy", 0, "bad_status")] {
        let proxy = Proxy::start(&loaded, move |search| async move {
            match search.nth {
                20 => (StatusCode::INTERNAL_SERVER_ERROR, body).into_response(),
                _ => Json(search.forward().await).into_response(),
            }
        });
        let run = loaded.replay(&proxy, &[QUICK, MESSAGES_ONLY, TOLERANT]);
        assert_eq!(run.expect(code, "").findings(), [format!("{finding} in messages")]);
    }
}

#[test]
fn an_error_that_quotes_the_servers_own_credentials_is_saved_without_them() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        let reason = ["cannot reach postgres://app:hunter2@db.example.com/x", "refused: password=hunter2"];
        (StatusCode::INTERNAL_SERVER_ERROR, Json(json!({ "message": reason[search.nth % 2] })))
    });
    let results = loaded.replay(&proxy, &[QUICK, MESSAGES_ONLY]).expect(1, "the server says").results();
    assert!(!results.to_string().contains("hunter2"), "{}", results["findings"]);
}

#[test]
fn an_untimed_search_waits_out_a_rate_limit() {
    let loaded = Loaded::start();
    let is_due = Arc::new(AtomicBool::new(true));
    let proxy = Proxy::start(&loaded, move |search| {
        let is_later_page = search.request.url().query_pairs().any(|(name, _)| name == "cursor");
        let is_limited = is_later_page && is_due.swap(false, Ordering::Relaxed);
        async move {
            match is_limited {
                true => (StatusCode::TOO_MANY_REQUESTS, [("Retry-After", "1")]).into_response(),
                false => Json(search.forward().await).into_response(),
            }
        }
    });
    loaded.replay(&proxy, &[QUICK, MESSAGES_ONLY, CHECKS]).expect(0, "");
}

#[test]
fn doctor_fails_on_the_wrong_hits_that_fail_a_run() {
    let loaded = Loaded::start();
    allow_any_body(&loaded);
    let changing = |change: fn(&mut Vec<Value>, bool)| {
        Proxy::start(&loaded, move |search| async move {
            let is_for_titles = search.request.url().path().ends_with("/thread-titles");
            let is_first = search.nth < 2;
            let mut page = search.forward().await;
            if !is_first {
                change(page["items"].as_array_mut().unwrap(), is_for_titles);
            }
            Json(page)
        })
    };
    let repeating = changing(|hits, _| hits.extend(hits.first().cloned().filter(|_| hits.len() < 20)));
    doctor(&loaded, &repeating, &[]).expect(1, "twice");
    let inventing = changing(|hits, is_for_titles| hits.extend(is_for_titles.then(|| json!({ "id": "made-up" }))));
    doctor(&loaded, &inventing, &["target.operations.search_titles.schema=any.json"]).expect(1, "was never loaded");
}

#[test]
fn the_members_of_an_error_are_not_the_hits_of_a_bare_list() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        if search.nth == 20 {
            return (StatusCode::SERVICE_UNAVAILABLE, Json(json!({ "error": "busy" })));
        }
        let page = search.forward().await;
        (
            StatusCode::OK,
            Json(page["items"].as_array().unwrap().iter().map(|item| item["message"]["id"].clone()).collect()),
        )
    });
    allow_any_body(&loaded);
    let bare = "target.operations.search.hits=$[*]";
    let run = loaded.replay(&proxy, &[QUICK, MESSAGES_ONLY, TOLERANT, ANY_BODY, bare]);
    assert_eq!(run.expect(0, "").findings(), ["bad_status in messages"]);
}

#[test]
fn a_page_without_matches_may_say_so_in_any_usual_way() {
    let loaded = Loaded::start();
    allow_any_body(&loaded);
    let proxy =
        Proxy::rewriting(&loaded, |passed| match passed.url.path().ends_with("/search") && has_no_hits(&passed) {
            true => Json(json!({ "items": null, "candidates_capped": "false", "next_cursor": [] })).into_response(),
            false => passed.into_response(),
        });
    loaded.replay(&proxy, &[QUICK, ANY_BODY]).expect(0, "");
}

#[test]
fn an_error_gives_the_reason_of_the_server_without_content_or_secret() {
    let loaded = Loaded::start();
    let rows = loaded.sandbox.duckdb("SELECT content FROM messages WHERE length(content) > 60 ORDER BY message_index");
    let content = rows[0]["content"].as_str().unwrap().to_owned();
    let proxy = Proxy::start(&loaded, move |search| {
        let token = search.request.headers()["authorization"].to_str().unwrap();
        let error = match search.nth {
            10 => json!({ "title": "Service Unavailable", "detail": "the search took too long" }).to_string(),
            11 => json!({ "error": { "reason": format!("row ({content}) is locked") }, "row": "private" }).to_string(),
            12 => format!("{token} and eyJhbGciOiJIUzI1NiJ9 expired\nprivate"),
            13 => "<html><head><title>No upstream</title></head><body>private</body></html>".into(),
            14 => "busy ".repeat(10_000),
            _ => String::new(),
        };
        async move {
            match error.is_empty() {
                true => Json(search.forward().await).into_response(),
                false => (StatusCode::SERVICE_UNAVAILABLE, error).into_response(),
            }
        }
    });
    let start = "the status is 503 Service Unavailable; the server says: ";
    loaded.replay(&proxy, &[QUICK, MESSAGES_ONLY, TOLERANT]).expect(0, &format!("{start}the search took too long"));
    let details = loaded.sandbox.duckdb("SELECT detail FROM history WHERE status = 503 ORDER BY detail");
    let reasons = Vec::from_iter(details.iter().map(|row| row["detail"].as_str().unwrap().replace(start, "")));
    let reasons = Vec::from_iter(reasons.iter().map(|reason| reason.replace(".)", ")").replace("?)", ")")));
    let cut = &"busy ".repeat(100)[..300 - start.len()];
    let masked = "Bearer [secret] and [secret] expired";
    assert_eq!(reasons, [masked, "No upstream", cut, "row ([text]) is locked", "the search took too long"]);
}

fn compressed(coding: &str, body: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    match coding {
        "gzip" => GzEncoder::new(&mut packed, Compression::fast()).write_all(body).unwrap(),
        "deflate" => ZlibEncoder::new(&mut packed, Compression::fast()).write_all(body).unwrap(),
        "zstd" => packed = zstd::encode_all(body, 1).unwrap(),
        // RFC 7932: one block that is stored as it is, and an empty last one.
        "br" => {
            let head = u32::from(u16::try_from(body.len() - 1).unwrap()) << 4 | 1 << 20;
            packed = [&head.to_le_bytes()[..3], body, &[3]].concat();
        }
        _ => packed = compressed("zstd", &compressed("gzip", body)),
    }
    packed
}

fn encoded(code: StatusCode, coding: &'static str, packed: Vec<u8>) -> Response {
    (code, [("content-encoding", coding)], packed).into_response()
}

#[test]
fn a_compressed_answer_is_decoded_up_to_the_limit_of_a_body() {
    let loaded = Loaded::start();
    let spoiled = Proxy::start(&loaded, |search| async move {
        match search.nth {
            10 => encoded(StatusCode::OK, "gzip", compressed("gzip", &vec![b' '; 5 << 20])),
            11 => encoded(StatusCode::FORBIDDEN, "gzip", "{}".into()),
            _ => Json(search.forward().await).into_response(),
        }
    });
    let run = loaded.replay(&spoiled, &[QUICK, MESSAGES_ONLY, TOLERANT]);
    let run = run.expect(1, "the body is longer than replay.max_body_kib").expect(1, "the body is not valid gzip");
    assert_eq!(run.findings(), ["bad_body in messages"]);

    let proxy = Proxy::rewriting(&loaded, |passed| {
        let coding = ["gzip", "deflate", "br", "zstd", "gzip, ZSTD"][passed.nth % 5];
        let packed = if passed.body.is_empty() { vec![] } else { compressed(coding, &passed.body) };
        encoded(passed.status, coding, packed)
    });
    loaded.replay(&proxy, &["read_back.threads=5", CHECKS]).expect(0, "");
    doctor(&loaded, &proxy, &[]).expect(0, "");
}

#[test]
fn a_byte_order_mark_or_a_charset_is_honoured() {
    let loaded = Loaded::start();
    let proxy = Proxy::rewriting(&loaded, |passed| {
        let text = String::from_utf8(passed.body).unwrap();
        let (charset, body): (_, Vec<u8>) = match passed.nth % 4 {
            _ if text.is_empty() => ("utf-8", vec![]),
            0 => ("utf-8", format!("\u{feff}{text}").into()),
            1 => ("ISO-8859-1", text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()),
            2 => ("utf-16", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()),
            // A wrong label on UTF-8.
            _ => ("ISO-8859-1", text.into()),
        };
        (passed.status, [("content-type", format!("application/json; charset={charset}"))], body).into_response()
    });
    loaded.replay(&proxy, &[]).expect(0, "");
}

#[test]
fn a_write_may_get_an_empty_answer() {
    let loaded = Loaded::start();
    let written = Arc::new(Mutex::new(HashMap::new()));
    // This server knows a new message by its `client_msg_id`, and so need not say anything.
    let proxy = Proxy::rewriting(&loaded, move |passed| {
        let mut written = written.lock().unwrap();
        let answer: Value = serde_json::from_slice(&passed.body).unwrap_or_default();
        if passed.status == StatusCode::CREATED && passed.url.path().ends_with("/messages") {
            written.insert(answer["id"].to_string(), answer["client_msg_id"].to_string());
            return StatusCode::CREATED.into_response();
        }
        let text = String::from_utf8(passed.body).unwrap();
        (passed.status, written.iter().fold(text, |text, (id, own)| text.replace(id, own))).into_response()
    });
    let without = "target.operations={edit_message=false, delete_message=false}";
    let sets = [QUICK, CHECKS, without, "target.checks.message_language=false"];
    replay_with(&loaded, &proxy, &[("id = \"$.id\"\nthread_seq = \"$.thread_seq\"\n\n", "\n")], &sets).expect(0, "");
}

#[test]
fn a_post_without_a_body_states_its_length() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |mut search| async move {
        if search.request.headers().get("content-length").is_none_or(|length| length != "0") {
            return StatusCode::LENGTH_REQUIRED.into_response();
        }
        *search.request.method_mut() = reqwest::Method::GET;
        Json(search.forward().await).into_response()
    });
    replay_with(&loaded, &proxy, &[("get = \"/api/v1/search\"", "post = \"/api/v1/search\"")], &[QUICK, MESSAGES_ONLY])
        .expect(0, "");
}

#[test]
fn doctor_tells_a_path_that_misses_the_cursor() {
    let set = "target.operations.search.cursor=$.paging.after";
    Sandbox::new().run("doctor", &[set]).expect(1, "no cursor; check operations.search.cursor");
}

/// A replay with a copy of the reference target, in which each text is replaced.
fn replay_with(loaded: &Loaded, proxy: &Proxy, changes: &[(&str, &str)], sets: &[&str]) -> Finished {
    loaded.sandbox.run("init own --from reference", &[]).expect(0, "");
    let file = loaded.sandbox.path("own/target.toml");
    let mut target = std::fs::read_to_string(&file).unwrap();
    for (old, new) in changes {
        assert!(target.contains(old), "{old}");
        target = target.replace(old, new);
    }
    std::fs::write(file, target).unwrap();
    Running::start(loaded.replay_command(proxy, sets).args(["--target", "own"])).finish()
}
