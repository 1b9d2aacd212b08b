//! The stub's messages, and its answers in the reference server's format.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

pub(super) const PAGE_SIZE: usize = 20;

/// One line of the load, as `runner/bench/stub.toml` writes it.
#[derive(Deserialize)]
pub(super) struct Message {
    id: String,
    channel: String,
    thread_seq: u32,
    created_at: String,
    content: String,
}

#[derive(Default)]
pub(super) struct Index {
    messages: Vec<Message>,
    /// Per word: the messages that have it, and its place among their words.
    uses: HashMap<String, Vec<(usize, usize)>>,
}

impl Index {
    pub(super) fn add(&mut self, message: Message) {
        let at = self.messages.len();
        for (place, word) in message.content.split(' ').enumerate() {
            let uses = self.uses.entry(word.trim_matches(|letter: char| !letter.is_alphabetic()).to_lowercase());
            let uses = uses.or_default();
            if uses.last().is_none_or(|(last, _)| *last != at) {
                uses.push((at, place));
            }
        }
        self.messages.push(message);
    }

    /// A page of the messages in `channels` that have exactly this word.
    pub(super) fn hits(&self, word: &str, channels: &[&str]) -> Vec<Value> {
        let uses = self.uses.get(word).into_iter().flatten().map(|&(at, place)| (&self.messages[at], place));
        uses.filter(|(message, _)| channels.contains(&message.channel.as_str())).take(PAGE_SIZE).map(hit).collect()
    }
}

/// Only the first id is ever looked up, so the others just have its length.
fn hit((Message { id, thread_seq, created_at, content, .. }, place): (&Message, usize)) -> Value {
    let words = Vec::from_iter(content.split_inclusive(' '));
    let segments = [(&words[..place], false), (&words[place..=place], true), (&words[place + 1..], false)];
    let segments = segments.into_iter().filter(|(words, _)| !words.is_empty());
    json!({
        "kind": "message",
        "message": {
            "id": id, "channel_id": id, "thread_id": id, "thread_seq": thread_seq, "author_id": id, "created_at": created_at,
        },
        "segments": Vec::from_iter(segments.map(|(words, is_hit)| json!({ "text": words.concat(), "highlight": is_hit }))),
        "score": 1.0 / words.len() as f64,
    })
}
