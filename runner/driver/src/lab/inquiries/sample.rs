//! An answer as one digest for each member, so that the judge can tell which of them move.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;
use searchbench_history::{Sample, Setting, digest};
use searchbench_shared::access::Inquiry;
use searchbench_shared::text::text_of;
use serde_json::Value;

use crate::answer_reader::Found;
use crate::client::Answer;
use crate::session::Session;
use crate::target_file::{Search, Selector, harmless_step};

/// A list or object that would take a sample past this stays one member.
const MAX_MEMBERS: usize = 2000;
/// The figures of one text that are compared apart.
const MAX_FIGURES: usize = 16;
/// A fraction is a score if its name has one of these.
const SCORE_NAMES: [&str; 5] = ["score", "rank", "relevanc", "distance", "similarity"];
/// The headers that follow from the whole body.
const OF_BODY: [&str; 5] = ["content-length", "content-md5", "content-digest", "digest", "etag"];

static STRING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?s-u)"([^"\\]|\\.)*""#).expect("it is valid"));

/// The sample of what a search for one of `words` has found.
pub(super) fn of(found: &Found, words: &[String], inquiry: Inquiry, setting: Setting, session: &Session) -> Sample {
    let search = &session.target.reader(found.row.class).operation;
    // Which matches fill a page may follow from their scores.
    let has_hits = inquiry != Inquiry::TwinPages;
    let mut sampler = Sampler { sample: Sample::new(setting), words, search, has_hits, session };
    if let Some(answer) = &found.answer {
        sampler.body(answer);
        sampler.head(answer);
        sampler.sample.forms.extend(found.cursor.iter().flat_map(|cursor| pieces("the cursor".into(), cursor)));
    }
    sampler.sample
}

struct Sampler<'a> {
    sample: Sample,
    /// The words whose answers are compared. An answer may repeat the one that was asked, and its hits have them all.
    words: &'a [String],
    search: &'a Search,
    /// Whether the members of the hits are compared too.
    has_hits: bool,
    session: &'a Session<'a>,
}

impl Sampler<'_> {
    fn body(&mut self, answer: &Answer) {
        let search = self.search;
        let mut json = answer.json().unwrap_or_else(|_| String::from_utf8_lossy(&answer.body).into());
        self.sample.order = digest(search.sort_hits(&mut json, self.has_hits).join(" "));
        search.volatile.iter().chain(&search.cursor).for_each(|selector| selector.blank(&mut json));
        search.scores.iter().for_each(|selector| self.take_scores(selector, &mut json));
        let mut names = String::new();
        self.value("$".into(), "", &json, &mut names);
        self.sample.forms.insert("the order of the members".into(), digest(names));
        if self.covers_the_body() {
            let blanks = STRING.split(&answer.body).flatten().filter(|byte| byte.is_ascii_whitespace());
            self.sample.forms.insert("the white space".into(), digest(Vec::from_iter(blanks.copied())));
        }
    }

    /// Takes declared scores out of `json`. Their number is a member, as a score that only appears tells of a match.
    fn take_scores(&mut self, selector: &Selector, json: &mut Value) {
        let numbers = selector.all(json).into_iter().filter_map(|score| text_of(score)?.parse::<f64>().ok());
        let scores = Vec::from_iter(numbers.filter(|score| score.is_finite()));
        self.sample.members.insert(format!("the number of {selector}"), scores.len().to_string());
        self.sample
            .scores
            .extend(scores.into_iter().enumerate().map(|(nth, score)| (format!("{selector}#{nth}"), score)));
        selector.blank(json);
    }

    /// Whether nothing of the body is left out, so that what follows from all of it can be compared.
    fn covers_the_body(&self) -> bool {
        self.has_hits && self.search.volatile.is_empty() && self.search.scores.is_empty()
    }

    fn head(&mut self, answer: &Answer) {
        self.sample.members.insert("the status".into(), answer.status.as_u16().to_string());
        let volatile = &self.search.volatile_headers;
        for (name, _) in answer.headers.iter() {
            if volatile.iter().any(|listed| listed.eq_ignore_ascii_case(name)) {
                continue;
            }
            let path = format!("the header {}", self.step(name).trim_matches(['.', '[', '"', ']']));
            let value = Vec::from_iter(answer.headers.all(name)).join(", ");
            if !OF_BODY.contains(&name) {
                self.sample.members.extend(pieces(path, &self.without_echo(&value)));
            } else if self.covers_the_body() {
                self.sample.sums.insert(path, digest(value));
            }
        }
    }

    /// Adds `value`, which is the member `name` or an item of that. The steps to its members go to `names`, in order.
    fn value(&mut self, path: String, name: &str, value: &Value, names: &mut String) {
        let has_room =
            |children: usize| (1..=MAX_MEMBERS.saturating_sub(self.sample.members.len())).contains(&children);
        match value {
            Value::Array(items) if has_room(items.len()) => {
                items.iter().enumerate().for_each(|(at, item)| self.value(format!("{path}[{at}]"), name, item, names));
            }
            Value::Object(members) if has_room(members.len()) => {
                for (name, member) in members {
                    let step = self.step(name);
                    *names += &step;
                    self.value(path.clone() + &step, name, member, names);
                }
            }
            Value::Number(number) if is_score(name) => {
                self.sample.members.extend((!number.is_f64()).then(|| (path.clone(), digest(number.to_string()))));
                self.sample.scores.extend(number.as_f64().map(|score| (path, score)));
            }
            Value::String(text) => self.sample.members.extend(pieces(path, &self.without_echo(text))),
            _ => self.sample.members.extend([(path, digest(value.to_string()))]),
        }
    }

    /// The step to the member `name`. A name that gives something away stands as its digest.
    fn step(&self, name: &str) -> String {
        let name = if self.session.scanner.has_mark(name) { digest(name) } else { self.without_echo(name) };
        harmless_step(&name, &self.session.secrets.mask())
    }

    fn without_echo(&self, text: &str) -> String {
        self.words.iter().fold(text.into(), |text: String, word| text.replace(word, "QUERY"))
    }
}

/// The digests of a text and of each of its figures apart, so that a timing in it does not hide a count beside that.
fn pieces(path: String, text: &str) -> BTreeMap<String, String> {
    let mut digests = BTreeMap::new();
    let mut rest = String::new();
    for piece in text.split_inclusive(|sign: char| !sign.is_alphanumeric()) {
        if digests.len() < MAX_FIGURES && piece.contains(|sign: char| sign.is_ascii_digit()) {
            digests.insert(format!("{path}#{}", digests.len() + 1), digest(piece));
        } else {
            rest += piece;
        }
    }
    digests.insert(path, digest(rest));
    digests
}

fn is_score(name: &str) -> bool {
    let name = name.to_lowercase();
    SCORE_NAMES.iter().any(|word| name.contains(word))
}
