//! Reads random threads through the API.

use anyhow::Result;
use searchbench_gen::Stream;
use searchbench_history::{Seen, ThreadRead, digest};
use searchbench_shared::artifacts::{Role, THREADS, Thread};
use searchbench_shared::index::UserIndex;
use serde_json::Value;

use crate::paced_users::PacedUsers;
use crate::progress::Progress;
use crate::session::Session;
use crate::target_file::ReadThread;

const CHECK: &str = "read_back";

impl PacedUsers<'_> {
    /// Records the title, the counters and the first messages of some threads. `after_each` is called when one has
    /// been read, and can end the reading with an error.
    pub async fn read_back(&mut self, mut after_each: impl FnMut() -> Result<()>) -> Result<()> {
        let session @ Session { target, scenario, artifacts, entities, .. } = self.session;
        if target.file.operations.read_thread.is_none() && target.file.operations.list_messages.is_none() {
            return Ok(());
        }
        let threads: Vec<Thread> = artifacts.corpus.read(THREADS)?;
        let count = threads.len().min(scenario.read_back.threads as usize);
        let chosen = rand::seq::index::sample(&mut Stream::new(scenario.seed, CHECK).at(0), threads.len(), count);
        let authors = Vec::from_iter(entities.world.users_with(Role::Author).map(|user| user.user_index));
        let progress = Progress::start("reading threads back", Some(count as u64));
        for thread in chosen.into_iter().map(|at| &threads[at]) {
            let outcome = self.read_thread(&authors, thread).await;
            let went_through =
                session.observe_outcome(CHECK, &format!("thread {}: ", thread.thread_index.0), outcome)?;
            after_each()?;
            // A server that hangs would cost a timeout for each thread.
            if !went_through {
                break;
            }
            progress.advance(1);
        }
        progress.finish();
        Ok(())
    }

    async fn read_thread(&mut self, users: &[UserIndex], thread: &Thread) -> Result<()> {
        let session @ Session { target, scenario, entities, offset, .. } = self.session;
        let scope = entities.thread_scope(thread, *offset)?;
        if let Some(operation) = &target.file.operations.read_thread {
            let json = self.call(users, &operation.request, scope.clone()).await?;
            observe_thread(session, CHECK, operation, thread, &json, None)?;
        }
        if let Some(operation) = &target.file.operations.list_messages {
            let base = entities.seq_base(thread)?;
            let last_seq = base + i64::from(thread.last_message_seq.min(scenario.read_back.max_messages_per_thread));
            let messages = self.list(users, operation, &scope, base, Some(last_seq), |_| None).await?;
            session.observe(CHECK, Seen::LoadedMessages { thread_index: thread.thread_index, base, messages })?;
        }
        Ok(())
    }
}

/// Records the answer to the target's `read_thread`.
pub(crate) fn observe_thread(
    session: &Session,
    phase: &str,
    operation: &ReadThread,
    thread: &Thread,
    json: &Value,
    asked_by: Option<(u32, UserIndex)>,
) -> Result<()> {
    let read = ThreadRead {
        thread_index: thread.thread_index,
        asked_by,
        base: session.entities.seq_base(thread)?,
        title: operation.title.text(json).map(digest),
        last_message_seq: operation.last_message_seq.number(json),
        message_count: operation.message_count.number(json),
    };
    session.observe(phase, Seen::Thread(read))
}
