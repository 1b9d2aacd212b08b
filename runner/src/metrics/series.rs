//! The latencies of a phase request by request, for comparisons and charts.

use std::fmt;

use schemars::JsonSchema;
use searchbench_shared::artifacts::{Band, Class, Operation};
use searchbench_shared::scenario::PhaseKind;
use serde::{Deserialize, Serialize};

/// One request of a window.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(crate) micros: u32,
    pub(crate) tags: Tags,
}

/// What a request is grouped by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tags {
    pub(crate) operation: Operation,
    pub(crate) class: Class,
    pub(crate) band: Option<Band>,
}

impl Tags {
    /// Whether the request counts towards `group`, or else towards its whole phase. The health
    /// endpoint is quick by design, and would flatter that.
    pub(crate) fn is_in(self, group: Option<Group>) -> bool {
        match group {
            Some(Group::Operation(operation)) => self.operation == operation,
            Some(Group::Class(class)) => self.class == class,
            Some(Group::Band(band)) => self.band == Some(band),
            None => self.operation != Operation::Health,
        }
    }
}

/// A part of a phase's requests that has metrics of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Operation(Operation),
    Class(Class),
    Band(Band),
}

impl Group {
    pub(crate) fn all(kind: PhaseKind) -> impl Iterator<Item = Self> {
        let bands = Band::ALL.iter().filter(move |_| kind == PhaseKind::Messages);
        let operations = Operation::ALL.iter().filter(move |_| kind == PhaseKind::Mixed).copied().map(Self::Operation);
        operations.chain(Class::of(kind).iter().copied().map(Self::Class)).chain(bands.copied().map(Self::Band))
    }

    /// Its name in a sentence.
    pub(crate) fn label(self) -> String {
        self.to_string().replace('.', " ")
    }
}

/// Its part of a metric's name.
impl fmt::Display for Group {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operation(operation) => write!(formatter, "operation.{operation}"),
            Self::Class(class) => write!(formatter, "class.{class}"),
            Self::Band(band) => write!(formatter, "band.{band}"),
        }
    }
}

/// One of the slowest requests of a window.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Slow {
    pub(crate) phase: String,
    /// Its row in the schedule and the history.
    pub(crate) query_index: u32,
    pub(crate) class: Class,
    pub(crate) band: Option<Band>,
    pub(crate) query: String,
    /// From due to finished, also if it failed.
    pub(crate) elapsed_ms: f64,
    /// Null if it has no valid answer.
    pub(crate) hits: Option<usize>,
}

/// The exact quantile `parts / whole` of `rising` values, by nearest rank.
pub(crate) fn quantile<T: Copy>(rising: &[T], parts: usize, whole: usize) -> Option<T> {
    (rising.len() * parts).div_ceil(whole).checked_sub(1).map(|at| rising[at])
}

/// The samples that a percentile needs for `min_tail_samples` to lie beyond it.
pub(crate) fn samples_needed(percent: usize, min_tail_samples: u32) -> u64 {
    if percent >= 100 { 1 } else { (u64::from(min_tail_samples) * 100).div_ceil(100 - percent as u64) }
}
