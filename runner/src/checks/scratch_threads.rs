//! The threads that a mixed phase writes into.

use anyhow::Result;
use searchbench_shared::artifacts::{Artifacts, Query, SCRATCH_THREADS, Thread};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::Writes;

use super::{Visitor, require};
use crate::marks::Marks;
use crate::target::{Operations, Scope};

/// Each thread's names for templates, and the user who opened it.
pub(crate) struct ScratchThreads(pub(super) Vec<(Scope, UserIndex)>);

impl ScratchThreads {
    /// New posts, if the phase `writes` and the target can open them. Else the loaded ones, which
    /// are too few to tell hot threads from others.
    pub(crate) async fn open(
        visitor: &mut Visitor<'_>,
        operations: &Operations,
        artifacts: &Artifacts,
        writes: Option<Writes>,
    ) -> Result<Self> {
        let (loaded, marks, mut threads) =
            (artifacts.corpus.read::<Thread>(SCRATCH_THREADS)?, Marks::new(), Vec::new());
        let create = operations.create_post.as_ref().zip(writes);
        let count = create.map_or(loaded.len() as u32, |(_, writes)| writes.hot_threads + writes.threads);
        for (nth, thread) in (0..count).zip(loaded.iter().cycle()) {
            let (directory, author) = (visitor.directory, thread.author_index.expect("a post has an author"));
            let (mut members, scope) =
                (directory.thread(thread, visitor.offset)?, directory.channel_scope(thread.channel_index));
            if let Some((create, _)) = create {
                let message = marks.message(nth, thread.title.as_deref().unwrap_or_default());
                let id = create
                    .id
                    .text(&visitor.call(&[author], &create.request, scope.clone().with("message", message)).await?);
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
