//! The vectors of messages and queries, and their exact nearest neighbours.

mod nearest;
mod topics;

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;
use searchbench_shared::artifacts::{Embedding, FileEntry, QUERY_VECTORS, embedding_file};
use searchbench_shared::scenario::Embeddings;

pub use nearest::{Source, nearest};

use self::topics::Topics;
use crate::random::Stream;
use crate::{Corpus, Output, parts};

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

    /// Writes one file beside each message file, and the query vectors.
    pub(crate) fn write(&self, corpus: &Corpus, output: &Output) -> Result<Vec<(String, FileEntry)>> {
        let file = |name: &str, indexes: Range<u32>, draw: fn(&Self, u32, &mut [f32])| {
            let rows = indexes.map(|index| {
                let mut embedding = vec![0.0; self.shape.dimensions as usize];
                draw(self, index, &mut embedding);
                Embedding { index, embedding }
            });
            output.table(name, rows)
        };
        let of_messages = parts::files(corpus).par_bridge().map(|(name, indexes)| {
            output.advance(indexes.len())?;
            file(&embedding_file(&name), indexes, Self::message)
        });
        of_messages.chain([file(QUERY_VECTORS, 0..self.shape.queries, Self::query)]).collect()
    }
}
