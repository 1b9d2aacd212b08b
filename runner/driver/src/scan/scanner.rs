//! The two ways to go through an answer: a glance that keeps up with any rate, and a close reading.

use std::collections::{BTreeMap, HashSet};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use memchr::memmem::Finder;
use searchbench_history::{Captures, Exchange, Mention, Mentions, Part};
use searchbench_shared::artifacts::Lab;
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::planted::looks_planted;
use searchbench_shared::truth::PROBE_TERM;
use serde_json::Value;

use super::ids::IdFinder;
use super::marks::{self, Mark};
use super::spellings::{readings, squeezed, without_markup};
use crate::client::Answer;
use crate::secrets::Mask;
use crate::target_file::{Rendered, harmless_step};

const BODY: &str = "the body";
const HEADER: &str = "a header";

/// Where each part of each thing was first seen.
type Paths = BTreeMap<(Part, u32), String>;

/// Knows what gives away the messages, posts, channels and spaces of one load.
pub(crate) struct Scanner {
    ids: IdFinder,
    /// The probe's term without its first letter, which may be a capital.
    probe_term: Finder<'static>,
    searcher: AhoCorasick,
    /// One for each pattern of `searcher`.
    marks: Vec<Mark>,
    lab_words: HashSet<String>,
}

impl Scanner {
    pub(crate) fn of(ids: LoadedIds, lab: Option<&Lab>, captures: &Captures) -> Result<Self> {
        let texts = lab.iter().flat_map(|lab| {
            lab.messages.iter().map(|item| &item.content).chain(lab.notes.iter().map(|note| &note.content))
        });
        let lab_words = texts.flat_map(|text| text.trim_end_matches('.').split(' ')).map(str::to_owned).collect();
        Ok(Self { lab_words, ..Self::new(ids, marks::all(lab, captures))? })
    }

    pub(super) fn new(ids: LoadedIds, marks: Vec<Mark>) -> Result<Self> {
        let searcher = AhoCorasick::new(marks.iter().map(|mark| &mark.letters))?;
        Ok(Self {
            ids: IdFinder::new(ids),
            probe_term: Finder::new(&PROBE_TERM[1..]),
            searcher,
            marks,
            lab_words: HashSet::new(),
        })
    }

    /// Whether searchbench made `word` up, for the lab or to plant it in a document. Punctuation may follow it.
    pub(crate) fn is_made_up(&self, word: &str) -> bool {
        looks_planted(word) || self.lab_words.contains(word.trim_end().trim_end_matches('.'))
    }

    /// The loaded ids and the probe's term in the answer to `row`, where they stand as they usually do.
    pub(crate) fn glance(&self, answer: &Answer, row: &Exchange) -> Mentions {
        let mut paths = Paths::new();
        for (path, text) in [(BODY, answer.body.as_slice()), (HEADER, answer.headers.as_bytes())] {
            let term = self.probe_term.find(text).map(|_| (Part::ProbeTerm, 0));
            for found in self.ids.in_text(text, &row.hits).into_iter().chain(term) {
                paths.entry(found).or_insert_with(|| path.into());
            }
        }
        mentions(paths, row)
    }

    /// Every id and mark in the answer to `row`, however it is spelled. `json` is its body, or else null.
    pub(crate) fn read(&self, answer: &Answer, json: &Value, row: &Exchange, mask: &Mask) -> Mentions {
        let mut scan = Scan::new(self, &row.hits);
        let body = String::from_utf8_lossy(&answer.body);
        if json.is_null() {
            scan.text(BODY, &body);
        } else {
            scan.value("$", json, mask);
            // A highlighter may cut a word into several strings, and a body may have a member twice.
            let joined = std::mem::take(&mut scan.strings);
            scan.run_together(&without_markup(&joined));
            scan.run_together(&body);
        }
        for (_, value) in answer.headers.iter() {
            scan.text(HEADER, value);
        }
        mentions(scan.paths, row)
    }

    /// Takes from `mentions` what `request` itself has sent.
    pub(crate) fn forget_echoes(&self, mentions: &mut Mentions, request: &Rendered) {
        let mut scan = Scan::new(self, &[]);
        scan.text(BODY, request.url.as_str());
        scan.text(BODY, &request.text());
        for value in request.headers.values() {
            scan.text(HEADER, &String::from_utf8_lossy(value.as_bytes()));
        }
        mentions.0.retain(|mention| !scan.paths.contains_key(&(mention.part, mention.index)));
    }

    /// Whether `text` holds any id or mark.
    pub(crate) fn has_mark(&self, text: &str) -> bool {
        Scan::new(self, &[]).text(BODY, text)
    }
}

fn mentions(mut paths: Paths, row: &Exchange) -> Mentions {
    if row.query.contains(PROBE_TERM) {
        paths.remove(&(Part::ProbeTerm, 0));
    }
    Mentions(paths.into_iter().map(|((part, index), path)| Mention { part, index, path }).collect())
}

/// One close reading.
struct Scan<'a> {
    scanner: &'a Scanner,
    hits: &'a [String],
    paths: Paths,
    /// The string values so far, one after the other.
    strings: String,
}

impl<'a> Scan<'a> {
    fn new(scanner: &'a Scanner, hits: &'a [String]) -> Self {
        Self { scanner, hits, paths: Paths::new(), strings: String::new() }
    }

    fn value(&mut self, path: &str, value: &Value, mask: &Mask) {
        match value {
            Value::String(text) => {
                self.strings += text;
                self.text(path, text);
            }
            Value::Number(number) => {
                self.text(path, &number.to_string());
            }
            Value::Array(items) => {
                let path = format!("{path}[*]");
                items.iter().for_each(|item| self.value(&path, item, mask));
            }
            Value::Object(members) => {
                let any_member = format!("{path}.*");
                for (name, member) in members {
                    // A name with a mark is content, which no path may hold.
                    if self.text(&any_member, name) {
                        self.value(&any_member, member, mask);
                    } else {
                        self.value(&(path.to_owned() + &harmless_step(name, mask)), member, mask);
                    }
                }
            }
            _ => {}
        }
    }

    /// Returns whether `text` has any mark.
    fn text(&mut self, path: &str, text: &str) -> bool {
        let found = Vec::from_iter(readings(text).iter().flat_map(|letters| self.find(letters)));
        for found in &found {
            self.paths.entry(*found).or_insert_with(|| path.into());
        }
        !found.is_empty()
    }

    /// Goes through texts that have no border between them. A name ends in digits, which the next text may continue.
    fn run_together(&mut self, texts: &str) {
        for (part, index) in self.find(&squeezed(texts.as_bytes())) {
            if !matches!(part, Part::ChannelName | Part::SpaceName) {
                self.paths.entry((part, index)).or_insert_with(|| BODY.into());
            }
        }
    }

    fn find(&self, letters: &[u8]) -> Vec<(Part, u32)> {
        let Scanner { ids, searcher, marks, .. } = self.scanner;
        let mut found = ids.in_squeezed(letters, self.hits);
        let marks = searcher.find_overlapping_iter(letters).map(|found| &marks[found.pattern().as_usize()]);
        found.extend(marks.map(|mark| (mark.part, mark.index)));
        found
    }
}
