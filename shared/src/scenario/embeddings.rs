//! The keys of a corpus's vectors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A vector of length 1 for each message, and those that searchers ask with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Embeddings {
    /// The numbers in one vector.
    pub dimensions: u32,
    /// The clusters that the vectors form.
    pub topics: u32,
    /// The query vectors. A longer phase starts again at the first.
    pub queries: u32,
}

impl Default for Embeddings {
    fn default() -> Self {
        Self { dimensions: 384, topics: 250, queries: 1000 }
    }
}

impl Embeddings {
    /// The query vector that a request asks with, in every semantic phase alike.
    pub fn query_of(&self, request: u32) -> u32 {
        request % self.queries
    }
}
