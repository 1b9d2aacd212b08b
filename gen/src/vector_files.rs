//! The files of a corpus's embeddings.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;
use searchbench_shared::artifacts::{Embedding, FileEntry, QUERY_VECTORS, embedding_file};

use crate::corpus::Corpus;
use crate::embedding::Vectors;
use crate::output::Output;
use crate::parts;

/// Writes one file beside each message file, and the query vectors.
pub(crate) fn write(vectors: &Vectors, corpus: &Corpus, output: &Output) -> Result<Vec<(String, FileEntry)>> {
    let file = |name: &str, indexes: Range<u32>, draw: fn(&Vectors, u32, &mut [f32])| {
        let rows = indexes.map(|index| {
            let mut embedding = vec![0.0; vectors.shape.dimensions as usize];
            draw(vectors, index, &mut embedding);
            Embedding { index, embedding }
        });
        output.table(name, rows)
    };
    let of_messages = parts::files(corpus).par_bridge().map(|(name, indexes)| {
        output.advance(indexes.len())?;
        file(&embedding_file(&name), indexes, Vectors::message)
    });
    of_messages.chain([file(QUERY_VECTORS, 0..vectors.shape.queries, Vectors::query)]).collect()
}
