//! A thread reads back through the API as it was loaded: its title, its counters and its messages in order.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use anyhow::{Context as _, Result};
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use rayon::prelude::*;
use searchbench_history::{Listed, Seen, ThreadRead, digest};
use searchbench_shared::artifacts::{Message, Operation, RULES, Rule, Thread};
use searchbench_shared::index::{MessageIndex, ThreadIndex};
use searchbench_shared::table::Row;
use uuid::Uuid;

use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::{Findings, Kind};
use crate::oracle::Oracle;

#[derive(Default)]
pub(super) struct ReadBack {
    /// What was read outside a schedule, in order. It waits for one pass over the corpus.
    reads: RefCell<Vec<Read>>,
    /// What that pass has found. It is kept, since a run concludes more than once.
    difference: RefCell<Option<String>>,
}

enum Read {
    Thread(ThreadRead),
    Messages { thread_index: ThreadIndex, base: i64, listed: Vec<Listed> },
}

impl Check for ReadBack {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        match seen {
            Seen::Thread(read @ ThreadRead { asked_by: Some((query_index, user)), thread_index, .. }) => {
                if let Some(difference) = thread_difference(read, thread(context.oracle, *thread_index)?) {
                    let request = context.request(*query_index, Operation::ReadThread, *user);
                    let detail = format!("{request}: thread {}: {difference}", thread_index.0);
                    findings.failed(Kind::BadBody, &context.phase.name, detail);
                }
            }
            Seen::Thread(read) => self.reads.get_mut().push(Read::Thread(read.clone())),
            Seen::LoadedMessages { thread_index, base, messages } => {
                self.reads.get_mut().push(Read::Messages {
                    thread_index: *thread_index,
                    base: *base,
                    listed: messages.clone(),
                });
            }
            _ => {}
        }
        Ok(())
    }

    /// Reports the first thread that differs. One is enough to show that the load is wrong.
    fn conclude(&self, phase: &Phase, oracle: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        let Some(oracle) = oracle else { return Ok(()) };
        let mut difference = self.difference.borrow_mut();
        if difference.is_none() {
            *difference =
                first_difference(&self.reads.take(), phase.scenario.read_back.max_messages_per_thread, oracle)?;
        }
        if let Some(difference) = difference.clone() {
            conclusions.findings.inconsistent(&phase.name, difference);
        }
        Ok(())
    }
}

/// How the first of `reads` that is wrong differs from the corpus. A list has a thread's first `limit` messages.
fn first_difference(reads: &[Read], limit: u32, oracle: &Oracle) -> Result<Option<String>> {
    if reads.is_empty() {
        return Ok(None);
    }
    let loaded = loaded_messages(reads, limit, oracle)?;
    let own_only = own_only_messages(oracle)?;
    for read in reads {
        let (index, difference) = match read {
            Read::Thread(read) => (read.thread_index, thread_difference(read, thread(oracle, read.thread_index)?)),
            Read::Messages { thread_index, base, listed } => {
                let thread = thread(oracle, *thread_index)?;
                (*thread_index, list_difference(listed, *base, thread, &loaded[thread_index], &own_only, oracle))
            }
        };
        if let Some(difference) = difference {
            return Ok(Some(format!("thread {}: {difference}", index.0)));
        }
    }
    Ok(None)
}

/// The first `limit` messages of each thread that was listed, in order.
fn loaded_messages(reads: &[Read], limit: u32, oracle: &Oracle) -> Result<HashMap<ThreadIndex, Vec<Message>>> {
    let mut messages = HashMap::new();
    for read in reads {
        if let Read::Messages { thread_index, .. } = read {
            messages.insert(*thread_index, Vec::new());
        }
    }
    if messages.is_empty() {
        return Ok(messages);
    }
    let from_part = |part: &String| {
        let mut found = Vec::new();
        for batch in oracle.artifacts.messages(part, None)? {
            let batch = batch?;
            let threads = batch["thread_index"].as_primitive::<UInt32Type>();
            let seqs = batch["thread_seq"].as_primitive::<UInt32Type>();
            for row in 0..batch.num_rows() {
                if seqs.value(row) <= limit && messages.contains_key(&ThreadIndex(threads.value(row))) {
                    found.append(&mut Message::from_batch(&batch.slice(row, 1))?);
                }
            }
        }
        Ok(found)
    };
    let parts = oracle.artifacts.parts.par_iter().map(from_part).collect::<Result<Vec<_>>>()?;
    for message in parts.into_iter().flatten() {
        messages.entry(message.thread_index).or_default().push(message);
    }
    Ok(messages)
}

/// The messages of the corpus that only their author may read.
fn own_only_messages(oracle: &Oracle) -> Result<HashSet<MessageIndex>> {
    if oracle.artifacts.rows(RULES) == 0 {
        return Ok(HashSet::new());
    }
    let own_only = |rule| match rule {
        Rule::OwnOnly(message, _) => Some(message),
        _ => None,
    };
    Ok(oracle.artifacts.read(RULES)?.into_iter().filter_map(own_only).collect())
}

fn thread(oracle: &Oracle, index: ThreadIndex) -> Result<&Thread> {
    oracle.threads.get(index.at()).with_context(|| format!("the corpus has no thread {}", index.0))
}

fn thread_difference(read: &ThreadRead, thread: &Thread) -> Option<String> {
    if thread.title.is_some() && read.title != thread.title.as_ref().map(digest) {
        return Some("the API gives another title".into());
    }
    let counters = [
        ("last_message_seq", read.last_message_seq, thread.last_message_seq),
        ("message_count", read.message_count, thread.message_count),
    ];
    counters.into_iter().find_map(|(name, found, loaded)| {
        let loaded = read.base + i64::from(loaded);
        let shown = found.map_or("missing".into(), |found| found.to_string());
        (found != Some(loaded)).then(|| format!("{name} is {shown} instead of {loaded}"))
    })
}

/// A server may leave a deleted message out, or list it without content. The authors take turns at the pages of a
/// list, so an own-only message may be left out too.
fn list_difference(
    listed: &[Listed],
    base: i64,
    thread: &Thread,
    loaded: &[Message],
    own_only: &HashSet<MessageIndex>,
    oracle: &Oracle,
) -> Option<String> {
    let mut listed = listed.iter().peekable();
    for message in loaded {
        let thread_seq = base + i64::from(message.thread_seq);
        let id = oracle.ids.of_message(message.message_index);
        match listed.next_if(|found| found.thread_seq == thread_seq) {
            None if message.deleted || own_only.contains(&message.message_index) => {}
            None => return Some(format!("message {thread_seq} is missing")),
            Some(found) if Uuid::try_parse(&found.id) != Ok(id) => {
                return Some(format!("message {thread_seq} has another id than {id}"));
            }
            Some(found) if found.content != digest(&message.content) => {
                return Some(format!("message {thread_seq} has other content"));
            }
            Some(_) => {}
        }
    }
    let is_whole = loaded.len() == thread.last_message_seq as usize;
    (is_whole && listed.peek().is_some()).then(|| format!("the API lists more than its {} messages", loaded.len()))
}
