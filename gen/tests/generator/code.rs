//! A corpus of source files, and the truth of its queries.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use searchbench_shared::artifacts::*;
use searchbench_shared::rights::{Place, Rights};
use searchbench_shared::truth::{Dictionary, Pattern};
use tempfile::TempDir;

use super::{render, small};

fn corpus() -> (Artifacts, Vec<Message>, TempDir) {
    let root = tempfile::tempdir().unwrap();
    let phases = "phases={messages=false, prefix=false, probe=false, checks=false, code={warmup_s=0, window_s=10}}";
    let artifacts = render(&small(&["corpus.text=code", phases, "replay.min_samples=1"]), root.path()).unwrap();
    let messages = artifacts.parts.iter().flat_map(|part| artifacts.read::<Message>(part).unwrap());
    let live = messages.filter(|message| !message.deleted).collect();
    (artifacts, live, root)
}

/// The compiler parses a module that is switched off, and looks no name up.
fn parses(files: &[&str], folder: &TempDir) -> bool {
    let path = folder.path().join("files.rs");
    fs::write(&path, String::from_iter(files.iter().map(|file| format!("#[cfg(any())]\nmod file {{\n{file}\n}}\n"))))
        .unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--out-dir"]).arg(folder.path()).arg(path);
    rustc.output().unwrap().status.success()
}

#[test]
fn the_compiler_parses_every_file() {
    let (_, messages, root) = corpus();
    let files = Vec::from_iter(messages.iter().map(|message| message.content.as_str()));
    assert!(files.len() > 1900 && files.iter().all(|file| file.starts_with("// ") && file.contains([';', '{'])));
    assert!(parses(&files, &root));
    assert!(!parses(&["fn broken() { let = 1; }"], &root));
}

/// The words of a file, as they are written.
fn words(content: &str) -> impl Iterator<Item = &str> {
    content.split(|sign: char| !sign.is_alphanumeric() && sign != '_')
}

/// Whether a server that knows the style of `class` has to find `word` for `query`.
fn is_certain(class: Class, query: &str, word: &str) -> bool {
    let capitalized = query[..1].to_uppercase() + &query[1..];
    let ends_a_part = |rest: &str| !rest.starts_with(char::is_lowercase);
    word.eq_ignore_ascii_case(query)
        || class == Class::SnakePart && word.split('_').any(|part| part.eq_ignore_ascii_case(query))
        || class == Class::CamelPart && word.split(&capitalized).skip(1).any(ends_a_part)
}

#[test]
fn the_truth_of_each_query_is_what_a_naive_reading_of_the_files_gives() {
    let (artifacts, messages, _root) = corpus();
    let rights = Rights::new(&artifacts.world().unwrap());
    let dictionary = Dictionary::new(artifacts.read::<Word>(VOCABULARY).unwrap());
    let mut classes = BTreeSet::new();
    for query in artifacts.schedule("code").unwrap().map(Result::unwrap) {
        let pattern = Pattern::new(&dictionary, query.class, &query.query, None).unwrap();
        let mut certain = Vec::new();
        for message in
            messages.iter().rev().filter(|message| rights.may_read_at(query.searcher_index, Place::of(message)))
        {
            let must = words(&message.content).any(|word| is_certain(query.class, &query.query, word));
            let terms = dictionary.terms(&message.content, message.language).unwrap();
            assert_eq!(pattern.must(&terms), must, "{}\n{}", query.query, message.content);
            if query.class != Class::Identifier {
                let styles = [Class::SnakePart, Class::CamelPart];
                let may = words(&message.content)
                    .any(|word| styles.iter().any(|style| is_certain(*style, &query.query, word)));
                assert_eq!(pattern.may(&terms), may, "{}\n{}", query.query, message.content);
            }
            assert!(!must || pattern.may(&terms));
            certain.extend(must.then_some(message.message_index.0));
        }
        assert!(query.must_count > 0 && query.must_count as usize == certain.len(), "{}", query.query);
        assert!(certain.starts_with(&query.must));
        classes.insert(query.class);
    }
    assert_eq!(Vec::from_iter(classes), [Class::Identifier, Class::SnakePart, Class::CamelPart]);
}
