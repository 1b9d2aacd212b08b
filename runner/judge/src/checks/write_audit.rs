//! After a phase that writes: every write that the server confirmed is there, is there once, was announced once,
//! and shows in search.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use searchbench_history::{Exchange, Listed, Occasion, Search, Seen, Write, Written, is_among};

use crate::check::{Check, Context};
use crate::finding::Findings;
use crate::ledger::{Copy, Ledger};
use crate::written_message::Expectation;

/// Per request that created a message: the copies of it that the server has.
type Copies = HashMap<u32, Vec<Copy>>;

#[derive(Default)]
pub(super) struct WriteAudit {
    ledger: Ledger,
    /// The messages of each thread that was written into. There are none if the target cannot list them.
    lists: Vec<Vec<Listed>>,
    /// The copies that search shows.
    found: Copies,
    /// How often each id was announced, if somebody listened.
    announced: Option<BTreeMap<String, u32>>,
}

impl Check for WriteAudit {
    fn request(&mut self, row: &Exchange, _: &Context, _: &mut Findings) -> Result<()> {
        self.ledger.add(row);
        Ok(())
    }

    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        match seen {
            Seen::Write(Write { id, written: Written::Workflow { created_by }, .. }) => {
                self.ledger.confirm(*created_by, id.clone());
            }
            Seen::Announcements { counts } => self.announced = Some(counts.clone()),
            Seen::WrittenMessages { messages } => self.lists.push(messages.clone()),
            Seen::Search(search) => self.search(search, context, findings)?,
            Seen::Audited => {
                let phase = &context.phase.name;
                let copies = if self.lists.is_empty() { &self.found } else { &self.listed(phase, findings) };
                self.ledger.judge(phase, copies, self.announced.take(), findings);
            }
            _ => {}
        }
        Ok(())
    }
}

impl WriteAudit {
    /// The copies that the threads list. Their numbers may skip only deleted messages.
    fn listed(&self, phase: &str, findings: &mut Findings) -> Copies {
        let mut copies = Copies::new();
        let mut gaps = 0;
        let mut unlisted = self.ledger.deleted_ids();
        for list in &self.lists {
            // What earlier runs left in a loaded thread is not this phase's to answer for.
            let own = &list[list.iter().position(|message| message.word_of.is_some()).unwrap_or(list.len())..];
            gaps += own.windows(2).map(|pair| pair[1].thread_seq - pair[0].thread_seq - 1).sum::<i64>();
            for message in list {
                unlisted.remove(message.id.as_str());
                let Some(word_of) = message.word_of else { continue };
                let created_by = self.ledger.creator(word_of);
                let copy = Copy { id: message.id.clone(), is_edited: word_of != created_by };
                copies.entry(created_by).or_default().push(copy);
            }
        }
        if gaps > unlisted.len() as i64 {
            let detail = format!("thread_seq skips {gaps} numbers, and deletions explain {}", unlisted.len());
            findings.inconsistent(phase, detail);
        }
        copies
    }

    /// Holds a search against the last confirmed write of its message, and notes the copies that it shows.
    fn search(&mut self, search: &Search, context: &Context, findings: &mut Findings) -> Result<()> {
        let Occasion::Audit { created_by, word_of, client_msg_id } = &search.occasion else { return Ok(()) };
        let Some(entry) = self.ledger.entry(*created_by).filter(|_| search.request.error.is_none()) else {
            return Ok(());
        };
        let ids = Vec::from_iter(entry.id.iter().chain([client_msg_id]).cloned());
        let answer = context.oracle.without_leaks(&search.request)?;
        for (_, change) in entry.expectations(*created_by).into_iter().filter(|(word, _)| word == word_of) {
            Expectation { ids: &ids, change }.hold(search, &answer, context, findings);
        }

        // With some kinds of matching, another hit may be a near miss.
        let is_exact = context.phase.matching().tells_made_up_words_apart();
        let is_copy = |hit: &String| is_exact || is_among(hit, &ids);
        let copies = answer.hits.into_iter().filter(is_copy).map(|id| Copy { id, is_edited: word_of != created_by });
        let copies = Vec::from_iter(copies);
        // The search for an edit's word comes second, and counts if it finds anything.
        if !copies.is_empty() {
            self.found.insert(*created_by, copies);
        }
        Ok(())
    }
}
