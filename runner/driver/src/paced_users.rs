//! Calls the API as the world's users, untimed, and each at the pace of a searcher.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use http::StatusCode;
use searchbench_history::{Exchange, Failure, Listed, Occasion, digest};
use searchbench_shared::access::Inquiry;
use searchbench_shared::index::UserIndex;
use serde_json::Value;
use tokio::time::error::Elapsed;

use crate::answer_reader::Found;
use crate::client::{Answer, LIMIT_RETRIES, Unreadable};
use crate::mismatch::{Mismatch, require};
use crate::poll::Poll;
use crate::question::Question;
use crate::session::Session;
use crate::target_file::{ListMessages, Request, Scope};

/// Far beyond any count of messages, and far enough from the end of the numbers to compute with.
const MAX_THREAD_SEQ: i64 = 1 << 48;
/// What the list of one thread may hold.
const MAX_LIST_MIB: usize = 1024;
/// How long a list may go on whose length is not known.
const MAX_LIST_TIME: Duration = Duration::from_secs(600);

/// The users of a session, each of whom waits for their turn.
pub struct PacedUsers<'a> {
    pub(crate) session: &'a Session<'a>,
    interval: Duration,
    next_turn: HashMap<UserIndex, Instant>,
}

impl<'a> PacedUsers<'a> {
    /// Users who each let `interval` pass between two requests.
    pub fn new(session: &'a Session<'a>, interval: Duration) -> Self {
        Self { session, interval, next_turn: HashMap::new() }
    }

    /// Sends a search that tries the target, and adds it to the history as one of `phase`.
    pub async fn try_search(&mut self, phase: &str, question: &Question) -> Result<Found> {
        let found = self.search(phase, Instant::now(), question).await?;
        Poll::once(Occasion::Trial).record(self.session, &found)?;
        Ok(found)
    }

    /// Sends a search in its user's turn, and again when the server says that a rate limit will have lifted. The
    /// times of its row count from `start`, and leave those waits out.
    pub(crate) async fn search(&mut self, phase: &str, start: Instant, question: &Question) -> Result<Found> {
        let mut retries = 0;
        loop {
            let found = self.search_once(phase, start, question).await?;
            // The answer to a limit is taken as it is if it has hits, as those may be hidden ones.
            let is_limit =
                |answer: &&Answer| answer.status == StatusCode::TOO_MANY_REQUESTS && found.row.hits.is_empty();
            let Some(limit) = found.answer.as_ref().filter(is_limit) else { return Ok(found) };
            Poll::once(Occasion::Limited).record(self.session, &found)?;
            if retries == LIMIT_RETRIES {
                require_no_limit(limit)?;
            }
            retries += 1;
            limit.wait_out().await;
        }
    }

    /// Sends a search in its user's turn, and takes a rate limit like any other refusal.
    pub(crate) async fn search_once(&mut self, phase: &str, start: Instant, question: &Question) -> Result<Found> {
        let user = question.query.searcher_index;
        let session = self.session;
        let actor = session.actor_of(user);
        let (request, scope) = question.assemble(session.target, session.scope_of(user));
        self.take_turn(user).await;
        let sent = start.elapsed();
        let outcome = session.api.call(request, actor, &scope).await;
        let asked = Exchange::of(phase, question.query.clone());
        let mut row =
            Exchange { due_us: sent, woke_us: sent, sent_us: Some(sent), finished_us: start.elapsed(), ..asked };
        let reader = session.reader(phase);
        let answer = match outcome {
            Ok(answer) => Some(answer),
            Err(error) if error.is::<Mismatch>() => {
                reader.fail(&mut row, failure_of(&error), &error.to_string());
                None
            }
            Err(error) => return Err(error),
        };
        let has_hits = question.inquiry.is_none_or(Inquiry::has_hits);
        let mut found = if has_hits { reader.page(row, answer) } else { reader.without_page(row, answer) };
        // A request without hits sends no more than a part of anything hidden, and must be seen to find what is readable.
        if has_hits && !found.row.mentions.0.is_empty() {
            session.scanner.forget_echoes(&mut found.row.mentions, &session.api.prepare(request, actor, &scope)?);
        }
        Ok(found)
    }

    /// Sends a request as the one of `users` whose turn comes first.
    pub(crate) async fn call(&mut self, users: &[UserIndex], request: &Request, scope: Scope) -> Result<Value> {
        let user = *users.iter().min_by_key(|user| self.next_turn.get(user)).expect("there is a user");
        let answer = self.send(user, request, scope).await?;
        if answer.status == StatusCode::NO_CONTENT { Ok(Value::Null) } else { answer.json() }
    }

    /// Waits until it is `user`'s turn.
    pub(crate) async fn wait_for(&self, user: UserIndex) {
        if let Some(turn) = self.next_turn.get(&user) {
            tokio::time::sleep_until((*turn).into()).await;
        }
    }

    async fn take_turn(&mut self, user: UserIndex) {
        self.wait_for(user).await;
        self.next_turn.insert(user, Instant::now() + self.interval);
    }

    /// Sends a request other than a search in `user`'s turn. A status other than 2xx is a [`Mismatch`].
    pub(crate) async fn send(&mut self, user: UserIndex, request: &Request, scope: Scope) -> Result<Answer> {
        let answer = self.send_in_turn(user, request, scope).await?;
        require_no_limit(&answer)?;
        require!(answer.status.is_success(), "{} answered {}", answer.line, answer.status);
        Ok(answer)
    }

    /// Sends a request in `user`'s turn. Any status is an answer.
    pub(crate) async fn send_in_turn(&mut self, user: UserIndex, request: &Request, scope: Scope) -> Result<Answer> {
        self.take_turn(user).await;
        let scope = scope.with("user", self.session.entities.user(user));
        self.session.api.call(request, self.session.actor_of(user), &scope).await
    }

    /// A thread's messages after `after_seq`, page by page, until an empty page or any `last_seq`.
    /// `word_of` tells the request whose word a text holds.
    pub(crate) async fn list(
        &mut self,
        users: &[UserIndex],
        operation: &ListMessages,
        scope: &Scope,
        mut after_seq: i64,
        last_seq: Option<i64>,
        word_of: impl Fn(&str) -> Option<u32>,
    ) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        let mut bytes = 0;
        let start = Instant::now();
        while last_seq.is_none_or(|last_seq| after_seq < last_seq) {
            ensure!(
                may_go_on(bytes, start.elapsed(), last_seq),
                "{} has no end within {MAX_LIST_MIB} MiB and {MAX_LIST_TIME:?}; it has listed {} messages",
                operation.request,
                listed.len()
            );
            let json = self.call(users, &operation.request, scope.clone().with("after_seq", after_seq)).await?;
            let page = operation.messages.all(&json);
            if page.is_empty() {
                break;
            }
            for message in page {
                let thread_seq = operation.thread_seq.number(message).unwrap_or(after_seq);
                require!(
                    (after_seq + 1..=MAX_THREAD_SEQ).contains(&thread_seq),
                    "the list does not go on in order after message {after_seq}"
                );
                after_seq = thread_seq;
                let [id, content] =
                    [&operation.id, &operation.content].map(|path| path.text(message).unwrap_or_default());
                bytes += size_of::<Listed>() + id.len() + content.len();
                listed.push(Listed {
                    id: self.session.harmless(&id),
                    thread_seq,
                    word_of: word_of(&content),
                    content: digest(content),
                });
            }
        }
        Ok(listed)
    }
}

/// Why a request that the server let fail has no answer.
fn failure_of(error: &anyhow::Error) -> Failure {
    if error.is::<Elapsed>() {
        Failure::Timeout
    } else if error.is::<Unreadable>() {
        Failure::BadBody
    } else {
        Failure::Connection
    }
}

fn require_no_limit(answer: &Answer) -> Result<()> {
    if answer.status == StatusCode::TOO_MANY_REQUESTS {
        bail!("{} met a rate limit; lower replay.rate, or set rate_limits = \"raised\"", answer.line);
    }
    Ok(())
}

/// Whether a list that has grown to `bytes` in the time `elapsed` is within its limits.
fn may_go_on(bytes: usize, elapsed: Duration, last_seq: Option<i64>) -> bool {
    bytes <= MAX_LIST_MIB << 20 && (last_seq.is_some() || elapsed <= MAX_LIST_TIME)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_of_unknown_length_must_end_within_ten_minutes() {
        let goes_on = |seconds, last_seq| may_go_on(1000, Duration::from_secs(seconds), last_seq);
        assert_eq!([goes_on(600, None), goes_on(601, None), goes_on(601, Some(7))], [true, false, true]);
    }
}
