//! A loose target is forgiven near misses, and nothing else.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Json;
use serde_json::Value;

use super::{BARE, CHECKS, LOOSE, hits};
use crate::rig::{Loaded, Proxy, Sandbox};

#[test]
fn an_excluded_word_and_a_broken_phrase_are_wrong() {
    let sandbox = Sandbox::new();
    let sets = [BARE.as_slice(), &[CHECKS, LOOSE, "queries.per_purpose=4"]].concat();
    sandbox.run("load tiny.toml", &sets).expect(0, "verdict: pass");
    for fault in ["ignore-negation", "phrase-as-and"] {
        let run = sandbox.run(&format!("replay tiny.toml --json --fault {fault}"), &sets).expect(1, "");
        assert!(run.findings().contains(&"false_hit in checks".into()), "{fault}: {:?}", run.findings());
    }
}

#[test]
fn a_page_that_is_filled_up_with_unrelated_hits_is_wrong() {
    let loaded = Loaded::start();
    // Per searcher: the hits of their earlier answers, which they may therefore read.
    let earlier = Arc::new(Mutex::new(HashMap::<_, Vec<Value>>::new()));
    let proxy = Proxy::start(&loaded, move |search| {
        let earlier = earlier.clone();
        async move {
            let searcher = search.request.headers()["authorization"].clone();
            let mut page = search.forward().await;
            let mut earlier = earlier.lock().unwrap();
            let readable = earlier.entry(searcher).or_default();
            readable.extend(hits(&mut page).clone());
            for other in readable {
                let is_new = hits(&mut page).iter().all(|hit| hit["message"]["id"] != other["message"]["id"]);
                if is_new && (1..20).contains(&hits(&mut page).len()) {
                    hits(&mut page).push(other.clone());
                }
            }
            Json(page)
        }
    });
    let run = loaded.replay(&proxy, &[BARE[0], "phases={prefix=false, probe=false}", LOOSE]);
    assert_eq!(run.expect(1, "").findings(), ["false_hit in messages"]);
}
