//! Takes samples of answers that must be alike, as they differ only in matches that their user may not read.

use std::time::Instant;

use anyhow::{Context, Result};
use searchbench_history::{Aim, Change, Members, Occasion, Setting, Written};
use searchbench_shared::artifacts::{Class, SCRATCH_THREADS, Thread};
use searchbench_shared::index::UserIndex;

use super::inquirer::Inquirer;
use super::sample;
use crate::answer_reader::Found;
use crate::client::Answer;
use crate::mismatch::require;
use crate::paced_users::PacedUsers;
use crate::question::Question;
use crate::target_file::Request;
use crate::unique_words::UniqueWords;

/// Whether each search is for a twinned word. No clock and no round of a balancer's nodes keeps step with this order.
const TWIN_ORDER: [bool; 16] =
    [false, true, true, false, true, false, false, true, true, false, false, true, false, true, true, false];
/// The searches of each user before a hidden match is written, and after.
const REPEATS: usize = 3;

impl Inquirer<'_> {
    /// The reader of the study, and a user who may read no match of its words.
    fn sampled_users(&self) -> [UserIndex; 2] {
        [self.lab.study.user_index, self.own_cases()[0].user_index]
    }

    /// Asks on a connection of its own, so that what depends on the connection varies among all samples.
    async fn sample(&self, user: UserIndex, class: Class, word: &str, setting: Setting) -> Result<()> {
        let session = &self.session.on_own_connections();
        let note = |found: &Found| Aim::Sample(sample::of(found, setting, session));
        Inquirer { session, ..*self }.ask_and_note(Question::of_text(user, class, word), note).await.map(drop)
    }

    pub(super) async fn twin_words(&self) -> Result<()> {
        self.asker.for_users(self.sampled_users().into_iter().map(|user| self.twin_words_of(user))).await
    }

    async fn twin_words_of(&self, user: UserIndex) -> Result<()> {
        let study = &self.lab.study;
        for class in self.classes() {
            for (nth, is_twinned) in TWIN_ORDER.into_iter().enumerate() {
                let words = if is_twinned { &study.twinned_words } else { &study.lone_words };
                let setting = if is_twinned { Setting::With(0) } else { Setting::Without(0) };
                self.sample(user, class, &words[nth / 2 % words.len()], setting).await?;
            }
        }
        Ok(())
    }

    /// Writes a hidden match of each spare word, and deletes them again whatever comes of that.
    pub(super) async fn added_matches(&self) -> Result<()> {
        let mut writer = Writer::new(*self)?;
        let sampled = self.sample_around_writes(&mut writer).await;
        sampled.and(writer.delete_all().await)
    }

    async fn sample_around_writes(&self, writer: &mut Writer<'_>) -> Result<()> {
        let words = &self.lab.study.spare_words;
        let start = Instant::now();
        for (word, round) in words.iter().zip(0..) {
            self.samples(word, Setting::Without(round)).await?;
            if !writer.write_and_find(word).await? {
                return Ok(());
            }
            self.samples(word, Setting::With(round)).await?;
        }
        // A clock that ticked during each write ticks in this time too.
        tokio::time::sleep(start.elapsed()).await;
        self.samples(words.last().context("no spare word")?, Setting::Later).await
    }

    async fn samples(&self, word: &str, setting: Setting) -> Result<()> {
        let of_user = async |user| {
            for _ in 0..REPEATS {
                self.sample(user, Class::OneWord, word, setting).await?;
            }
            Ok(())
        };
        self.asker.for_users(self.sampled_users().into_iter().map(of_user)).await
    }
}

/// Writes into the scratch space, which no user of the lab may read.
struct Writer<'a> {
    inquirer: Inquirer<'a>,
    thread: Thread,
    author: UserIndex,
    written: Vec<Members>,
}

impl<'a> Writer<'a> {
    fn new(inquirer: Inquirer<'a>) -> Result<Self> {
        let thread = inquirer.session.artifacts.corpus.read::<Thread>(SCRATCH_THREADS)?.remove(0);
        Ok(Self { inquirer, author: thread.author_index.context("a post has no author")?, thread, written: vec![] })
    }

    /// Writes a message with `word`. Returns whether search has come to show it to its author.
    async fn write_and_find(&mut self, word: &str) -> Result<bool> {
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

    async fn delete_all(&self) -> Result<()> {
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
