//! The threads that a mixed phase writes into.

use anyhow::Result;
use searchbench_history::Written;
use searchbench_shared::artifacts::{Query, SCRATCH_THREADS, Thread};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::Writes;

use crate::mismatch::require;
use crate::paced_users::PacedUsers;
use crate::session::Session;
use crate::target_file::Scope;
use crate::unique_words::UniqueWords;

/// Each thread's names for templates, and the user who opened it.
pub(crate) struct ScratchThreads(pub(crate) Vec<(Scope, UserIndex)>);

impl ScratchThreads {
    /// New posts, if the phase `writes` and the target can open them. Else the loaded ones, which
    /// are too few to tell hot threads from others.
    pub(crate) async fn open(users: &mut PacedUsers<'_>, phase: &str, writes: Option<Writes>) -> Result<Self> {
        let session @ Session { target, artifacts, entities, offset, .. } = users.session;
        let loaded: Vec<Thread> = artifacts.corpus.read(SCRATCH_THREADS)?;
        let create = target.file.operations.create_post.as_ref().zip(writes);
        let count = create.map_or(loaded.len() as u32, |(_, writes)| writes.hot_threads + writes.threads);
        let words = UniqueWords::new();
        let mut threads = Vec::new();
        for (nth, thread) in (0..count).zip(loaded.iter().cycle()) {
            let author = thread.author_index.expect("a post has an author");
            let scope = entities.channel_scope(thread.channel_index);
            let mut members = entities.thread(thread, *offset)?;
            if let Some((create, _)) = create {
                let message = words.message(nth, thread.title.as_deref().unwrap_or_default());
                let answer = users.call(&[author], &create.request, scope.clone().with("message", message)).await?;
                let id = create.id.text(&answer);
                session.observe_write(phase, author, id.as_ref(), Written::Post)?;
                require!(id.is_some(), "the answer for a new post has no id");
                members.extend(id.map(|id| ("id".into(), id)));
            }
            threads.push((scope.with("thread", members), author));
        }
        Ok(Self(threads))
    }

    /// The names of the thread that a request writes into.
    pub(crate) fn scope(&self, query: &Query) -> Scope {
        self.of(query).0.clone()
    }

    /// A user who may write there.
    pub(crate) fn writer(&self, query: &Query) -> UserIndex {
        self.of(query).1
    }

    fn of(&self, query: &Query) -> &(Scope, UserIndex) {
        &self.0[query.thread.unwrap_or(0) as usize % self.0.len()]
    }
}
