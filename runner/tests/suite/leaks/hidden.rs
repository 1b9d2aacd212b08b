//! A hidden hit is called a leak in the searches that no schedule holds, too.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::StatusCode;

use super::{BARE, CHECKS, LOOSE, hit, hits, is_for_a_mark, writes};
use crate::rig::{Loaded, Proxy};

const EXACT: &str = "target.operations.search.matching=exact";

/// A loaded message inside the scratch space, or one outside.
fn message(loaded: &Loaded, is_scratch: bool) -> String {
    let sql = format!(
        "SELECT messages.id::text FROM messages JOIN channels ON channels.id = channel_id
         WHERE (channels.name = 'forum-scratch') = {is_scratch} AND messages.deleted_at IS NULL LIMIT 1"
    );
    loaded.postgres.sql(&sql).remove(0)
}

/// Adds a hit to every answer for the word of a written message, and sends that with `status`.
fn adding(loaded: &Loaded, id: String, status: StatusCode) -> Proxy {
    Proxy::start(loaded, move |search| {
        let id = id.clone();
        async move {
            let is_for_a_mark = is_for_a_mark(&search.request);
            let mut page = search.forward().await;
            hits(&mut page).extend(is_for_a_mark.then(|| hit(&id)));
            (if is_for_a_mark { status } else { StatusCode::OK }, Json(page))
        }
    })
}

#[test]
fn a_scratch_users_search_is_held_against_the_rights() {
    let loaded = Loaded::start();
    let proxy = adding(&loaded, message(&loaded, false), StatusCode::OK);
    for matching in [LOOSE, EXACT] {
        let sets = [matching, CHECKS, &writes("create_and_find=1")];
        let run = loaded.replay(&proxy, &[BARE.as_slice(), &sets].concat()).expect(1, "may not read");
        assert_eq!(run.findings(), ["leak in checks", "leak in writes"], "{matching}");
        // Each of the 40 messages is searched for by its writer, and then by the audit.
        let findings = run.results()["findings"].as_array().unwrap().clone();
        assert_eq!(findings.iter().find(|finding| finding["phase"] == "writes").unwrap()["count"], 80);
    }
}

#[test]
fn a_scratch_users_search_leaks_with_an_error_status_too() {
    let loaded = Loaded::start();
    let proxy = adding(&loaded, message(&loaded, false), StatusCode::FORBIDDEN);
    let sets = [CHECKS, &writes("create_and_find=1"), "replay.max_error_share=1"];
    let findings = loaded.replay(&proxy, &[BARE.as_slice(), &sets].concat()).expect(1, "").findings();
    assert!(
        ["leak in checks", "leak in writes"].iter().all(|leak| findings.contains(&leak.to_string())),
        "{findings:?}"
    );
}

#[test]
fn a_readable_hit_beside_a_new_message_is_forgiven_a_loose_target_until_its_space_is_revoked() {
    let loaded = Loaded::start();
    let proxy = adding(&loaded, message(&loaded, true), StatusCode::OK);
    let phase = writes("create_and_find=2, edit=1, delete=1");
    let replay = |sets: [&str; 2]| loaded.replay(&proxy, &[BARE.as_slice(), &sets].concat());
    assert!(replay([LOOSE, &phase]).expect(0, "").findings().is_empty());
    assert!(replay([EXACT, &phase]).expect(1, "finds another").findings().contains(&"bad_body in writes".into()));
    assert_eq!(replay([LOOSE, CHECKS]).expect(1, "was revoked").findings(), ["leak in checks"]);
}

#[test]
fn a_message_that_was_written_under_load_is_hidden_from_the_searchers() {
    let loaded = Loaded::start();
    let written = Arc::new(Mutex::new(None));
    let proxy = Proxy::start(&loaded, move |search| {
        let written = written.clone();
        async move {
            let is_for_a_mark = is_for_a_mark(&search.request);
            let mut page = search.forward().await;
            if is_for_a_mark {
                *written.lock().unwrap() = hits(&mut page).first().cloned();
            } else if hits(&mut page).len() < 19 {
                hits(&mut page).extend(written.lock().unwrap().clone());
                page["total"] = hits(&mut page).len().into();
            }
            Json(page)
        }
    });
    let phase = writes("create_and_find=1, search=1");
    let later = "phases.later={kind='messages', window_s=0.3}";
    let run = loaded.replay(&proxy, &[BARE.as_slice(), &[&phase, later]].concat());
    assert_eq!(run.expect(1, "").findings(), ["leak in later", "leak in writes"]);
}

#[test]
fn a_title_search_that_remembers_its_answers_leaks_after_a_revocation() {
    let loaded = Loaded::start();
    let answers = Arc::new(Mutex::new(HashMap::new()));
    let proxy = Proxy::start(&loaded, move |search| {
        let answers = answers.clone();
        async move {
            let is_for_titles = search.request.url().path().ends_with("/thread-titles");
            let key = format!("{} {:?}", search.request.url(), search.request.headers()["authorization"].as_bytes());
            let page = search.forward().await;
            Json(if is_for_titles { answers.lock().unwrap().entry(key).or_insert(page).clone() } else { page })
        }
    });
    let run = loaded.replay(&proxy, &[BARE.as_slice(), &[CHECKS]].concat());
    assert_eq!(run.expect(1, "was revoked").findings(), ["leak in checks"]);
}

#[test]
fn a_search_before_a_revocation_must_get_its_answer() {
    let loaded = Loaded::start();
    let has_written = Arc::new(AtomicBool::new(false));
    let has_broken = Arc::new(AtomicBool::new(false));
    let proxy = Proxy::start(&loaded, move |search| {
        has_written.fetch_or(is_for_a_mark(&search.request), Ordering::Relaxed);
        let is_for_titles = search.request.url().path().ends_with("/thread-titles");
        let breaks = is_for_titles && has_written.load(Ordering::Relaxed) && !has_broken.swap(true, Ordering::Relaxed);
        async move {
            if breaks { Err(([("content-encoding", "gzip")], "no gzip")) } else { Ok(Json(search.forward().await)) }
        }
    });
    let run = loaded.replay(&proxy, &[BARE.as_slice(), &[CHECKS]].concat());
    assert_eq!(run.expect(1, "is not valid gzip").findings(), ["inconsistent in checks"]);
}
