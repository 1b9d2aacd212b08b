//! An answer as one digest for each member, so that the judge can tell which of them move.

use std::collections::BTreeMap;

use searchbench_history::{Sample, Setting, digest};
use serde_json::Value;

use crate::answer_reader::Found;
use crate::client::Answer;
use crate::session::Session;
use crate::target_file::{Search, harmless_step};

/// A list or object that would take a sample past this stays one member.
const MAX_MEMBERS: usize = 2000;
/// The figures of one text that are compared apart.
const MAX_FIGURES: usize = 16;
/// A number is a score if its name has one of these.
const SCORE_NAMES: [&str; 5] = ["score", "rank", "relevanc", "distance", "similarity"];
/// The headers that follow from the whole body.
const OF_BODY: [&str; 5] = ["content-length", "content-md5", "content-digest", "digest", "etag"];

/// The sample of what a search for a word has found.
pub(super) fn of(found: &Found, setting: Setting, session: &Session) -> Sample {
    let sample = Sample { setting, members: BTreeMap::new(), scores: BTreeMap::new(), sums: BTreeMap::new() };
    let mut sampler = Sampler { sample, word: &found.row.query, session };
    if let Some(answer) = &found.answer {
        let search = &session.target.reader(found.row.class).operation;
        sampler.body(answer, search);
        sampler.head(answer, search);
    }
    sampler.sample
}

struct Sampler<'a> {
    sample: Sample,
    /// An answer may repeat it.
    word: &'a str,
    session: &'a Session<'a>,
}

impl Sampler<'_> {
    fn body(&mut self, answer: &Answer, search: &Search) {
        let mut json = answer.json().unwrap_or_else(|_| String::from_utf8_lossy(&answer.body).into());
        // The order follows from the scores, so it counts as one.
        let positions = search.sort_hits(&mut json).into_iter().enumerate();
        self.sample.scores.extend(positions.map(|(nth, at)| (format!("the order of the hits#{nth}"), (at + 1) as f64)));
        for selector in &search.scores {
            let numbers = selector.all(&json).into_iter().filter_map(Value::as_f64);
            self.sample.scores.extend(numbers.enumerate().map(|(nth, score)| (format!("{selector}#{nth}"), score)));
        }
        search.scores.iter().chain(&search.volatile).for_each(|selector| selector.blank(&mut json));
        self.value("$".into(), "", &json);
    }

    fn head(&mut self, answer: &Answer, search: &Search) {
        self.sample.members.insert("the status".into(), answer.status.as_u16().to_string());
        let is_volatile = |name: &str| search.volatile_headers.iter().any(|listed| listed.eq_ignore_ascii_case(name));
        for (name, _) in answer.headers.iter().filter(|(name, _)| !is_volatile(name)) {
            let path = format!("the header {}", &self.step(name)[1..].trim_matches(['"', ']']));
            let value = Vec::from_iter(answer.headers.all(name)).join(", ");
            if !OF_BODY.contains(&name) {
                self.text(path, &value);
            } else if search.volatile.is_empty() && search.scores.is_empty() {
                self.sample.sums.insert(path, digest(value));
            }
        }
    }

    /// Adds `value`, which is the member `name` or an item of that.
    fn value(&mut self, path: String, name: &str, value: &Value) {
        let has_room =
            |children: usize| (1..=MAX_MEMBERS.saturating_sub(self.sample.members.len())).contains(&children);
        match value {
            Value::Array(items) if has_room(items.len()) => {
                items.iter().enumerate().for_each(|(at, item)| self.value(format!("{path}[{at}]"), name, item));
            }
            Value::Object(members) if has_room(members.len()) => {
                members.iter().for_each(|(name, member)| self.value(path.clone() + &self.step(name), name, member));
            }
            Value::Number(number) if is_score(name) => {
                self.sample.scores.extend(number.as_f64().map(|score| (path, score)))
            }
            Value::String(text) => self.text(path, text),
            _ => self.sample.members.extend([(path, digest(value.to_string()))]),
        }
    }

    /// Adds a text and each of its figures apart, so that a timing in it does not hide a count beside that.
    fn text(&mut self, path: String, text: &str) {
        let mut rest = String::new();
        let mut figures = 0;
        for piece in self.without_echo(text).split_inclusive(|sign: char| !sign.is_alphanumeric()) {
            if figures < MAX_FIGURES && piece.contains(|sign: char| sign.is_ascii_digit()) {
                figures += 1;
                self.sample.members.insert(format!("{path}#{figures}"), digest(piece));
            } else {
                rest += piece;
            }
        }
        self.sample.members.insert(path, digest(rest));
    }

    /// The step to the member `name`. A name that gives something away stands as its digest.
    fn step(&self, name: &str) -> String {
        let name = if self.session.scanner.has_mark(name) { digest(name) } else { self.without_echo(name) };
        harmless_step(&name, &self.session.secrets.mask())
    }

    fn without_echo(&self, text: &str) -> String {
        text.replace(self.word, "QUERY")
    }
}

fn is_score(name: &str) -> bool {
    let name = name.to_lowercase();
    SCORE_NAMES.iter().any(|word| name.contains(word))
}
