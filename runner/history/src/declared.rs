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
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Declared {
    /// The most hits in one answer.
    pub page_size: usize,
    /// Whether near misses are forgiven.
    pub matching: Matching,
}

/// How closely a server keeps to the words of a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Matching {
    /// A hit holds some form of each word.
    #[default]
    Exact,
    /// It forgives typos or completes words, so near misses only lower the precision.
    Loose,
}

impl PhaseRecord {
    /// Whether a scheduled request is sent.
    pub fn sends(&self, operation: Operation, class: Class) -> bool {
        self.operations.contains(&operation) && (class == Class::NoQuery || self.classes.contains_key(&class))
    }
}
