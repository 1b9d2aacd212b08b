//! After a mixed phase: every write that the server confirmed is there, and there once.

mod ledger;
mod notifications;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use searchbench_shared::artifacts::Class;
use searchbench_shared::scenario::PhaseKind;

pub(crate) use ledger::Ledger;
pub(crate) use notifications::Listener;

use self::ledger::Copy;
use super::{ScratchThreads, Visitor, require};
use crate::findings::Findings;
use crate::marks::{Marks, is_id_of};
use crate::replay::query_value;
use crate::report::Progress;
use crate::target::{ListMessages, Target};

/// What reads the writes of one phase back.
pub(crate) struct Audit<'a, 'b> {
    pub(crate) visitor: &'a mut Visitor<'b>,
    pub(crate) target: &'a Target,
    pub(crate) threads: &'a ScratchThreads,
    pub(crate) marks: Marks,
}

impl Audit<'_, '_> {
    /// Holds what the server has, and what it announced, against `ledger`.
    pub(crate) async fn run(
        mut self,
        ledger: Ledger,
        listener: Option<Listener>,
        findings: &mut Findings,
    ) -> Result<()> {
        let (progress, operations) = (Progress::start("reading the writes back", None), &self.target.file.operations);
        tokio::time::sleep(Duration::from_secs_f64(operations.search.indexing_delay_s)).await;
        let announced = match listener {
            Some(listener) => Some(listener.finish().await?),
            None => None,
        };
        let copies = match &operations.list_messages {
            Some(list) => self.listed(list, &ledger, findings).await?,
            None => self.found(&ledger).await?,
        };
        ledger.judge(&copies, announced, findings);
        progress.finish();
        Ok(())
    }

    /// Per request, the messages of the threads that have its word.
    async fn listed(
        &mut self,
        list: &ListMessages,
        ledger: &Ledger,
        findings: &mut Findings,
    ) -> Result<HashMap<u32, Vec<Copy>>> {
        let requests: HashMap<_, _> = ledger.requests().map(|request| (self.marks.word(request), request)).collect();
        let (mut copies, mut gaps, mut unlisted) = (HashMap::<_, Vec<_>>::new(), 0, ledger.deleted_ids());
        for (scope, author) in &self.threads.0 {
            let mut last_seq = None;
            for message in self.visitor.list(&[*author], list, scope, 0, None).await? {
                let words = message.content.split(|letter: char| !letter.is_alphanumeric());
                let marked = Vec::from_iter(words.filter_map(|word| requests.get(word).copied()));
                gaps += last_seq.map_or(0, |last_seq| message.thread_seq - last_seq - 1);
                // What earlier runs left in a loaded thread is not this phase's to answer for.
                last_seq = (last_seq.is_some() || !marked.is_empty()).then_some(message.thread_seq);
                unlisted.remove(message.id.as_str());
                if let Some(request) = marked.first() {
                    copies.entry(*request).or_default().push(Copy { id: message.id, is_edited: marked.len() > 1 });
                }
            }
        }
        // A server may leave a deleted message out of its list.
        if gaps > unlisted.len() as i64 {
            let detail = format!("thread_seq skips {gaps} numbers, and deletions explain {}", unlisted.len());
            findings.inconsistent(&ledger.phase, detail);
        }
        Ok(copies)
    }

    /// The same by searching, for a server that lists no thread.
    async fn found(&mut self, ledger: &Ledger) -> Result<HashMap<u32, Vec<Copy>>> {
        let (search, user) = (&self.target.file.operations.search, self.threads.0[0].1);
        let reader = self.target.search(PhaseKind::Mixed).expect("every target searches");
        let mut hits_of = async |request: u32| {
            let query = query_value(Class::OneWord, &self.marks.word(request));
            let scope = self.visitor.directory.scope().with("query", query);
            let page = self.visitor.search(user, reader, &search.request, scope).await?;
            require!(page.defect.is_none(), "the answer to a search for a written message is not valid");
            Ok(page.hits)
        };
        let mut copies = HashMap::new();
        for (request, edit) in ledger.messages() {
            let mut message = self.marks.message(request, "");
            message.extend(ledger.id_of(request).map(|id| ("id".into(), id.clone())));
            // Where matching is loose, another hit may be a near miss.
            let is_copy = |hit: &String| self.target.matches_exactly() || is_id_of(&message, hit);
            let is_edited = match edit {
                Some(edit) => hits_of(edit).await?.iter().any(is_copy),
                None => false,
            };
            let hits = hits_of(request).await?.into_iter().filter(is_copy);
            copies.insert(request, hits.map(|id| Copy { id, is_edited }).collect());
        }
        Ok(copies)
    }
}
