//! After a mixed phase: every write that the server confirmed is there, is there once, and shows in search.

mod ledger;
mod notifications;
mod search;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use searchbench_shared::artifacts::Class;
use searchbench_shared::scenario::Plan;

pub(crate) use ledger::Ledger;
pub(crate) use notifications::Listener;

use self::ledger::Copy;
use super::{Lookout, ScratchThreads, Visitor};
use crate::findings::Findings;
use crate::marks::Marks;
use crate::replay::Replayer;
use crate::report::Progress;
use crate::target::{ListMessages, Target};

/// Per request that created a message: the copies of it that the server has.
type Copies = HashMap<u32, Vec<Copy>>;

/// What reads the writes of one phase back.
pub(crate) struct Audit<'a, 'b> {
    pub(crate) replayer: &'a Replayer<'a>,
    pub(crate) plan: &'a Plan,
    pub(crate) visitor: &'a mut Visitor<'b>,
    pub(crate) lookout: Lookout<'a>,
    pub(crate) threads: &'a ScratchThreads,
    pub(crate) marks: Marks,
    pub(crate) phase_start: Instant,
}

impl Audit<'_, '_> {
    /// Whether the target has a way to read a write back.
    pub(crate) fn is_possible(target: &Target) -> bool {
        target.file.operations.list_messages.is_some() || target.search_for(Class::OneWord).is_some()
    }

    /// Holds what the server has, what it announced and what it finds against `ledger`.
    pub(crate) async fn run(
        mut self,
        ledger: Ledger,
        listener: Option<Listener>,
        findings: &mut Findings,
    ) -> Result<()> {
        let progress = Progress::start("reading the writes back", None);
        let target = self.replayer.target;
        tokio::time::sleep(Duration::from_secs_f64(target.file.operations.search.indexing_delay_s)).await;
        let announced = match listener {
            Some(listener) => Some(listener.finish().await?),
            None => None,
        };
        match &target.file.operations.list_messages {
            Some(list) => {
                ledger.judge(&self.listed(list, &ledger, findings).await?, announced, findings);
                if target.search_for(Class::OneWord).is_some() {
                    self.found(&ledger, findings).await?;
                }
            }
            None => ledger.judge(&self.found(&ledger, findings).await?, announced, findings),
        }
        progress.finish();
        Ok(())
    }

    /// The copies that the threads list.
    async fn listed(&mut self, list: &ListMessages, ledger: &Ledger, findings: &mut Findings) -> Result<Copies> {
        // Per word: the request that created its message, and whether an edit put it there.
        let mut words = HashMap::new();
        for (request, entry) in ledger.newest_first() {
            words.insert(self.marks.word(request), (request, false));
            words.extend(entry.edit().map(|edit| (self.marks.word(edit), (request, true))));
        }
        let (mut copies, mut gaps, mut unlisted) = (HashMap::<_, Vec<_>>::new(), 0, ledger.deleted_ids());
        for (scope, author) in &self.threads.0 {
            let mut last_seq = None;
            for message in self.visitor.list(&[*author], list, scope, 0, None).await? {
                let text = message.content.split(|letter: char| !letter.is_alphanumeric());
                let marked = Vec::from_iter(text.filter_map(|word| words.get(word).copied()));
                gaps += last_seq.map_or(0, |last_seq| message.thread_seq - last_seq - 1);
                // What earlier runs left in a loaded thread is not this phase's to answer for.
                last_seq = (last_seq.is_some() || !marked.is_empty()).then_some(message.thread_seq);
                unlisted.remove(message.id.as_str());
                if let Some(&(request, is_edited)) = marked.first() {
                    copies.entry(request).or_default().push(Copy { id: message.id, is_edited });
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

    /// The copies that search shows. The last writes come first, since an index that lags catches up meanwhile.
    async fn found(&mut self, ledger: &Ledger, findings: &mut Findings) -> Result<Copies> {
        let mut copies = HashMap::new();
        for (request, entry) in ledger.newest_first() {
            copies.insert(request, self.search_for(request, entry, findings).await?);
        }
        Ok(copies)
    }
}
