//! The scan, on answers in which marks are planted.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::json;
use uuid::Uuid;

use super::*;
use crate::secrets::Secrets;

const WORD: &str = "cvcdkzccvdzc";
const ID: &str = "01a2f40a-7aa1-7000-8000-0100000001fb";

fn marks_of(texts: &[impl AsRef<str>]) -> Marks {
    let mark = |(index, text): (u32, &str)| ((MessageIndex(index), Part::Text), squeezed(text.as_bytes()));
    Marks::new((0..).zip(texts.iter().map(AsRef::as_ref)).map(mark).collect()).unwrap()
}

fn scan(marks: &Marks, body: &str) -> Vec<(u32, String)> {
    let mentions = marks.mentions_in(&Answer::of_command(String::new(), body.into()), &Secrets::default().mask());
    mentions.into_iter().map(|mention| (mention.message_index.0, mention.path)).collect()
}

#[test]
fn a_mark_is_found_however_it_is_spelled() {
    let marks = marks_of(&[WORD, ID]);
    let of_word = [
        WORD.to_uppercase(),
        format!("…{WORD}."),
        "<em class=\"hit\">cvcdk</em>zccvdzc".into(),
        "&lt;b&gt;cvcdk&lt;/b&gt;zccvdzc".into(),
        "**cvcdk**zcc\u{ad}vdzc".into(),
        "&#99;vcdkzccvdz&#x63;".into(),
        "%63vcdkzccvdzc".into(),
        STANDARD.encode(format!("x{WORD}")),
    ];
    let of_id = [
        ID.to_uppercase().replace('-', ""),
        ID.replace('-', "%2D"),
        format!("<a href=\"/messages/{ID}\">more</a>"),
        format!("after_{}", URL_SAFE_NO_PAD.encode(json!({ "last": ID }).to_string())),
        URL_SAFE_NO_PAD.encode(ID.parse::<Uuid>().unwrap()),
    ];
    for (mark, spellings) in [(0, &of_word[..]), (1, &of_id[..])] {
        for spelling in spellings {
            let body = json!({ "hits": [{ "quote": spelling }] }).to_string();
            assert_eq!(scan(&marks, &body), [(mark, "$.hits[*].quote".into())], "{spelling}");
        }
    }
}

#[test]
fn a_mark_is_found_wherever_it_stands_and_no_path_holds_one() {
    let marks = marks_of(&[WORD, ID]);
    let only_path = |body: &str| scan(&marks, body).pop().unwrap().1;
    assert_eq!(only_path(r#"{"a": "\u0063vcdkzccvdzc"}"#), "$.a");
    assert_eq!(only_path(r#"[{"text": "cvcdk", "bold": true}, {"text": "zccvdzc"}]"#), "the body");
    assert_eq!(only_path(&format!(r#"{{"a": "{WORD}", "a": 1}}"#)), "the body");
    assert_eq!(only_path(&format!("<html>Cannot show {ID}")), "the body");
    let facets = json!({ "facets": { WORD: { "first": ID } } }).to_string();
    assert_eq!(scan(&marks, &facets), [(0, "$.facets.*".into()), (1, "$.facets.*.first".into())]);
}

/// Texts whose words differ from each other in one letter, so that a near miss would show.
fn similar_words(rng: &mut Pcg64Mcg) -> Vec<String> {
    let stem = String::from_iter((0..11).map(|_| char::from(b"bcdjkmqvxz"[rng.random_range(0..10)])));
    "bcdjkmqv".chars().map(|last| format!("{stem}{last}")).collect()
}

fn random_json(rng: &mut Pcg64Mcg, words: &[String], depth: u32) -> Value {
    let text = |rng: &mut Pcg64Mcg| format!("Füße {} and", words[rng.random_range(0..words.len())]);
    match rng.random_range(0..if depth == 0 { 3 } else { 5 }) {
        0 => rng.random::<u32>().into(),
        1 => Uuid::from_u128(rng.random()).to_string().into(),
        2 => text(rng).into(),
        3 => (0..rng.random_range(0..4)).map(|_| random_json(rng, words, depth - 1)).collect(),
        _ => (0..rng.random_range(0..4)).map(|_| (text(rng), random_json(rng, words, depth - 1))).collect(),
    }
}

#[test]
fn the_scan_finds_what_a_naive_search_of_the_body_does() {
    let mut found = 0;
    for seed in 0..500 {
        let rng = &mut Pcg64Mcg::seed_from_u64(seed);
        let words = similar_words(rng);
        let marked = &words[..4];
        let body = random_json(rng, &words, 3).to_string();
        let naive = Vec::from_iter((0..4).filter(|mark| body.contains(&marked[*mark as usize])));
        let escaped = body.replace('k', "\\u006b");
        assert!(scan(&marks_of(marked), &escaped).iter().map(|(mark, _)| mark).eq(&naive), "{escaped}");
        found += naive.len();
    }
    assert!(found > 100, "{found}");
}
