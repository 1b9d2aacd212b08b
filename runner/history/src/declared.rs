//! What a target declared of its searches, as far as checking their answers needs it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use searchbench_shared::artifacts::{Class, Operation};
use serde::{Deserialize, Serialize};

/// A phase that the target supports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PhaseRecord {
    /// The phase's name.
    pub name: String,
    /// Whether its answers say when they are capped.
    pub has_cap_flag: bool,
    /// The classes that the target can ask. A query of any other is not sent.
    pub classes: BTreeMap<Class, Declared>,
    /// The operations that the target has requests for. No other is sent.
    pub operations: BTreeSet<Operation>,
}

/// What the answers to one class are held to.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Declared {
    /// The most hits in one answer.
    pub page_size: usize,
    /// Which hits beside the matches are forgiven.
    pub matching: Matching,
    /// The order of the hits, if they have one that can be checked.
    #[serde(default)]
    pub order: Option<Order>,
    /// Whether pages go by offset or number, so that no answer says whether another follows.
    #[serde(default)]
    pub has_numbered_pages: bool,
    /// The hits after which the server may end the pages of a query, and its counting. Absent in format 1.
    #[serde(default)]
    pub max_hits: Option<usize>,
    /// Whether its counts of matches are exact.
    #[serde(default)]
    pub counts_exactly: bool,
    /// Whether the target says where an answer has the text of each hit.
    #[serde(default)]
    pub has_hit_text: bool,
}

impl Declared {
    /// Whether its counts are held to the truth. What is nearest to a text has no true count.
    pub fn has_exact_counts(&self) -> bool {
        self.counts_exactly && self.matching != Matching::Embedding
    }
}

/// How closely a server keeps to the words of a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Matching {
    /// A hit holds some form of each word.
    #[default]
    Exact,
    /// A hit holds each word, if only as the start or another part of a longer one.
    Substring,
    /// A hit holds a word that is near one of the query's.
    Typos,
    /// The server embeds the query and gives what is nearest, whatever words that has.
    Embedding,
    /// Like `typos`, and a made-up word of the lab or the scratch space may find anything that its user may read.
    Loose,
}

impl Matching {
    /// Whether a query has the same matches whoever asks. Near misses may be offered only to who finds little else.
    pub fn is_alike_for_all(self) -> bool {
        matches!(self, Self::Exact | Self::Substring)
    }

    /// Whether a long made-up word finds only the messages that have it.
    pub fn tells_made_up_words_apart(self) -> bool {
        !matches!(self, Self::Embedding | Self::Loose)
    }
}

/// An order of hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// By the time at which each was written, the latest first.
    Newest,
}

impl PhaseRecord {
    /// Whether a scheduled request is sent.
    pub fn sends(&self, operation: Operation, class: Class) -> bool {
        self.operations.contains(&operation) && (class == Class::NoQuery || self.classes.contains_key(&class))
    }
}
