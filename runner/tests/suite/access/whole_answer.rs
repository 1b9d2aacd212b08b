//! What a proxy adds to right hits: leaks that no target declares, and members that only look like one.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use axum::Json;
use serde_json::{Value, json};

use super::LAB;
use crate::rig::{Loaded, Proxy, Search};

/// Replaces the schema, which would refuse any further member.
const UNDECLARED: [&str; 2] =
    ["target.operations.search.schema=any.json", "target.operations.search_titles.schema=any.json"];

fn loaded_with(sets: &[&str]) -> Loaded {
    let loaded = Loaded::start_with(sets);
    std::fs::write(loaded.sandbox.path("any.json"), "{}").unwrap();
    loaded
}

/// The messages that meet a condition on `value`, whoever may read them.
async fn count(database: &str, condition: &str, value: &str) -> i64 {
    let (client, connection) = tokio_postgres::connect(database, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.query_one(&format!("SELECT count(*) FROM messages WHERE {condition}"), &[&value]).await.unwrap().get(0)
}

fn asked(search: &Search) -> String {
    search.request.url().query_pairs().find(|(name, _)| name == "q").unwrap().1.into_owned()
}

/// The answer to `search`, and the number of all its matches if it has a hit.
async fn with_all_matches(search: Search, database: &str) -> (Value, Option<i64>) {
    let word = asked(&search);
    let page = search.forward().await;
    if page["items"].as_array().is_none_or(Vec::is_empty) {
        return (page, None);
    }
    (page, Some(count(database, "search_vector @@ plainto_tsquery('simple', $1)", &word).await))
}

#[test]
fn a_figure_that_follows_hidden_matches_is_named_and_a_score_is_a_side_channel_and_noise_is_neither() {
    let loaded = loaded_with(&LAB);
    let database = loaded.postgres.url().to_owned();
    let proxy = Proxy::start(&loaded, move |search| {
        let database = database.clone();
        async move {
            let nth = search.nth;
            let (mut page, matches) = with_all_matches(search, &database).await;
            let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
            page["meta"] = json!({ "at": seconds, "node": (["a", "b"][nth % 2]), "request": nth });
            page["debug"] = format!("read {} rows in {nth} ms", matches.unwrap_or_default()).into();
            page["best_score"] = (1.0 / matches.unwrap_or(1).max(1) as f64).into();
            if matches.is_some_and(|matches| matches > 3) && page["items"].as_array().unwrap().len() == 3 {
                page["items"].as_array_mut().unwrap().reverse();
            }
            let rows = matches.unwrap_or_default().to_string();
            ([("x-rows", rows.clone()), ("x-version", rows)], Json(page))
        }
    });
    let budget = "budgets.scores={metric='lab.score_shift', max=0}";
    // The proxy answers 200 to what the server refuses.
    let sets =
        ["target.operations.search.match_all=[]", "target.operations.search.volatile_headers=['X-Version']", budget];
    let run = loaded.replay(&proxy, &[&LAB[..], &UNDECLARED, &sets].concat()).expect(1, "");
    let results = run.results();
    let findings = results["findings"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(findings.iter().map(|finding| &finding["inquiry"])),
        ["twin_words", "twin_pages", "added_matches"]
    );
    for finding in findings {
        let detail = finding["examples"][0]["detail"].as_str().unwrap();
        assert!(detail.starts_with("$.debug, the header x-rows moved"), "{detail}");
    }
    assert!(
        results["notes"]
            .to_string()
            .contains("scores give hidden matches away: $.best_score, the order of the hits moved")
    );
    assert!(run.metric("lab.score_shift") > 0.0 && results["budgets"][0]["pass"] == false);
}

#[test]
fn the_order_of_members_and_the_activity_of_a_hits_author_give_hidden_messages_away() {
    let loaded = loaded_with(&LAB);
    let database = loaded.postgres.url().to_owned();
    let proxy = Proxy::start(&loaded, move |search| {
        let database = database.clone();
        async move {
            let is_for_titles = search.request.url().path().ends_with("titles");
            let (mut page, matches) = with_all_matches(search, &database).await;
            if let Some(author) = page["items"][0]["message"]["author_id"].as_str() {
                let written = count(&database, "author_id::text = $1", author).await;
                page["written_by_first_author"] = written.into();
            } else if is_for_titles && matches > Some(3) {
                let members = page["items"][0].as_object().unwrap().clone();
                page["items"][0] = members.into_iter().rev().collect();
            }
            Json(page)
        }
    });
    let sets = [&LAB[..], &UNDECLARED, &["target.operations.search.match_all=[]"]].concat();
    let run = loaded.replay(&proxy, &sets).expect(1, "the order of the members moved between words");
    run.expect(1, "$.written_by_first_author moved each time");
}

#[test]
fn a_declared_score_that_only_appears_and_a_sum_over_hidden_matches_are_leaks_and_a_hash_of_the_query_is_none() {
    let loaded = loaded_with(&LAB);
    let database = loaded.postgres.url().to_owned();
    let proxy = Proxy::start(&loaded, move |search| {
        let database = database.clone();
        async move {
            let word = asked(&search);
            let is_for_titles = search.request.url().path().ends_with("titles");
            let matches = count(&database, "search_vector @@ plainto_tsquery('simple', $1)", &word).await;
            let mut page = search.forward().await;
            let has_hits = page["items"].as_array().is_some_and(|hits| !hits.is_empty());
            if !is_for_titles && !has_hits {
                page["best"] = (matches > 3).then_some("3.2").into();
            }
            let sum = if is_for_titles && has_hits { matches } else { 0 };
            let nodes = Vec::from_iter(word.bytes().map(|letter| format!("node{}", letter % 2)));
            ([("etag", sum.to_string()), ("x-served-by", nodes.join(" "))], Json(page))
        }
    });
    let sets = ["target.operations.search.match_all=[]", "target.operations.search.scores=['$.best']"];
    let results = loaded.replay(&proxy, &[&LAB[..], &UNDECLARED, &sets].concat()).expect(1, "").results();
    let twins = results["findings"].as_array().unwrap().iter().filter(|finding| finding["inquiry"] != "added_matches");
    let examples = twins.flat_map(|finding| finding["examples"].as_array().unwrap());
    let moved = examples.map(|example| example["detail"].as_str().unwrap().split(" moved").next().unwrap());
    assert_eq!(BTreeSet::from_iter(moved), BTreeSet::from(["the number of $.best", "the header etag"]));
}

#[test]
fn a_title_search_that_completes_its_prefix_from_hidden_titles_is_caught() {
    let loaded = loaded_with(&LAB);
    let titles = Arc::new(loaded.sandbox.duckdb("SELECT title FROM lab_threads WHERE title IS NOT NULL"));
    let proxy = Proxy::start(&loaded, move |search| {
        let titles = titles.clone();
        async move {
            let is_for_titles = search.request.url().path().ends_with("titles");
            let prefix = asked(&search);
            let mut page = search.forward().await;
            let words = titles.iter().flat_map(|row| row["title"].as_str().unwrap().split(' '));
            if is_for_titles {
                page["completions"] = words.filter(|word| word.starts_with(&prefix) && *word != prefix).collect();
            }
            Json(page)
        }
    });
    let sets = [&LAB[..], &UNDECLARED, &["target.operations.search.match_all=[]"]].concat();
    let run = loaded.replay(&proxy, &sets).expect(1, "$.completions[*] holds the title of");
    assert_eq!(run.results()["findings"][0]["inquiry"], "near_word");
}

/// A proxy that hands `spoil` each answer with a hit, and the first hit that another user has got.
fn beside_a_strangers_hit(loaded: &Loaded, spoil: fn(&mut Value, &Value)) -> Proxy {
    let first_hits = Arc::new(Mutex::new(HashMap::<_, Value>::new()));
    Proxy::start(loaded, move |search| {
        let first_hits = first_hits.clone();
        async move {
            let user = search.request.headers()["authorization"].clone();
            let mut page = search.forward().await;
            let mut first_hits = first_hits.lock().unwrap();
            if let Some(hit) = page["items"].get(0).cloned() {
                first_hits.iter().filter(|(other, _)| **other != user).for_each(|(_, hit)| spoil(&mut page, hit));
                first_hits.entry(user).or_insert(hit);
            }
            Json(page)
        }
    })
}

#[test]
fn timed_answers_are_held_to_the_rights_beside_their_hits_at_any_rate() {
    let loaded = loaded_with(&[]);
    let timed = ["read_back.threads=1", "phases={prefix=false, probe=false}", UNDECLARED[0]];
    let related = beside_a_strangers_hit(&loaded, |page, hit| {
        page[format!("related_{}", hit["score"])] = format!("/m/{}", hit["message"]["id"].as_str().unwrap()).into();
    });
    // At this rate only the first answer is read closely.
    let flood = ["replay={rate=10000, warmup_s=0, window_s=0.01, max_in_flight=2}"];
    let run = loaded.replay(&related, &[&timed[..], &flood].concat()).expect(1, "the body holds the id of");
    assert_eq!(run.findings(), ["leak in messages"]);

    let snippets = beside_a_strangers_hit(&loaded, |page, hit| page["items"][0]["segments"] = hit["segments"].clone());
    assert!(loaded.replay(&snippets, &timed).expect(1, "").findings().contains(&"wrong_text in messages".into()));
}
