//! The latencies of a phase request by request, for comparisons and charts.

use std::fmt;

use schemars::JsonSchema;
use searchbench_shared::artifacts::{Band, Class, Operation};
use searchbench_shared::scenario::PhaseKind;
use serde::{Deserialize, Serialize};

/// The requests of a window that are kept, so that a baseline stays small.
const MAX_KEPT: u32 = 10_000;

/// The positions in a window of `measured` requests that a baseline keeps: all of them, or one from
/// each of `MAX_KEPT` stretches. Its place in the stretch varies, as searchers and terms take turns.
pub fn kept_requests(measured: u32) -> impl ExactSizeIterator<Item = usize> {
    let kept = measured.min(MAX_KEPT);
    let start = move |stretch: u32| (u64::from(stretch) * u64::from(measured) / u64::from(kept)) as usize;
    (0..kept).map(move |stretch| {
        let scattered = stretch.wrapping_mul(0x9E37_79B9) >> 12;
        start(stretch) + scattered as usize % (start(stretch + 1) - start(stretch))
    })
}

/// One request of a window.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub micros: u32,
    pub tags: Tags,
}

/// What a request is grouped by.
#[derive(Clone, Copy, Debug)]
pub struct Tags {
    pub(crate) operation: Operation,
    pub class: Class,
    pub(crate) band: Option<Band>,
}

impl Tags {
    /// Whether the request counts towards `group`, or else towards its whole phase. The health
    /// endpoint is quick by design, and would flatter that.
    pub fn is_in(self, group: Option<Group>) -> bool {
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
pub enum Group {
    /// The requests of one operation.
    Operation(Operation),
    /// The queries of one shape.
    Class(Class),
    /// The queries whose words are of one band.
    Band(Band),
}

impl Group {
    /// The groups of a phase of this kind.
    pub fn all(kind: PhaseKind) -> impl Iterator<Item = Self> {
        let bands = Band::ALL.iter().filter(move |_| kind == PhaseKind::Messages);
        let operations = Operation::ALL.iter().filter(move |_| kind == PhaseKind::Mixed).copied().map(Self::Operation);
        operations.chain(Class::of(kind).iter().copied().map(Self::Class)).chain(bands.copied().map(Self::Band))
    }

    /// Its name in a sentence.
    pub fn label(self) -> String {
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
pub struct Slow {
    /// The phase that sent it.
    pub phase: String,
    /// Its row in the schedule and the history.
    pub query_index: u32,
    /// The query's shape.
    pub class: Class,
    /// The band of its words.
    pub band: Option<Band>,
    /// Its text, or its operation if it is no search.
    pub query: String,
    /// From due to finished, also if it failed.
    pub elapsed_ms: f64,
    /// Null if it has no valid answer.
    pub hits: Option<usize>,
}

/// The exact quantile `parts / whole` of `rising` values, by nearest rank.
pub fn quantile<T: Copy>(rising: &[T], parts: usize, whole: usize) -> Option<T> {
    (rising.len() * parts).div_ceil(whole).checked_sub(1).map(|at| rising[at])
}

/// The samples that a percentile needs for `min_tail_samples` to lie beyond it.
pub(crate) fn samples_needed(percent: usize, min_tail_samples: u32) -> u64 {
    if percent >= 100 { 1 } else { (u64::from(min_tail_samples) * 100).div_ceil(100 - percent as u64) }
}
