//! Creates, edits, hides and deletes a message in the scratch space, and searches after each step.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use searchbench_history::{Change, Deadline, Exchange, Matching, Members, Occasion, Seen, Written};
use searchbench_shared::access::RightsChange;
use searchbench_shared::artifacts::{
    Class, Embedding, Grant, Message, SCRATCH_MESSAGES, SCRATCH_THREADS, Thread, embedding_file,
};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::PhaseKind;

use super::counts::LOAD;
use crate::answer_reader::Found;
use crate::client::Answer;
use crate::mismatch::require;
use crate::paced_users::PacedUsers;
use crate::poll::Poll;
use crate::progress::Progress;
use crate::question::Question;
use crate::rules::Ruler;
use crate::session::Session;
use crate::target_file::{CreateMessage, Request, Scope, Step};
use crate::unique_words::UniqueWords;

/// The least time between two searches that wait for the index.
const PAUSE: Duration = Duration::from_millis(50);

impl PacedUsers<'_> {
    /// Runs the steps that the target has the operations for, as a part of `phase`.
    pub(crate) async fn scratch_steps(&mut self, phase: &str) -> Result<()> {
        let session @ Session { target, artifacts, entities, offset, .. } = self.session;
        let create = target.file.operations.create_message.as_ref();
        let Some(create) = create.filter(|_| target.supports(Class::OneWord)) else { return Ok(()) };
        let progress = Progress::start("searching after writes", None);
        let thread = artifacts.corpus.read::<Thread>(SCRATCH_THREADS)?.remove(0);
        let first = artifacts.corpus.read::<Message>(SCRATCH_MESSAGES)?.remove(0);
        let reader = session.reader_grant().user_index;
        let other_searches = title_search(session, reader, &thread).into_iter().chain(vector_search(session, reader)?);
        let mut steps = Steps {
            users: self,
            phase,
            scope: entities.thread_scope(&thread, *offset)?,
            writer: first.author_index,
            reader,
            other_searches: other_searches.collect(),
            message: Members::new(),
            start: Instant::now(),
            changed: Duration::ZERO,
        };
        let outcome = steps.run(create, &first.content).await;
        session.observe_outcome(phase, "in the scratch space: ", outcome)?;
        progress.finish();
        Ok(())
    }
}

impl Session<'_> {
    /// Gives back the grant that a killed run may have left revoked. A server may refuse to grant
    /// twice, so a failure says nothing; the steps themselves show whether the grant is there.
    pub(crate) async fn mend_scratch(&self) -> Result<()> {
        let file = &self.target.file;
        let grant @ &Grant { user_index, space_index, .. } = self.reader_grant();
        if file.operations.revoke.is_empty() || Ruler::of(self).change_grant(&file.seed.grant, grant).await.is_err() {
            return Ok(());
        }
        self.observe(LOAD, Seen::Grant { user_index, space_index, is_held: true })
    }

    /// The grant of the scratch user who searches for what the first one writes.
    fn reader_grant(&self) -> &Grant {
        let world = &self.entities.world;
        let scratch = world.scratch_channel().space_index;
        world.grants.iter().rfind(|grant| grant.space_index == scratch).expect("every world has scratch users")
    }
}

/// Asks for the title of `thread`, if the target can.
fn title_search(session: &Session, user: UserIndex, thread: &Thread) -> Option<Question> {
    let word = thread.title.as_ref()?.split_whitespace().max_by_key(|word| word.len())?;
    session.target.supports(Class::OnePrefix).then(|| Question::of_text(user, Class::OnePrefix, &word.to_lowercase()))
}

/// Asks for the vector of the first scratch message, with the settings of the first semantic phase.
fn vector_search(session: &Session, user: UserIndex) -> Result<Option<Question>> {
    let phase = session.scenario.phases.values().find(|phase| phase.kind == PhaseKind::Semantic);
    let Some(phase) = phase.filter(|_| session.target.supports(Class::Semantic)) else { return Ok(None) };
    let first = session.artifacts.corpus.read::<Embedding>(&embedding_file(SCRATCH_MESSAGES))?.remove(0);
    Ok(Some(Question::of_vector(user, "the vector of a scratch message", &first.embedding, &phase.settings)))
}

struct Steps<'a, 'b> {
    users: &'a mut PacedUsers<'b>,
    phase: &'a str,
    /// The names of the thread that is written into.
    scope: Scope,
    writer: UserIndex,
    /// The user who loses their grant for a while.
    reader: UserIndex,
    /// One search of each other kind, which finds something in the scratch space.
    other_searches: Vec<Question>,
    /// The message, as templates know it.
    message: Members,
    start: Instant,
    /// When the server confirmed the last change, from `start`.
    changed: Duration,
}

impl Steps<'_, '_> {
    async fn run(&mut self, create: &CreateMessage, text: &str) -> Result<()> {
        let session = self.users.session;
        let operations = &session.target.file.operations;
        let words = UniqueWords::new();
        let [kept, old, new] = [0, 1, 2].map(|nth| words.word(nth));
        self.create(create, words.message(0, &format!("{text} {old}"))).await?;
        // A message that is never found would pass every later step that expects nothing.
        if !self.follow(self.reader, &old, Change::Created).await? {
            return Ok(());
        }

        if let Some(edit) = &operations.edit_message {
            self.message.insert("content".into(), format!("{text} {kept} {new}"));
            self.write(edit, self.reader).await?;
            self.observe_write(Written::Edit)?;
            // What is nearest to a word need not have it.
            if session.target.matching() != Matching::Embedding {
                self.follow(self.reader, &old, Change::EditedOut).await?;
            }
            self.follow(self.writer, &new, Change::EditedIn).await?;
        }

        if !operations.revoke.is_empty() {
            self.revoke_and_restore(&kept).await?;
            self.follow(self.reader, &kept, Change::Restored).await?;
        }

        if let Some(delete) = &operations.delete_message {
            self.write(delete, self.writer).await?;
            self.observe_write(Written::Deletion)?;
            self.follow(self.writer, &kept, Change::Deleted).await?;
        }

        if !operations.revoke.is_empty() {
            self.while_revoked(async |steps| steps.write_and_ask(create, text).await).await?;
        }
        Ok(())
    }

    async fn create(&mut self, create: &CreateMessage, message: Members) -> Result<()> {
        self.message = message;
        let answer = self.write(&create.request, self.reader).await?.json_or_null();
        self.message.extend(create.members(&answer, &self.message["client_msg_id"]));
        self.observe_write(Written::Message)?;
        require!(self.message.contains_key("id"), "the answer for a new message has no id");
        Ok(())
    }

    /// Writes a further message. The reader, who has lost their grant, asks for it as soon as its writer finds it.
    async fn write_and_ask(&mut self, create: &CreateMessage, text: &str) -> Result<()> {
        let session = self.users.session;
        let words = UniqueWords::new();
        self.create(create, words.message(0, text)).await?;
        self.follow(self.writer, &words.word(0), Change::Created).await?;
        let question = Question::of_text(self.reader, Class::OneWord, &words.word(0));
        let found = self.users.search(self.phase, self.start, &question).await?;
        let occasion = Occasion::AfterLoss { change: RightsChange::Revoke, ids: session.ids_of(&self.message) };
        Poll::once(occasion).record(session, &found)?;
        require!(found.row.error.is_none(), "a search failed: {}", found.row.detail.unwrap_or_default());
        Ok(())
    }

    /// Takes the reader's only grant, does `work`, and gives the grant back whatever comes of that.
    async fn while_revoked(&mut self, work: impl AsyncFnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let file = &self.users.session.target.file;
        let worked = match self.change_grant(&file.operations.revoke, false).await.context("operations.revoke") {
            Ok(()) => work(self).await,
            failed => failed,
        };
        worked.and(self.change_grant(&file.seed.grant, true).await)
    }

    /// Searches in every way, before the reader's grant is revoked and afterwards.
    async fn revoke_and_restore(&mut self, word: &str) -> Result<()> {
        let session = self.users.session;
        // A server that remembers rights or answers has to see each search before the change.
        for question in &self.other_searches {
            let found = self.users.search(self.phase, self.start, question).await?;
            Poll::once(Occasion::Priming).record(session, &found)?;
            require!(found.answer.is_some(), "{}", found.row.detail.unwrap_or_default());
        }
        self.while_revoked(async |steps| steps.search_in_every_way(word).await).await
    }

    async fn search_in_every_way(&mut self, word: &str) -> Result<()> {
        let session = self.users.session;
        let is_empty = |row: &Exchange| row.hits.is_empty();
        let question = Question::of_text(self.reader, Class::OneWord, word);
        let last = self.poll(&question, Change::Revoked, session.ids_of(&self.message), is_empty).await?;
        require!(!last.is_error(), "a search failed: {}", last.detail.unwrap_or_default());
        for question in self.other_searches.clone() {
            let last = self.poll(&question, Change::Revoked, vec![], is_empty).await?;
            require!(last.error.is_none(), "a search failed: {}", last.detail.unwrap_or_default());
        }
        Ok(())
    }

    /// Changes the reader's grant once it is their turn, so that their pace gives the server no extra time.
    async fn change_grant(&mut self, steps: &[Step], is_held: bool) -> Result<()> {
        let session = self.users.session;
        let grant @ &Grant { user_index, space_index, .. } = session.reader_grant();
        self.users.wait_for(user_index).await;
        Ruler::of(session).change_grant(steps, grant).await?;
        self.changed = self.start.elapsed();
        session.observe(self.phase, Seen::Grant { user_index, space_index, is_held })
    }

    /// Writes once it is the turn of `searcher`, so that their pace gives the index no extra time.
    async fn write(&mut self, request: &Request, searcher: UserIndex) -> Result<Answer> {
        self.users.wait_for(searcher).await;
        let scope = self.scope.clone().with("message", self.message.clone());
        let answer = self.users.send(self.writer, request, scope).await?;
        self.changed = self.start.elapsed();
        Ok(answer)
    }

    fn observe_write(&self, written: Written) -> Result<()> {
        self.users.session.observe_write(self.phase, self.writer, self.message.get("id"), written)
    }

    /// Searches for a word of the message until the answer shows `change`, or the time is up. Returns whether it did.
    async fn follow(&mut self, user: UserIndex, word: &str, change: Change) -> Result<bool> {
        let ids = self.users.session.ids_of(&self.message);
        let shows_change = |row: &Exchange| row.hits_of(&ids) == usize::from(change.leaves_it_findable());
        let question = Question::of_rare_word(self.users.session.target, user, word, &self.message["content"]);
        let last = self.poll(&question, change, ids.clone(), shows_change).await?;
        require!(!last.is_error(), "a search failed: {}", last.detail.unwrap_or_default());
        Ok(last.error.is_none() && shows_change(&last))
    }

    /// Repeats a search until its answer `is_settled`, it fails, or it went out after the indexing delay.
    async fn poll(
        &mut self,
        question: &Question,
        change: Change,
        ids: Vec<String>,
        is_settled: impl Fn(&Exchange) -> bool,
    ) -> Result<Exchange> {
        let session = self.users.session;
        let deadline =
            Deadline { since_us: self.changed, limit_us: session.target.indexing_delay(question.query.class) };
        let poll = Poll { occasion: Occasion::Change { change, ids }, deadline: Some(deadline), pause: PAUSE };
        let ask = async || self.users.search(self.phase, self.start, question).await;
        let is_settled = |found: &Found| found.row.error.is_some() || is_settled(&found.row);
        Ok(poll.run(session, ask, is_settled).await?.row)
    }
}
