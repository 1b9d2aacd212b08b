//! Creates, edits, hides and deletes a message in the scratch space, and searches after each step.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use searchbench_shared::artifacts::{Class, Grant, Message, Role, SCRATCH_MESSAGES, SCRATCH_THREADS, Thread};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::Plan;

use super::Replayer;
use super::scratch_searches::ScratchSearch;
use crate::api::Reply;
use crate::checks::{Expectation, Lookout, Sighting, Visitor, mismatch, require, some_hits};
use crate::directory::Members;
use crate::findings::{Findings, Kind};
use crate::history::Exchange;
use crate::marks::{Marks, is_id_of};
use crate::report::Progress;
use crate::seed::change_grant;
use crate::target::{CreateMessage, Request, Scope};

/// The least time between two searches that wait for the index.
const POLL: Duration = Duration::from_millis(50);

impl Replayer<'_> {
    /// Runs the steps that the target has the operations for.
    pub(crate) async fn scratch_steps(
        &self,
        plan: &Plan,
        visitor: &mut Visitor<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        let create = self.target.file.operations.create_message.as_ref();
        let Some(create) = create.filter(|_| self.target.search_for(Class::OneWord).is_some()) else { return Ok(()) };
        let progress = Progress::start("searching after writes", None);
        let thread = self.artifacts.corpus.read::<Thread>(SCRATCH_THREADS)?.remove(0);
        let first = self.artifacts.corpus.read::<Message>(SCRATCH_MESSAGES)?.remove(0);
        let scope = self.directory.thread_scope(&thread, visitor.offset)?;
        let reader = self.reader_grant().user_index;
        let other_searches = self.title_search(reader, &thread).into_iter().chain(self.vector_search(reader)?);
        let other_searches = Vec::from_iter(other_searches);
        let mut steps = Steps {
            replayer: self,
            plan,
            lookout: Lookout::new(self, visitor.offset).with_posts(self.artifacts)?,
            visitor,
            findings,
            scope,
            writer: first.author_index,
            message: Members::new(),
            changed: Instant::now(),
        };
        if let Some(detail) = mismatch(steps.run(create, &first.content, &other_searches).await)? {
            findings.inconsistent(&plan.name, format!("in the scratch space: {detail}"));
        }
        progress.finish();
        Ok(())
    }

    /// Gives back the grant that a killed run may have left revoked. A server may refuse to grant
    /// twice, so a failure says nothing; the steps themselves show whether the grant is there.
    pub(crate) async fn mend_scratch(&self) {
        if !self.target.file.operations.revoke.is_empty() {
            change_grant(self.api, &self.target.file.seed.grant, self.reader_grant(), self.directory, self.secrets)
                .await
                .ok();
        }
    }

    /// The grant of the scratch user who searches for what the first one writes.
    fn reader_grant(&self) -> &Grant {
        let world = &self.directory.world;
        let is_scratch = |grant: &&Grant| world.users[grant.user_index.at()].role == Role::Scratch;
        world.grants.iter().rfind(is_scratch).expect("every world has scratch users")
    }
}

struct Steps<'a, 'b> {
    replayer: &'a Replayer<'a>,
    plan: &'a Plan,
    lookout: Lookout<'a>,
    visitor: &'a mut Visitor<'b>,
    findings: &'a mut Findings,
    scope: Scope,
    writer: UserIndex,
    /// The message, as templates know it.
    message: Members,
    /// When the server confirmed the last change.
    changed: Instant,
}

impl Steps<'_, '_> {
    async fn run(&mut self, create: &CreateMessage, text: &str, other_searches: &[ScratchSearch]) -> Result<()> {
        let operations = &self.replayer.target.file.operations;
        let reader = self.replayer.reader_grant().user_index;
        let marks = Marks::new();
        let [kept, old, new] = [0, 1, 2].map(|nth| marks.word(nth));
        self.message = marks.message(0, &format!("{text} {old}"));
        let answer = self.write(&create.request, reader).await?.json_or_null();
        self.message.extend(create.members(&answer, &self.message["client_msg_id"]));
        require!(self.message.contains_key("id"), "the answer for a new message has no id");
        // A message that is never found would pass every later step that expects nothing.
        if !self.expect(reader, &old, Expectation::CREATED).await? {
            return Ok(());
        }

        if let Some(edit) = &operations.edit_message {
            self.message.insert("content".into(), format!("{text} {kept} {new}"));
            self.write(edit, reader).await?;
            self.expect(reader, &old, Expectation::EDITED_OUT).await?;
            self.expect(self.writer, &new, Expectation::EDITED_IN).await?;
        }

        if !operations.revoke.is_empty() {
            self.revoke_and_restore(&kept, other_searches).await?;
            self.expect(reader, &kept, Expectation::RESTORED).await?;
        }

        if let Some(delete) = &operations.delete_message {
            self.write(delete, self.writer).await?;
            self.expect(self.writer, &kept, Expectation::DELETED).await?;
        }
        Ok(())
    }

    /// Takes the reader's only grant, after which no search may show them anything, and gives it back.
    async fn revoke_and_restore(&mut self, word: &str, other_searches: &[ScratchSearch]) -> Result<()> {
        let Replayer { api, target, directory, secrets, .. } = self.replayer;
        let grant = self.replayer.reader_grant();
        let reader = grant.user_index;
        // A server that remembers rights or answers has to see each search before the change.
        for search in other_searches {
            self.search_until(search, |_| true).await?;
        }
        self.visitor.wait_for(reader).await;
        let revoked = async {
            let revoke = &target.file.operations.revoke;
            change_grant(api, revoke, grant, directory, secrets).await.context("operations.revoke")?;
            self.changed = Instant::now();
            let (mut answer, age) = self.expect_nothing(&ScratchSearch::of_word(reader, word)).await?;
            answer.hits.retain(|hit| is_id_of(&self.message, hit));
            self.hold(&answer, Expectation::REVOKED, age)?;
            for search in other_searches {
                let (answer, _) = self.expect_nothing(search).await?;
                require!(answer.error.is_none(), "a search failed: {}", answer.detail.unwrap_or_default());
            }
            Ok(())
        };
        let revoked = revoked.await;
        self.visitor.wait_for(reader).await;
        let restored = change_grant(api, &target.file.seed.grant, grant, directory, secrets).await;
        self.changed = Instant::now();
        revoked.and(restored)
    }

    /// Writes once it is the turn of `searcher`, so that their pace gives the index no extra time.
    async fn write(&mut self, request: &Request, searcher: UserIndex) -> Result<Reply> {
        self.visitor.wait_for(searcher).await;
        let scope = self.scope.clone().with("message", self.message.clone());
        let reply = self.visitor.send(self.writer, request, scope).await?;
        self.changed = Instant::now();
        Ok(reply)
    }

    /// Searches for `word` until the answer meets `expectation` or no longer can. Returns whether it did.
    async fn expect(&mut self, user: UserIndex, word: &str, expectation: Expectation) -> Result<bool> {
        let message = self.message.clone();
        let target = self.replayer.target;
        let is_settled =
            |hits: &[String]| [expectation.wanted, Sighting::Stranger].contains(&Sighting::of(&message, hits, target));
        let (answer, age) = self.search_until(&ScratchSearch::of_word(user, word), is_settled).await?;
        self.hold(&answer, expectation, age)
    }

    /// Searches as a user who has lost their only grant, and to whom any hit is a leak. Returns the last
    /// answer, and how old the change was by then.
    async fn expect_nothing(&mut self, search: &ScratchSearch) -> Result<(Exchange, Duration)> {
        let (answer, age) = self.search_until(search, <[String]>::is_empty).await?;
        let ids = Vec::from_iter(answer.hits.iter().map(String::as_str));
        let leak = some_hits(&ids, ids.len(), "in a space that was revoked");
        if let Some(detail) = leak.filter(|_| age >= self.indexing_delay(search)) {
            self.lookout.report(&answer, Kind::Leak, detail, self.findings);
        }
        Ok((answer, age))
    }

    fn hold(&mut self, answer: &Exchange, expectation: Expectation, age: Duration) -> Result<bool> {
        require!(!answer.is_error(), "a search failed: {}", answer.detail.as_deref().unwrap_or_default());
        Ok(self.lookout.hold(answer, &self.message, expectation, age, self.findings))
    }

    /// Repeats a search until its hits settle the question, it fails, or it went out after the indexing
    /// delay. Returns that answer without its leaks, and how old the last change was by then.
    async fn search_until(
        &mut self,
        search: &ScratchSearch,
        is_settled: impl Fn(&[String]) -> bool,
    ) -> Result<(Exchange, Duration)> {
        loop {
            self.visitor.wait_for(search.query.searcher_index).await;
            let age = self.changed.elapsed();
            let mut answer = self.replayer.ask_scratch(self.plan, self.visitor, search).await?;
            self.lookout.take_leaks(&mut answer, self.findings);
            if answer.error.is_some() || is_settled(&answer.hits) || age >= self.indexing_delay(search) {
                return Ok((answer, age));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// The delay of the word search, or that of `search`'s own operation if it is longer.
    fn indexing_delay(&self, search: &ScratchSearch) -> Duration {
        let target = self.replayer.target;
        let own = target.search_for(search.query.class).map_or(0.0, |reader| reader.operation.indexing_delay_s);
        Duration::from_secs_f64(own.max(target.file.operations.search.indexing_delay_s))
    }
}
