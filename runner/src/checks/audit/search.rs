//! Searches for the words of the messages that a phase wrote.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use searchbench_shared::artifacts::Query;

use super::Audit;
use super::ledger::{Copy, Entry};
use crate::api::Mismatch;
use crate::checks::require;
use crate::findings::Findings;
use crate::history::Exchange;
use crate::marks::is_id_of;

/// A phase may allow errors, so a search that fails is sent again this often, after a pause.
const RETRIES: u32 = 4;
const PAUSE: Duration = Duration::from_millis(250);

impl Audit<'_, '_> {
    /// Holds search against the last confirmed write of a message. Returns the copies that search shows.
    pub(super) async fn search_for(
        &mut self,
        request: u32,
        entry: &Entry,
        findings: &mut Findings,
    ) -> Result<Vec<Copy>> {
        let mut message = self.marks.message(request, "");
        message.extend(entry.id.clone().map(|id| ("id".into(), id)));
        let mut answers = HashMap::new();
        for word in [request].into_iter().chain(entry.edit()) {
            answers.insert(word, self.search(word, findings).await?);
        }

        let copies_by = |word: u32| {
            // Where matching is loose, another hit may be a near miss.
            let is_copy = |hit: &&String| self.replayer.target.matches_exactly() || is_id_of(&message, hit);
            let copy = |id: &String| Copy { id: id.clone(), is_edited: word != request };
            Vec::from_iter(answers[&word].hits.iter().filter(is_copy).map(copy))
        };
        let edited = entry.edit().map(copies_by).filter(|copies| !copies.is_empty());
        let copies = edited.unwrap_or_else(|| copies_by(request));

        let age = self.phase_start.elapsed().saturating_sub(entry.written_at);
        for (word, expectation) in entry.expectations(request) {
            self.lookout.hold(&answers[&word], &message, expectation, age, findings);
        }
        Ok(copies)
    }

    /// A valid answer for the word of a request, without its leaks.
    async fn search(&mut self, request: u32, findings: &mut Findings) -> Result<Exchange> {
        for _ in 0..RETRIES {
            match self.search_once(request, findings).await {
                Err(error) if error.is::<Mismatch>() => tokio::time::sleep(PAUSE).await,
                Ok(answer) if answer.is_error() => tokio::time::sleep(PAUSE).await,
                outcome => return valid(outcome?),
            }
        }
        valid(self.search_once(request, findings).await?)
    }

    async fn search_once(&mut self, request: u32, findings: &mut Findings) -> Result<Exchange> {
        let query = Query::of_word(self.threads.0[0].1, &self.marks.word(request));
        let (mut answer, _) = self.replayer.ask(self.plan, self.visitor, query, None).await?;
        self.lookout.take_leaks(&mut answer, findings);
        Ok(answer)
    }
}

fn valid(answer: Exchange) -> Result<Exchange> {
    require!(answer.error.is_none(), "a search for a written message failed: {}", answer.detail.unwrap_or_default());
    Ok(answer)
}
