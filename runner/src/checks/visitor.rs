//! Calls the API as the world's users, each at the pace of a searcher.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use reqwest::StatusCode;
use searchbench_shared::index::UserIndex;
use searchbench_shared::timeline::Offset;
use serde_json::Value;
use tokio::time::Instant;

use crate::api::{Api, Mismatch, Reply};
use crate::directory::Directory;
use crate::target::{Actor, ListMessages, Page, PageReader, Request, Scope};

/// Far beyond any count of messages, and far enough from the end of the numbers to compute with.
const MAX_THREAD_SEQ: i64 = 1 << 48;
/// What the list of one thread may hold.
const MAX_LIST_MIB: usize = 1024;
/// How long a list may go on whose length is not known.
const MAX_LIST_TIME: Duration = Duration::from_secs(600);
/// How often a search that met a rate limit is sent again.
const LIMIT_RETRIES: u32 = 3;
/// The pause before that, if the server names none, and the longest that it may name.
const LIMIT_PAUSE: Duration = Duration::from_secs(1);
const MAX_LIMIT_PAUSE: Duration = Duration::from_secs(60);

/// Fails with a [`Mismatch`] unless the condition holds.
macro_rules! require {
    ($holds:expr, $($detail:tt)*) => {
        anyhow::ensure!($holds, $crate::api::Mismatch(format!($($detail)*)))
    };
}
pub(crate) use require;

/// What differed, if the check failed. Any other error passes through.
pub(crate) fn mismatch(outcome: Result<()>) -> Result<Option<String>> {
    outcome.err().map(|error| error.downcast().map(|Mismatch(detail)| detail)).transpose()
}

/// A message as the API lists it.
pub(super) struct Listed {
    pub(super) id: String,
    pub(super) thread_seq: i64,
    pub(super) content: String,
}

pub(crate) struct Visitor<'a> {
    pub(crate) api: &'a Api<'a>,
    pub(crate) directory: &'a Directory,
    pub(crate) offset: Offset,
    interval: Duration,
    next_turn: HashMap<UserIndex, Instant>,
}

impl<'a> Visitor<'a> {
    pub(crate) fn new(api: &'a Api, directory: &'a Directory, offset: Offset, interval: Duration) -> Self {
        Self { api, directory, offset, interval, next_turn: HashMap::new() }
    }

    /// Sends a request as the one of `users` whose turn comes first.
    pub(super) async fn call(&mut self, users: &[UserIndex], request: &Request, scope: Scope) -> Result<Value> {
        let user = *users.iter().min_by_key(|user| self.next_turn.get(user)).expect("there is a user");
        let reply = self.send(user, request, scope).await?;
        if reply.status == StatusCode::NO_CONTENT { Ok(Value::Null) } else { reply.json() }
    }

    /// Waits until it is `user`'s turn.
    pub(crate) async fn wait_for(&self, user: UserIndex) {
        if let Some(turn) = self.next_turn.get(&user) {
            tokio::time::sleep_until(*turn).await;
        }
    }

    /// Sends a request other than a search in `user`'s turn. A status other than 2xx is a [`Mismatch`].
    pub(crate) async fn send(&mut self, user: UserIndex, request: &Request, scope: Scope) -> Result<Reply> {
        let reply = self.exchange(user, request, scope).await?;
        require!(reply.status.is_success(), "{} answered {}", reply.line, reply.status);
        Ok(reply)
    }

    /// Searches in `user`'s turn. The page has its hits even if it has a defect, such as an error status.
    pub(crate) async fn search(
        &mut self,
        user: UserIndex,
        reader: &PageReader,
        request: &Request,
        scope: Scope,
    ) -> Result<Page> {
        let reply = self.exchange(user, request, scope).await?;
        Ok(reader.read(reply.status, &reply.body))
    }

    /// Sends a request in `user`'s turn. Any status but that of a rate limit is a reply.
    pub(crate) async fn exchange(&mut self, user: UserIndex, request: &Request, scope: Scope) -> Result<Reply> {
        let reply = self.send_in_turn(user, request, scope).await?;
        within_limit(reply)
    }

    /// Sends a search, and again when the server says that a rate limit will have lifted. The reply to a
    /// limit is taken as it is if it has hits, as those may be hidden ones.
    pub(crate) async fn search_patiently(
        &mut self,
        user: UserIndex,
        reader: &PageReader,
        request: &Request,
        scope: Scope,
    ) -> Result<Reply> {
        for _ in 0..LIMIT_RETRIES {
            let reply = self.send_in_turn(user, request, scope.clone()).await?;
            if reply.status != StatusCode::TOO_MANY_REQUESTS || !reader.read(reply.status, &reply.body).hits.is_empty()
            {
                return Ok(reply);
            }
            tokio::time::sleep(reply.retry_after().unwrap_or(LIMIT_PAUSE).min(MAX_LIMIT_PAUSE)).await;
        }
        self.exchange(user, request, scope).await
    }

    async fn send_in_turn(&mut self, user: UserIndex, request: &Request, scope: Scope) -> Result<Reply> {
        self.wait_for(user).await;
        self.next_turn.insert(user, Instant::now() + self.interval);
        self.api.call(request, Actor::User, &scope.with("user", self.directory.user(user))).await
    }

    /// A thread's messages after `after_seq`, page by page, until an empty page or any `last_seq`.
    pub(super) async fn list(
        &mut self,
        users: &[UserIndex],
        operation: &ListMessages,
        scope: &Scope,
        mut after_seq: i64,
        last_seq: Option<i64>,
    ) -> Result<Vec<Listed>> {
        let (mut listed, mut bytes, start) = (Vec::new(), 0, Instant::now());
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
                listed.push(Listed { id, thread_seq, content });
            }
        }
        Ok(listed)
    }
}

fn within_limit(reply: Reply) -> Result<Reply> {
    if reply.status == StatusCode::TOO_MANY_REQUESTS {
        bail!("{} met a rate limit; lower replay.rate, or set rate_limits = \"raised\"", reply.line);
    }
    Ok(reply)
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
