//! Finds the ids and canaries of the lab anywhere in an answer. Whether its user may see them, the judge decides.

mod spellings;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use searchbench_history::{Mention, Part};
use searchbench_shared::artifacts::{Lab, canary};
use searchbench_shared::index::MessageIndex;
use searchbench_shared::timeline::Offset;
use serde_json::Value;

use self::spellings::{readings, squeezed};
use crate::client::Answer;
use crate::secrets::Mask;
use crate::target_file::harmless_step;

/// The texts that each give away one part of one item.
pub(super) struct Marks {
    searcher: AhoCorasick,
    /// Per pattern of `searcher`.
    owners: Vec<(MessageIndex, Part)>,
}

impl Marks {
    /// Those of `lab`, after a load that moved its ids by `offset`.
    pub(super) fn of(lab: &Lab, offset: Offset) -> Result<Self> {
        let mut marks = Vec::new();
        for message in &lab.messages {
            let mut add = |part, text: &str| marks.push(((message.message_index, part), squeezed(text.as_bytes())));
            add(Part::Id, &offset.id(message.id).to_string());
            add(Part::Text, canary(&message.content));
            for note in lab.notes.iter().filter(|note| note.message_index == message.message_index) {
                add(Part::Note, canary(&note.content));
            }
            let thread = lab.thread_of(message);
            if let Some((id, title)) = thread.id.zip(thread.title.as_ref()).filter(|_| message.thread_seq == 1) {
                add(Part::PostId, &offset.id(id).to_string());
                add(Part::Title, canary(title));
            }
        }
        Self::new(marks)
    }

    fn new(marks: Vec<((MessageIndex, Part), Vec<u8>)>) -> Result<Self> {
        let (owners, texts): (Vec<_>, Vec<_>) = marks.into_iter().unzip();
        Ok(Self { searcher: AhoCorasick::new(texts)?, owners })
    }

    /// Each mark in `answer`, with the first place where it stands.
    pub(super) fn mentions_in(&self, answer: &Answer, mask: &Mask) -> Vec<Mention> {
        let mut scan = Scan { marks: self, mask, paths: BTreeMap::new(), strings: String::new() };
        scan.value("$", &answer.json_or_null());
        // A highlighter may cut a word into several strings, and a body may be no JSON or have a member twice.
        let joined = std::mem::take(&mut scan.strings);
        scan.text("the body", &joined);
        scan.text("the body", &String::from_utf8_lossy(&answer.body));
        for (_, value) in answer.headers.iter() {
            scan.text("a header", value);
        }
        let mention = |(mark, path): (usize, String)| {
            let (message_index, part) = self.owners[mark];
            Mention { message_index, part, path }
        };
        scan.paths.into_iter().map(mention).collect()
    }
}

/// One pass over an answer.
struct Scan<'a> {
    marks: &'a Marks,
    mask: &'a Mask,
    /// Where each mark was first seen.
    paths: BTreeMap<usize, String>,
    /// The string values so far, one after the other.
    strings: String,
}

impl Scan<'_> {
    fn value(&mut self, path: &str, value: &Value) {
        match value {
            Value::String(text) => {
                self.strings += text;
                self.text(path, text);
            }
            Value::Array(items) => {
                let path = format!("{path}[*]");
                items.iter().for_each(|item| self.value(&path, item));
            }
            Value::Object(members) => {
                for (name, member) in members {
                    let any_member = format!("{path}.*");
                    // A name with a mark is content, which no path may hold.
                    let is_content = self.text(&any_member, name);
                    let path =
                        if is_content { any_member } else { format!("{path}{}", harmless_step(name, self.mask)) };
                    self.value(&path, member);
                }
            }
            _ => {}
        }
    }

    /// Returns whether `text` has any mark.
    fn text(&mut self, path: &str, text: &str) -> bool {
        let mut has_mark = false;
        for reading in readings(text) {
            for found in self.marks.searcher.find_overlapping_iter(&reading) {
                self.paths.entry(found.pattern().as_usize()).or_insert_with(|| path.into());
                has_mark = true;
            }
        }
        has_mark
    }
}
