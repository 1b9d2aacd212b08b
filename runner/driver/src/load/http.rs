//! Sends the corpus through the server's API: row by row, or in batches of NDJSON.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use searchbench_history::Members;
use searchbench_shared::artifacts::{Artifacts, Embedding, Message, SCRATCH_MESSAGES, Thread, embedding_file};
use searchbench_shared::timeline::Offset;

use crate::entities::{Entities, message_members};
use crate::progress::Progress;
use crate::steps::{Stepper, Subject};
use crate::target_file::{POST_ID, Scope, Step, Uploads};

const DEFAULT_BATCH_ROWS: usize = 1000;
/// The text that is in memory at a time. It is less than the body that search engines take by default.
const LOAD_BYTES: usize = 64 << 20;
/// Long documents go in batches of fewer rows, so that each has about this much text at most.
const BATCH_BYTES: usize = 16 << 20;

/// A message with its vector as templates know it: a list, or none.
type Embedded = (Message, minijinja::Value);

/// Sends the rows of one corpus.
pub(super) struct Uploader<'a> {
    pub(super) stepper: Stepper<'a>,
    pub(super) uploads: &'a Uploads,
    pub(super) entities: &'a Entities,
    pub(super) threads: &'a [Thread],
    pub(super) offset: Offset,
}

impl Uploader<'_> {
    /// Returns the seconds it took.
    pub(super) async fn posts(&self) -> Result<f64> {
        let steps = &self.uploads.posts;
        if steps.is_empty() {
            return Ok(0.0);
        }
        let posts: Vec<_> = self.threads.iter().filter_map(|thread| Some((thread, thread.author_index?))).collect();
        let progress = Progress::start("loading posts", Some(posts.len() as u64));
        let scope_of = |&(post, author): &(&Thread, _)| {
            Ok(self.entities.thread_scope(post, self.offset)?.with("user", self.entities.user(author)))
        };
        if let Some(size) = batch_size(steps) {
            self.batches(steps, |(post, _)| format!("post {}", post.thread_index.0), &posts, size, scope_of, &progress)
                .await?;
        } else {
            let send = async |row: &(&Thread, _)| {
                let index = row.0.thread_index.0;
                let members = self.entities.thread(row.0, self.offset)?;
                let subject = Subject::new("thread", format!("post {index}"), members, scope_of(row)?);
                let id = self.stepper.run(steps, subject).await?.remove("id");
                self.entities.learn(|captures| captures.posts.extend(id.map(|id| (index, id))));
                progress.advance(1);
                Ok(())
            };
            self.side_by_side(posts.iter().map(send)).await?;
        }
        Ok(progress.finish().as_secs_f64())
    }

    /// Sends the live messages, one file after the other. Returns the seconds it took.
    pub(super) async fn messages(&self, artifacts: &Artifacts, has_embeddings: bool) -> Result<f64> {
        let live = self.threads.iter().map(|thread| u64::from(thread.message_count)).sum();
        let progress = Progress::start("loading messages", Some(live));
        let users = self.entities.world.users.iter().map(|user| self.entities.user(user.user_index).into());
        let users: Vec<minijinja::Value> = users.collect();
        // The load counts as indexed once a scratch message is found, so nothing may come after those.
        let mut files = artifacts.message_files();
        files.sort_by_key(|file| *file == SCRATCH_MESSAGES);
        for file in files {
            let mut messages = live_messages(artifacts, file, has_embeddings)?.peekable();
            while messages.peek().is_some() {
                self.send_all(&next_load(&mut messages)?, &users, &progress).await?;
            }
        }
        Ok(progress.finish().as_secs_f64())
    }

    /// Sends some messages of one file. `users` are those of the world, as templates know them.
    async fn send_all(&self, messages: &[Embedded], users: &[minijinja::Value], progress: &Progress) -> Result<()> {
        let steps = &self.uploads.messages;
        let Some(size) = batch_size(steps) else {
            let mut by_thread = IndexMap::<_, Vec<_>>::new();
            messages.iter().for_each(|row| by_thread.entry(row.0.thread_index).or_default().push(row));
            return self.side_by_side(by_thread.values().map(|messages| self.in_order(messages, progress))).await;
        };
        let mut thread_scopes = HashMap::new();
        let scope_of = |(message, embedding): &Embedded| {
            let thread = &self.threads[message.thread_index.at()];
            let scope = match thread_scopes.entry(message.thread_index) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.entities.thread_scope(thread, self.offset)?),
            };
            let scope = scope.clone().with("user", users[message.author_index.at()].clone());
            Ok(scope
                .with("embedding", embedding.clone())
                .with("message", message_members(message, thread, self.offset)?))
        };
        let text_bytes: usize = messages.iter().map(|(message, _)| message.content.len()).sum();
        let size = size.min(messages.len().div_ceil(text_bytes.div_ceil(BATCH_BYTES).max(1)));
        let name_of = |(message, _): &Embedded| format!("message {}", message.message_index.0);
        self.batches(steps, name_of, messages, size, scope_of, progress).await
    }

    /// Sends messages of one thread, each once the one before it is in.
    async fn in_order(&self, messages: &[&Embedded], progress: &Progress) -> Result<()> {
        for (message, embedding) in messages {
            let index = message.message_index.0;
            let thread = &self.threads[message.thread_index.at()];
            let scope = self.entities.thread_scope(thread, self.offset)?;
            let scope =
                scope.with("user", self.entities.user(message.author_index)).with("embedding", embedding.clone());
            let members = message_members(message, thread, self.offset)?;
            let subject = Subject::new("message", format!("message {index}"), members, scope);
            let mut given = self.stepper.run(&self.uploads.messages, subject).await?;
            self.entities.learn(|captures| {
                captures.messages.extend(given.remove("id").map(|id| (index, id)));
                captures.posts.extend(given.remove(POST_ID).map(|id| (thread.thread_index.0, id)));
            });
            progress.advance(1);
        }
        Ok(())
    }

    async fn batches<Row>(
        &self,
        steps: &[Step],
        name_of: impl Fn(&Row) -> String,
        rows: &[Row],
        size: usize,
        mut scope_of: impl FnMut(&Row) -> Result<Scope>,
        progress: &Progress,
    ) -> Result<()> {
        let batches = rows.chunks(size).map(|batch| {
            let name = format!("the batch from {} to {}", name_of(&batch[0]), name_of(&batch[batch.len() - 1]));
            let rows = batch.iter().map(&mut scope_of).collect::<Result<_>>();
            async move {
                let subject = Subject::new("batch", name, Members::new(), self.entities.scope());
                self.stepper.run(steps, Subject { rows: rows?, ..subject }).await?;
                progress.advance(batch.len() as u64);
                Ok(())
            }
        });
        self.side_by_side(batches).await
    }

    async fn side_by_side(&self, work: impl Iterator<Item = impl Future<Output = Result<()>>>) -> Result<()> {
        stream::iter(work).buffer_unordered(self.uploads.concurrency.get().into()).try_collect().await
    }
}

fn live_messages(
    artifacts: &Artifacts,
    file: &str,
    has_embeddings: bool,
) -> Result<impl Iterator<Item = Result<Embedded>>> {
    let embeddings: Vec<Embedding> = if has_embeddings { artifacts.read(&embedding_file(file))? } else { vec![] };
    let mut vectors = embeddings.into_iter().map(|row| row.embedding);
    let messages = artifacts.folder_of(file).rows::<Message>(file)?;
    let embedded = messages.map(move |message| Ok((message?, vectors.next().into())));
    Ok(embedded.filter(|row| !matches!(row, Ok((Message { deleted: true, .. }, _)))))
}

/// The next `messages`, as many as are held in memory at a time.
fn next_load(messages: &mut impl Iterator<Item = Result<Embedded>>) -> Result<Vec<Embedded>> {
    let mut load = Vec::new();
    let mut text_bytes = 0;
    while text_bytes < LOAD_BYTES
        && let Some(row) = messages.next().transpose()?
    {
        text_bytes += row.0.content.len();
        load.push(row);
    }
    Ok(load)
}

/// The rows in one request, if these steps send batches.
fn batch_size(steps: &[Step]) -> Option<usize> {
    let first = steps.first().filter(|step| !step.lines.is_empty())?;
    Some(first.batch.map_or(DEFAULT_BATCH_ROWS, |rows| rows.get() as usize))
}
