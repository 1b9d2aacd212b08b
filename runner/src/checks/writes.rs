//! Writes in the scratch space, to see that the server carries on from what the loader wrote.

use anyhow::Result;
use searchbench_shared::artifacts::{Artifacts, Message, SCRATCH_MESSAGES, SCRATCH_THREADS, Thread};

use super::{Visitor, mismatch, require};
use crate::directory::Members;
use crate::findings::Findings;
use crate::marks::Marks;
use crate::postgres::{Database, sql};
use crate::report::Progress;
use crate::target::{Sql, TargetFile};

const CHECK: &str = "writes";

/// For each language: a new message continues `thread_seq`, and it and a new post get the search
/// language that the loader wrote for their author.
pub(crate) async fn writes(
    visitor: &mut Visitor<'_>,
    database: Option<&Database>,
    target: &TargetFile,
    artifacts: &Artifacts,
    findings: &mut Findings,
) -> Result<()> {
    let progress = Progress::start("writing in the scratch space", None);
    let threads: Vec<Thread> = artifacts.corpus.read(SCRATCH_THREADS)?;
    for (thread, first) in threads.iter().zip(&artifacts.corpus.read::<Message>(SCRATCH_MESSAGES)?) {
        let mut writer = Writer { visitor, database, target, thread, first };
        for outcome in [writer.message().await, writer.post().await] {
            if let Some(detail) = mismatch(outcome)? {
                findings.inconsistent(CHECK, format!("in `{}`: {detail}", first.language));
            }
        }
    }
    progress.finish();
    Ok(())
}

/// The author of one scratch thread.
struct Writer<'a, 'b> {
    visitor: &'a mut Visitor<'b>,
    database: Option<&'a Database>,
    target: &'a TargetFile,
    thread: &'a Thread,
    first: &'a Message,
}

impl Writer<'_, '_> {
    async fn message(&mut self) -> Result<()> {
        let operations = &self.target.operations;
        let Some(create) = &operations.create_message else { return Ok(()) };
        let (author, offset) = ([self.first.author_index], self.visitor.offset);
        let scope = self.visitor.directory.thread_scope(self.thread, offset)?;
        let mut last = 0;
        if let Some(list) = &operations.list_messages {
            let listed = self.visitor.list(&author, list, &scope, 0, None).await?;
            last = listed.last().map_or(0, |message| message.thread_seq);
            require!(last > 0, "the loaded thread lists no message");
        }
        let message = self.new_message();
        let scope = scope.with("message", message.clone());
        let json = self.visitor.send(self.first.author_index, &create.request, scope).await?.json_or_null();
        let follows = create.thread_seq.as_ref().is_none_or(|path| path.number(&json) == Some(last + 1));
        require!(follows, "a new message does not follow number {last}");
        let captured = self.visitor.directory.captures().messages.get(&self.first.message_index.0).cloned();
        let loaded = captured.unwrap_or_else(|| offset.id(self.first.id).into());
        let check = self.target.checks.message_language.as_ref();
        self.compare_language("message", check, loaded, create.members(&json, &message["client_msg_id"]).remove("id"))
            .await
    }

    async fn post(&mut self) -> Result<()> {
        let Some(create) = &self.target.operations.create_post else { return Ok(()) };
        let directory = self.visitor.directory;
        let scope = directory.channel_scope(self.thread.channel_index).with("message", self.new_message());
        let json = self.visitor.call(&[self.first.author_index], &create.request, scope).await?;
        let loaded = directory.thread_id(self.thread, self.visitor.offset)?;
        self.compare_language("post", self.target.checks.post_language.as_ref(), loaded, create.id.text(&json)).await
    }

    fn new_message(&self) -> Members {
        Marks::new().message(0, &self.first.content)
    }

    async fn compare_language(
        &self,
        what: &str,
        check: Option<&Sql>,
        loaded: String,
        new: Option<String>,
    ) -> Result<()> {
        let (Some(check), Some(database)) = (check, self.database) else { return Ok(()) };
        require!(new.is_some(), "the answer for a new {what} has no id");
        let (client, mut languages) = (database.connect().await?, Vec::new());
        for id in [loaded].into_iter().chain(new) {
            let (key, scope) = (format!("checks.{what}_language"), self.visitor.directory.scope().with("id", id));
            languages.extend(sql::value::<String>(&client, &key, check, &scope).await?);
        }
        require!(languages.len() == 2, "the database lacks the loaded {what} or the new one");
        let (loaded, new) = (&languages[0], &languages[1]);
        require!(loaded == new, "a new {what} gets the search language `{new}`, and the loader wrote `{loaded}`");
        Ok(())
    }
}
