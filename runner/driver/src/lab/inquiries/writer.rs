//! Writes matches into the scratch space, which no reader of the lab may read.

use anyhow::{Context, Result};
use searchbench_history::{Change, Members, Occasion, Written};
use searchbench_shared::artifacts::{Class, SCRATCH_THREADS, Thread};
use searchbench_shared::index::UserIndex;

use super::inquirer::Inquirer;
use crate::answer_reader::Found;
use crate::client::Answer;
use crate::mismatch::require;
use crate::paced_users::PacedUsers;
use crate::poll::Poll;
use crate::question::Question;
use crate::target_file::{CreatePost, Request};
use crate::unique_words::UniqueWords;

pub(super) struct Writer<'a> {
    inquirer: Inquirer<'a>,
    thread: Thread,
    author: UserIndex,
    written: Vec<Members>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(inquirer: Inquirer<'a>) -> Result<Self> {
        let thread = inquirer.session.artifacts.corpus.read::<Thread>(SCRATCH_THREADS)?.remove(0);
        Ok(Self { inquirer, author: thread.author_index.context("a post has no author")?, thread, written: vec![] })
    }

    /// Writes a message with `word`. Returns whether search has come to show it to its author.
    pub(super) async fn write_and_find(&mut self, word: &str) -> Result<bool> {
        let Inquirer { asker, session, .. } = self.inquirer;
        let create = session.target.file.operations.create_message.as_ref().context("no create_message")?;
        let words = UniqueWords::new();
        let mut message = words.message(0, word);
        let answer = self.send(&create.request, &message).await?.json_or_null();
        message.extend(create.members(&answer, &message["client_msg_id"]));
        session.observe_write(asker.lab.phase, self.author, message.get("id"), Written::Message)?;
        require!(message.contains_key("id"), "the answer for a new message has no id");
        self.written.push(message.clone());

        let ids = session.ids_of(&message);
        let question = Question::of_rare_word(session.target, self.author, &words.word(0), &message["content"]);
        let occasion = Occasion::Change { change: Change::Created, ids: ids.clone() };
        let is_settled = |found: &Found| found.row.error.is_some() || found.row.hits_of(&ids) > 0;
        let poll = asker.poll(occasion, &question, asker.start.elapsed());
        let last = poll.run(session, async || asker.ask(session, &question).await, is_settled).await?.row;
        require!(!last.is_error(), "a search failed: {}", last.detail.unwrap_or_default());
        Ok(last.hits_of(&ids) > 0)
    }

    /// How to open a post, if the target can also search for its title.
    fn create_post(&self) -> Option<&'a CreatePost> {
        let target = self.inquirer.session.target;
        target.file.operations.create_post.as_ref().filter(|_| target.supports(Class::OnePrefix))
    }

    /// The searches for which it writes matches.
    pub(super) fn classes(&self) -> Vec<Class> {
        [Class::OneWord].into_iter().chain(self.create_post().map(|_| Class::OnePrefix)).collect()
    }

    /// Opens a post with `word` in its title alone, if the target can, and gives search its time to show that.
    pub(super) async fn open_post(&self, word: &str) -> Result<()> {
        let Inquirer { asker, session, .. } = self.inquirer;
        let Some(create) = self.create_post() else { return Ok(()) };
        let mut message = UniqueWords::new().message(0, "About");
        message.entry("title".into()).and_modify(|title| *title += &format!(" {word}"));
        let id = create.id.text(&self.send(&create.request, &message).await?.json_or_null());
        session.observe_write(asker.lab.phase, self.author, id.as_ref(), Written::Post)?;
        tokio::time::sleep(session.target.indexing_delay(Class::OnePrefix)).await;
        Ok(())
    }

    /// Searches, and writes nothing. That moves what only says when its author was last seen.
    pub(super) async fn show_up(&self) -> Result<()> {
        let Inquirer { asker, session, .. } = self.inquirer;
        let question = Question::of_text(self.author, Class::OneWord, &UniqueWords::new().word(0));
        Poll::once(Occasion::Priming).record(session, &asker.ask(session, &question).await?).map(drop)
    }

    pub(super) async fn delete_all(&self) -> Result<()> {
        let Inquirer { asker, session, .. } = self.inquirer;
        let Some(delete) = &session.target.file.operations.delete_message else { return Ok(()) };
        for message in &self.written {
            self.send(delete, message).await?;
            session.observe_write(asker.lab.phase, self.author, message.get("id"), Written::Deletion)?;
        }
        Ok(())
    }

    async fn send(&self, request: &Request, message: &Members) -> Result<Answer> {
        let Inquirer { asker, session, .. } = self.inquirer;
        let scope = session.entities.thread_scope(&self.thread, session.offset)?.with("message", message.clone());
        // A server may limit writes as it does searches.
        tokio::time::sleep(asker.interval).await;
        PacedUsers::new(session, asker.interval).send(self.author, request, scope).await
    }
}
