//! The truth of the semantic queries: their nearest live messages among those that the searcher may read.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use searchbench_shared::artifacts::Query;
use searchbench_shared::index::MessageIndex;

use crate::corpus::Corpus;
use crate::embedding::{Source, Vectors, nearest};
use crate::output::Output;

/// The messages, as searchers with various rights see them.
struct Readable<'a> {
    corpus: &'a Corpus<'a>,
    vectors: &'a Vectors,
    output: &'a Output<'a>,
    /// Per audience: the groups of searchers who may read it.
    readers: Vec<Vec<usize>>,
}

impl Source for Readable<'_> {
    fn count(&self) -> u32 {
        self.corpus.scenario.corpus.messages
    }

    fn audience(&self, index: u32) -> &[usize] {
        let placement = self.corpus.placer.place(MessageIndex(index));
        if placement.deleted { &[] } else { &self.readers[self.corpus.rights.audience(placement.channel).at()] }
    }

    fn read(&self, index: u32, vector: &mut [f32]) {
        self.vectors.message(index, vector);
    }

    fn proceed(&self) -> Result<()> {
        self.output.advance(0)
    }
}

/// Gives each query its truth. Searchers with the same rights form a group, which asks each vector once.
pub(super) fn fill(corpus: &Corpus, output: &Output, queries: Vec<&mut Query>) -> Result<()> {
    let Some(vectors) = corpus.vectors.as_ref().filter(|_| !queries.is_empty()) else { return Ok(()) };
    let dimensions = vectors.shape.dimensions as usize;
    let rights = &corpus.rights;
    let mut groups = IndexMap::<_, IndexSet<u32>>::new();
    let places = Vec::from_iter(queries.iter().map(|query| {
        let group = groups.entry(rights.first_peer(query.searcher_index));
        (group.index(), group.or_default().insert_full(vectors.shape.query_of(query.query_index)).0)
    }));

    let mut readers = vec![vec![]; rights.audience_count()];
    for (group, &searcher) in groups.keys().enumerate() {
        rights.audiences(searcher).iter().for_each(|audience| readers[audience.at()].push(group));
    }
    let asked = Vec::from_iter(groups.values().map(|indexes| {
        let mut all = vec![0.0; indexes.len() * dimensions];
        indexes.iter().zip(all.chunks_mut(dimensions)).for_each(|(&index, vector)| vectors.query(index, vector));
        all
    }));
    let readable = Readable { corpus, vectors, output, readers };
    let found = nearest(&readable, &asked, dimensions)?;
    let mut counts = vec![0; groups.len()];
    (0..readable.count()).flat_map(|index| readable.audience(index)).for_each(|&group| counts[group] += 1);
    for (query, (group, nth)) in queries.into_iter().zip(places) {
        query.must_count = counts[group];
        query.must = found[group][nth].clone();
    }
    Ok(())
}
