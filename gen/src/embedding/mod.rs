//! The vectors of messages and queries, and their exact nearest neighbours.

mod nearest;
mod topics;

use searchbench_shared::scenario::Embeddings;

pub use nearest::{Source, nearest};

use self::topics::Topics;
use crate::random::Stream;

/// Every vector of a corpus, as a pure function of its index.
#[derive(Debug)]
pub(crate) struct Vectors {
    pub(crate) shape: Embeddings,
    topics: Topics,
    messages: Stream,
    queries: Stream,
}

impl Vectors {
    pub(crate) fn new(seed: u64, shape: Embeddings) -> Self {
        let [topics, messages, queries] = ["topics", "embedding", "query vector"].map(|name| Stream::new(seed, name));
        Self { shape, topics: Topics::new(topics, shape), messages, queries }
    }

    /// Replaces `vector` with that of a message.
    pub(crate) fn message(&self, index: u32, vector: &mut [f32]) {
        self.topics.draw(&mut self.messages.at(index), vector);
    }

    /// The same for a query vector.
    pub(crate) fn query(&self, index: u32, vector: &mut [f32]) {
        self.topics.draw(&mut self.queries.at(index), vector);
    }
}
