//! Tries the search by a vector.

use anyhow::{Context, Result};
use minijinja::context;
use searchbench_shared::artifacts::{Embedding, embedding_file};
use searchbench_shared::scenario::{PhaseKind, Scenario};

use super::operations::{Examiner, Rare};
use super::passed;
use crate::checks::require;
use crate::replay::vector_value;
use crate::target::PageReader;
use crate::verbs::print;

impl Examiner<'_, '_> {
    /// Asks with the vector of a readable message, and with that of a hidden one.
    pub(super) async fn semantic(&mut self, scenario: &Scenario) -> Result<()> {
        let Some(reader) = self.target.search(PhaseKind::Semantic) else { return Ok(()) };
        if scenario.corpus.embeddings.is_none() {
            print("skipped operations.search_semantic; add --set corpus.embeddings.dimensions=384 to try it");
            return Ok(());
        }
        let [open, hidden] = [&self.readable, &self.hidden].map(|words| words.first().cloned().context("no message"));
        let (open, hidden) = (open?, hidden?);
        let vectors = self.embeddings()?;
        let is_found = self.is_near(reader, &open, &vectors).await?;
        require!(is_found, "the message {} is not found by its own vector", open.message);
        // Like every answer, this one is held against the searcher's rights.
        self.is_near(reader, &hidden, &vectors).await?;
        passed("operations.search_semantic finds a message by its own vector, and hides another");
        Ok(())
    }

    fn embeddings(&self) -> Result<Vec<Embedding>> {
        let mut vectors = vec![];
        for file in self.artifacts.message_files() {
            vectors.extend(self.artifacts.corpus.read::<Embedding>(&embedding_file(file))?);
        }
        Ok(vectors)
    }

    async fn is_near(&mut self, reader: &PageReader, witness: &Rare, vectors: &[Embedding]) -> Result<bool> {
        let query = vector_value(&vectors[witness.message_index.at()].embedding, &context! {});
        let scope = self.visitor.directory.scope().with("query", query);
        Ok(self.ask(self.searcher, reader, &reader.operation.request, scope).await?.hits.contains(&witness.message))
    }
}
