//! The scan, on answers in which marks are planted.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use searchbench_history::{Exchange, Part};
use searchbench_shared::artifacts::{Lab, Note, Query};
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::index::{MessageIndex, ThreadIndex, UserIndex};
use searchbench_shared::scenario::Scenario;
use searchbench_shared::timeline::{Offset, Timeline};
use searchbench_shared::truth::PROBE_TERM;
use serde_json::{Value, json};
use uuid::Uuid;

use super::marks::{Mark, unmistakable};
use super::scanner::Scanner;
use crate::client::Answer;
use crate::fuzz;
use crate::secrets::Secrets;
use crate::target_file::Rendered;

const WORD: &str = "cvcdkzccvdzc";
/// An id that a server chose.
const ID: &str = "5e1f40a7-7aa1-4c3b-9d02-63b1c8f4a1fb";

/// The seed puts letters among the digits that all ids have in common.
fn ids() -> LoadedIds {
    let corpus = Scenario::open("smoke", &[]).unwrap().0.corpus;
    LoadedIds::on(Timeline::new(0xabcdef, &corpus), Offset(123_456_789), corpus.messages)
}

fn marks_of(texts: &[impl AsRef<str>]) -> Scanner {
    let marks = texts.iter().zip(0..).map(|(text, index)| Mark::new(Part::Text, index, text.as_ref()));
    Scanner::new(ids(), marks.collect()).unwrap()
}

fn row(hits: Vec<String>) -> Exchange {
    Exchange { hits, ..Exchange::of("messages", Query::of_word(UserIndex(0), "word")) }
}

fn answer(body: impl Into<Vec<u8>>) -> Answer {
    Answer::of_command(String::new(), body.into())
}

fn scan(marks: &Scanner, body: &str) -> Vec<(u32, String)> {
    let answer = answer(body);
    let mentions = marks.read(&answer, &answer.json_or_null(), &row(vec![]), &Secrets::default().mask());
    mentions.0.into_iter().map(|mention| (mention.index, mention.path)).collect()
}

fn packed(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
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
        hex::encode(WORD),
        format!("/next/0x{}", hex::encode(WORD)),
        format!("page{}", hex::encode(WORD)),
        URL_SAFE_NO_PAD.encode(packed(ZlibEncoder::new(WORD.as_bytes(), Compression::best()))),
        STANDARD.encode(packed(GzEncoder::new(WORD.as_bytes(), Compression::best()))),
    ];
    let of_id = |id: &str| {
        [
            id.to_uppercase().replace('-', ""),
            id.replace('-', "%2D"),
            format!("<a href=\"/messages/{id}\">more</a>"),
            format!("after_{}", URL_SAFE_NO_PAD.encode(json!({ "last": id }).to_string())),
            URL_SAFE_NO_PAD.encode(id.parse::<Uuid>().unwrap()),
        ]
    };
    let loaded = ids().of_message(MessageIndex(77)).to_string();
    for (mark, spellings) in [(0, &of_word[..]), (1, &of_id(ID)), (77, &of_id(&loaded))] {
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

#[test]
fn a_glance_finds_the_ids_that_a_naive_search_does_unless_they_are_hits() {
    let ids = ids();
    let scanner = marks_of(&[WORD]);
    let mut known = Vec::from_iter((0..6).map(|index| ((Part::Id, index), ids.of_message(MessageIndex(index)))));
    known.extend((0..3).map(|index| ((Part::PostId, index), ids.of_post(ThreadIndex(index)))));
    let mut found = 0;
    for seed in 0..1000 {
        let rng = &mut Pcg64Mcg::seed_from_u64(seed);
        let mut any_id = || known[rng.random_range(0..known.len())].1;
        let hits = [(); 3].map(|()| any_id().to_string());
        let mut words = vec![any_id().simple().to_string(), any_id().to_string().to_uppercase(), any_id().to_string()];
        // An id that is cut off, and one of another millisecond.
        words.extend([any_id().to_string()[..30].to_owned(), Offset(1).id(any_id()).to_string()]);
        words.extend(hits.clone());
        let body = random_json(rng, &words, 3).to_string();
        let plain = body.to_lowercase().replace('-', "");
        let is_there = |id: &Uuid| plain.contains(&id.simple().to_string()) && !hits.contains(&id.to_string());
        let naive = Vec::from_iter(known.iter().filter(|(_, id)| is_there(id)).map(|(what, _)| *what));
        let mentions = scanner.glance(&answer(body.clone()), &row(hits.into())).0;
        assert_eq!(Vec::from_iter(mentions.iter().map(|mention| (mention.part, mention.index))), naive, "{body}");
        found += naive.len();
    }
    assert!(found > 100, "{found}");
}

#[test]
fn what_the_request_has_sent_is_no_mention() {
    let scanner = marks_of(&[WORD, ID]);
    let echo = answer(json!({ "asked": WORD, "within": ID, "text": PROBE_TERM }).to_string());
    let mut mentions = scanner.read(&echo, &echo.json_or_null(), &row(vec![]), &Secrets::default().mask());
    let request = Rendered::new(http::Method::GET, format!("http://example.com/?q={WORD}").parse().unwrap());
    scanner.forget_echoes(&mut mentions, &request);
    assert_eq!(Vec::from_iter(mentions.0.iter().map(|mention| mention.path.as_str())), ["$.within"]);

    assert!(scanner.glance(&echo, &row(vec![])).has(Part::ProbeTerm, 0));
    assert!(scanner.glance(&echo, &Exchange { query: PROBE_TERM.into(), ..row(vec![]) }).0.is_empty());
}

#[test]
fn an_id_that_is_short_or_starts_another_is_no_mark() {
    let ids = [
        "17",
        "channel-of-the-team-1",
        "channel-of-the-team-10",
        ID,
        "equal-ids-of-two-kinds",
        "equal-ids-of-two-kinds",
    ];
    let marks = ids.iter().zip(0..).map(|(id, index)| Mark::new(Part::ChannelId, index, id));
    assert_eq!(Vec::from_iter(unmistakable(marks.collect()).iter().map(|mark| mark.index)), [3]);
}

#[test]
fn an_id_that_a_post_shares_with_its_first_message_is_the_posts() {
    let marks = vec![Mark::new(Part::Id, 7, ID), Mark::new(Part::PostId, 3, ID)];
    assert_eq!(Vec::from_iter(unmistakable(marks).iter().map(|mark| (mark.part, mark.index))), [(Part::PostId, 3)]);
}

#[test]
fn planted_words_and_those_of_the_lab_are_made_up_and_no_others() {
    let note =
        Note { message_index: MessageIndex(0), user_index: UserIndex(0), content: format!("{WORD} cvcdkzccvdzb.") };
    let scanner = Scanner::of(ids(), Some(&Lab { notes: vec![note], ..Lab::default() }), &Default::default()).unwrap();
    let words = ["Xjqbalomp? ", "cvcdkzccvdzb.", WORD, "xxxxxxxxxxxx ", "harbour ", "xjq9Zk+"];
    assert_eq!(words.map(|word| scanner.is_made_up(word)), [true, true, true, false, false, false]);
}

#[test]
fn damaged_answers_cause_no_panic_and_hide_no_mark_that_stands_in_them() {
    let scanner = marks_of(&[WORD, ID]);
    let loaded = ids().of_message(MessageIndex(77)).to_string();
    let zipped = STANDARD.encode(packed(ZlibEncoder::new(loaded.as_bytes(), Compression::best())));
    let words = [WORD, ID, &loaded, &STANDARD.encode(&loaded), &zipped, "<b>&amp;%41</b>"].map(String::from);
    let rng = &mut Pcg64Mcg::seed_from_u64(0);
    let bodies = Vec::from_iter((0..200).map(|_| random_json(rng, &words, 3).to_string()));
    let mask = Secrets::default().mask();
    let row = row(vec![]);
    fuzz::damage(&bodies, |body, _| {
        let answer = answer(body);
        let text = String::from_utf8_lossy(body);
        let mentions = scanner.read(&answer, &answer.json_or_null(), &row, &mask);
        assert!(mentions.has(Part::Text, 0) || !text.contains(WORD), "{text}");
        assert!(mentions.has(Part::Id, 77) || !text.contains(&loaded), "{text}");
        assert!(scanner.glance(&answer, &row).has(Part::Id, 77) || !text.contains(&loaded), "{text}");
    });
}
