//! A key whose value may differ from searcher to searcher.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A number for each searcher.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a whole number, or a list of them")]
pub enum Counts {
    /// The same for all.
    Same(u32),
    /// The searchers take these in turn.
    InTurn(Vec<u32>),
}

impl Counts {
    /// The numbers, in turn.
    pub fn all(&self) -> &[u32] {
        match self {
            Self::Same(count) => std::slice::from_ref(count),
            Self::InTurn(counts) => counts,
        }
    }

    /// That of the searcher number `searcher`.
    pub fn of(&self, searcher: u32) -> u32 {
        self.all()[searcher as usize % self.all().len()]
    }

    /// The numbers of the first `searchers` together.
    pub fn sum(&self, searchers: u32) -> u64 {
        (0..searchers).map(|searcher| u64::from(self.of(searcher))).sum()
    }
}
