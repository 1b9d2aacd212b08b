//! Writes a message and a post in each language, to see how the server carries on from what the loader wrote.

use anyhow::Result;
use searchbench_history::{Members, Seen, Written};
use searchbench_shared::artifacts::{Message, SCRATCH_MESSAGES, SCRATCH_THREADS, Thread};

use crate::mismatch::require;
use crate::paced_users::PacedUsers;
use crate::postgres::sql;
use crate::progress::Progress;
use crate::session::Session;
use crate::target_file::Sql;
use crate::unique_words::UniqueWords;

const CHECK: &str = "writes";

impl PacedUsers<'_> {
    /// Records the `thread_seq` of each new message, and the search languages of the loaded rows and the new ones.
    pub(crate) async fn continue_threads(&mut self) -> Result<()> {
        let session = self.session;
        let progress = Progress::start("writing in the scratch space", None);
        let threads: Vec<Thread> = session.artifacts.corpus.read(SCRATCH_THREADS)?;
        for (thread, first) in threads.iter().zip(&session.artifacts.corpus.read::<Message>(SCRATCH_MESSAGES)?) {
            let mut author = Author { users: self, thread, first };
            let lead = format!("in `{}`: ", first.language);
            session.observe_outcome(CHECK, &lead, author.message().await)?;
            session.observe_outcome(CHECK, &lead, author.post().await)?;
        }
        progress.finish();
        Ok(())
    }
}

/// The author of one scratch thread.
struct Author<'a, 'b> {
    users: &'a mut PacedUsers<'b>,
    thread: &'a Thread,
    first: &'a Message,
}

impl Author<'_, '_> {
    async fn message(&mut self) -> Result<()> {
        let session @ Session { target, entities, offset, .. } = self.users.session;
        let Some(create) = &target.file.operations.create_message else { return Ok(()) };
        let author = self.first.author_index;
        let scope = entities.thread_scope(self.thread, *offset)?;
        let mut after_seq = None;
        if let Some(list) = &target.file.operations.list_messages {
            let listed = self.users.list(&[author], list, &scope, 0, None, |_| None).await?;
            after_seq = Some(listed.last().map_or(0, |message| message.thread_seq));
        }

        let message = self.new_message();
        let json =
            self.users.send(author, &create.request, scope.with("message", message.clone())).await?.json_or_null();
        let id = create.members(&json, &message["client_msg_id"]).remove("id");
        let written = Written::Continuation {
            author: self.first.language,
            after_seq,
            has_seq: create.thread_seq.is_some(),
            thread_seq: create.thread_seq.as_ref().and_then(|path| path.number(&json)),
        };
        session.observe_write(CHECK, author, id.as_ref(), written)?;

        let captured = entities.captures().messages.get(&self.first.message_index.0).cloned();
        let loaded = captured.unwrap_or_else(|| offset.id(self.first.id).into());
        self.observe_languages("message", target.file.checks.message_language.as_ref(), loaded, id).await
    }

    async fn post(&mut self) -> Result<()> {
        let session @ Session { target, entities, offset, .. } = self.users.session;
        let Some(create) = &target.file.operations.create_post else { return Ok(()) };
        let scope = entities.channel_scope(self.thread.channel_index).with("message", self.new_message());
        let id = create.id.text(&self.users.call(&[self.first.author_index], &create.request, scope).await?);
        session.observe_write(CHECK, self.first.author_index, id.as_ref(), Written::Post)?;
        let loaded = entities.thread_id(self.thread, *offset)?;
        self.observe_languages("post", target.file.checks.post_language.as_ref(), loaded, id).await
    }

    fn new_message(&self) -> Members {
        UniqueWords::new().message(0, &self.first.content)
    }

    async fn observe_languages(
        &self,
        what: &str,
        query: Option<&Sql>,
        loaded: String,
        new: Option<String>,
    ) -> Result<()> {
        let session = self.users.session;
        let Some((query, database)) = query.zip(session.database) else { return Ok(()) };
        require!(new.is_some(), "the answer for a new {what} has no id");
        let client = database.connect().await?;
        let key = format!("checks.{what}_language");
        let language_of = async |id: String| {
            let language = sql::value::<String>(&client, &key, query, &session.entities.scope().with("id", id)).await?;
            anyhow::Ok(language.map(|language| session.secrets.mask().excerpt(&language)))
        };
        let loaded = language_of(loaded).await?;
        let new = language_of(new.unwrap_or_default()).await?;
        session.observe(CHECK, Seen::Languages { of: what.into(), author: self.first.language, loaded, new })
    }
}
