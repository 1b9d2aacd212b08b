//! After a phase that writes: lists the threads that it wrote into, and searches for each of its messages.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use anyhow::Result;
use searchbench_history::{Deadline, Matching, Occasion, Seen};
use searchbench_shared::artifacts::Class;

use super::notifications::Listener;
use crate::mismatch::require;
use crate::paced_users::PacedUsers;
use crate::poll::Poll;
use crate::progress::Progress;
use crate::question::Question;
use crate::replay::LastWrite;
use crate::scratch_threads::ScratchThreads;
use crate::session::Session;
use crate::target_file::ListMessages;
use crate::unique_words::UniqueWords;

/// A phase may allow errors, so a search that fails is sent again this often, after a pause.
const RETRIES: u32 = 4;
const PAUSE: Duration = Duration::from_millis(250);

/// What a phase has written, and what it takes to read that back.
pub(crate) struct WriteAudit<'a> {
    pub(crate) phase: &'a str,
    pub(crate) phase_start: Instant,
    /// By the request that created the message.
    pub(crate) writes: BTreeMap<u32, LastWrite>,
    pub(crate) threads: ScratchThreads,
    pub(crate) words: UniqueWords,
    pub(crate) listener: Option<Listener>,
}

impl WriteAudit<'_> {
    /// Records what the server has announced, what it has and what it finds, as far as the target can ask that.
    pub(crate) async fn run(mut self, session: &Session<'_>) -> Result<()> {
        let list = session.target.file.operations.list_messages.as_ref();
        let can_search = session.target.supports(Class::OneWord);
        if list.is_none() && !can_search {
            return Ok(());
        }
        let progress = Progress::start("reading the writes back", None);
        tokio::time::sleep(session.target.indexing_delay(Class::OneWord)).await;
        if let Some(listener) = self.listener.take() {
            let counts = listener.finish().await?;
            session.observe(self.phase, Seen::Announcements { counts })?;
        }
        // A phase that writes has its rate limits raised, so the requests around it need no pace.
        let users = &mut PacedUsers::new(session, Duration::ZERO);
        if let Some(list) = list {
            self.list_threads(users, list).await?;
            session.observe(self.phase, Seen::Audited)?;
        }
        if can_search {
            self.search_for_each(users).await?;
        }
        if list.is_none() {
            session.observe(self.phase, Seen::Audited)?;
        }
        progress.finish();
        Ok(())
    }

    async fn list_threads(&self, users: &mut PacedUsers<'_>, list: &ListMessages) -> Result<()> {
        let requests = self.writes.iter().flat_map(|(created_by, last)| [*created_by].into_iter().chain(last.edit));
        let requests: HashMap<_, _> = requests.map(|request| (self.words.word(request), request)).collect();
        let word_of = |text: &str| {
            text.split(|letter: char| !letter.is_alphanumeric()).find_map(|word| requests.get(word).copied())
        };
        for (scope, author) in &self.threads.0 {
            let messages = users.list(&[*author], list, scope, 0, None, word_of).await?;
            users.session.observe(self.phase, Seen::WrittenMessages { messages })?;
        }
        Ok(())
    }

    /// The last writes come first, since an index that lags catches up meanwhile.
    async fn search_for_each(&self, users: &mut PacedUsers<'_>) -> Result<()> {
        let mut writes = Vec::from_iter(&self.writes);
        writes.sort_by_key(|(_, last)| Reverse(last.at));
        let session = users.session;
        let texts = self.scheduled_texts(session)?;
        let (_, author) = self.threads.0[0];
        for (&created_by, last) in writes {
            for word_of in [created_by].into_iter().chain(last.edit) {
                let message = self.words.message(word_of, texts.get(word_of as usize).map_or("", String::as_str));
                let question =
                    Question::of_rare_word(session.target, author, &self.words.word(word_of), &message["content"]);
                self.search(users, &question, created_by, word_of, last.at).await?;
            }
        }
        Ok(())
    }

    /// The text that each request of the phase writes, if the target is asked for a message's text.
    fn scheduled_texts(&self, session: &Session) -> Result<Vec<String>> {
        if session.target.matching() != Matching::Embedding {
            return Ok(vec![]);
        }
        session.artifacts.schedule(self.phase)?.map(|query| Ok(query?.query)).collect()
    }

    /// Gets a valid answer for the word of the request `word_of`.
    async fn search(
        &self,
        users: &mut PacedUsers<'_>,
        question: &Question,
        created_by: u32,
        word_of: u32,
        written_at: Duration,
    ) -> Result<()> {
        let session = users.session;
        let client_msg_id = self.words.message(created_by, "")["client_msg_id"].clone();
        let deadline = Deadline { since_us: written_at, limit_us: session.target.indexing_delay(Class::OneWord) };
        let poll =
            Poll { deadline: Some(deadline), ..Poll::once(Occasion::Audit { created_by, word_of, client_msg_id }) };
        let mut retries = 0;
        loop {
            let found = users.search(self.phase, self.phase_start, question).await?;
            poll.record(session, &found)?;
            let has_failed = found.answer.is_none() || found.row.is_error();
            if !has_failed || retries == RETRIES {
                let detail = found.row.detail.unwrap_or_default();
                require!(found.row.error.is_none(), "a search for a written message failed: {detail}");
                return Ok(());
            }
            retries += 1;
            tokio::time::sleep(PAUSE).await;
        }
    }
}
