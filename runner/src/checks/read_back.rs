//! Reads random threads through the API and compares them with the artifacts.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use rayon::prelude::*;
use searchbench_gen::Stream;
use searchbench_shared::artifacts::{Artifacts, Message, Role, THREADS, Thread};
use searchbench_shared::index::{ThreadIndex, UserIndex};
use searchbench_shared::scenario::Scenario;
use searchbench_shared::table::Row;
use serde_json::Value;
use uuid::Uuid;

use super::{Visitor, mismatch, require};
use crate::api::Mismatch;
use crate::findings::Findings;
use crate::report::Progress;
use crate::target::{ListMessages, Operations, ReadThread};

const CHECK: &str = "read_back";

/// Checks the title, the counters and the messages in order of some threads.
pub(crate) async fn read_back(
    visitor: &mut Visitor<'_>,
    operations: &Operations,
    scenario: &Scenario,
    artifacts: &Artifacts,
    findings: &mut Findings,
) -> Result<()> {
    if operations.read_thread.is_none() && operations.list_messages.is_none() {
        return Ok(());
    }
    let threads: Vec<Thread> = artifacts.corpus.read(THREADS)?;
    let count = threads.len().min(scenario.read_back.threads as usize);
    let chosen = rand::seq::index::sample(&mut Stream::new(scenario.seed, CHECK).at(0), threads.len(), count);
    let chosen: Vec<_> = chosen.into_iter().map(|at| &threads[at]).collect();
    let progress = Progress::start("reading threads back", Some(count as u64));
    let limit = scenario.read_back.max_messages_per_thread;
    let messages = messages_of(&chosen, limit, artifacts)?;
    let authors: Vec<_> = visitor.directory.world.users_with(Role::Author).map(|user| user.user_index).collect();
    for thread in chosen {
        let outcome = async {
            if let Some(operation) = &operations.read_thread {
                compare_thread(visitor, &authors, operation, thread).await?;
            }
            if let Some(operation) = &operations.list_messages {
                compare_messages(visitor, &authors, operation, thread, &messages[&thread.thread_index]).await?;
            }
            Ok(())
        };
        if let Some(detail) = mismatch(outcome.await)? {
            findings.inconsistent(CHECK, format!("thread {}: {detail}", thread.thread_index.0));
            // One is enough to fail the run, and a server that hangs would cost a timeout for each.
            break;
        }
        progress.advance(1);
    }
    progress.finish();
    Ok(())
}

/// The first `limit` messages of each of `threads`, in order.
fn messages_of(threads: &[&Thread], limit: u32, artifacts: &Artifacts) -> Result<HashMap<ThreadIndex, Vec<Message>>> {
    let mut messages: HashMap<_, _> = threads.iter().map(|thread| (thread.thread_index, Vec::new())).collect();
    let from_part = |part: &String| {
        let mut found = Vec::new();
        for batch in artifacts.messages(part, None)? {
            let batch = batch?;
            let [threads, seqs] = ["thread_index", "thread_seq"].map(|name| batch[name].as_primitive::<UInt32Type>());
            for row in 0..batch.num_rows() {
                if seqs.value(row) <= limit && messages.contains_key(&ThreadIndex(threads.value(row))) {
                    found.append(&mut Message::from_batch(&batch.slice(row, 1))?);
                }
            }
        }
        Ok(found)
    };
    let parts = artifacts.parts.par_iter().map(from_part).collect::<Result<Vec<_>>>()?;
    for message in parts.into_iter().flatten() {
        messages.entry(message.thread_index).or_default().push(message);
    }
    Ok(messages)
}

async fn compare_thread(
    visitor: &mut Visitor<'_>,
    users: &[UserIndex],
    operation: &ReadThread,
    thread: &Thread,
) -> Result<()> {
    let (base, scope) = (visitor.directory.seq_base(thread)?, visitor.directory.thread_scope(thread, visitor.offset)?);
    let json = visitor.call(users, &operation.request, scope).await?;
    thread_difference(operation, thread, base, &json).map_or(Ok(()), |difference| Err(anyhow!(Mismatch(difference))))
}

/// How the answer to `read_thread` differs from a loaded thread, whose messages follow `base` others.
pub(crate) fn thread_difference(operation: &ReadThread, thread: &Thread, base: i64, json: &Value) -> Option<String> {
    if thread.title.is_some() && operation.title.text(json) != thread.title {
        return Some("the API gives another title".into());
    }
    let counters = [
        ("last_message_seq", &operation.last_message_seq, thread.last_message_seq),
        ("message_count", &operation.message_count, thread.message_count),
    ];
    counters.into_iter().find_map(|(name, selector, loaded)| {
        let (found, loaded) = (selector.number(json), base + i64::from(loaded));
        let shown = found.map_or("missing".into(), |found| found.to_string());
        (found != Some(loaded)).then(|| format!("{name} is {shown} instead of {loaded}"))
    })
}

/// A server may leave a deleted message out, or list it without content.
async fn compare_messages(
    visitor: &mut Visitor<'_>,
    users: &[UserIndex],
    operation: &ListMessages,
    thread: &Thread,
    messages: &[Message],
) -> Result<()> {
    let (base, scope) = (visitor.directory.seq_base(thread)?, visitor.directory.thread_scope(thread, visitor.offset)?);
    let listed = visitor.list(users, operation, &scope, base, Some(base + messages.len() as i64)).await?;
    let mut listed = listed.into_iter().peekable();
    for message in messages {
        let thread_seq = base + i64::from(message.thread_seq);
        let Some(found) = listed.next_if(|found| found.thread_seq == thread_seq) else {
            require!(message.deleted, "message {thread_seq} is missing");
            continue;
        };
        let id = visitor.offset.id(message.id);
        require!(Uuid::try_parse(&found.id) == Ok(id), "message {thread_seq} has another id than {id}");
        require!(found.content == message.content, "message {thread_seq} has other content");
    }
    let is_whole = messages.len() == thread.last_message_seq as usize;
    require!(!is_whole || listed.peek().is_none(), "the API lists more than its {} messages", messages.len());
    Ok(())
}
