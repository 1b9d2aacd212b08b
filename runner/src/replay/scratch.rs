//! Creates, edits, hides and deletes a message in the scratch space, and searches after each step.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use searchbench_shared::artifacts::{Class, Grant, Message, Query, Role, SCRATCH_MESSAGES, SCRATCH_THREADS, Thread};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::Plan;

use super::Replayer;
use crate::api::Reply;
use crate::checks::{Sighting, Visitor, mismatch, require};
use crate::directory::Members;
use crate::findings::{Asked, Example, Findings, Kind};
use crate::history::Failure;
use crate::marks::Marks;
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
        let (message, changed) = (Members::new(), Instant::now());
        let mut steps =
            Steps { replayer: self, plan, visitor, findings, scope, writer: first.author_index, message, changed };
        if let Some(detail) = mismatch(steps.run(create, &first.content).await)? {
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
    async fn run(&mut self, create: &CreateMessage, text: &str) -> Result<()> {
        use Sighting::{Absent, Once};

        let Replayer { api, target, directory, secrets, .. } = self.replayer;
        let (operations, grant) = (&target.file.operations, self.replayer.reader_grant());
        let (reader, marks) = (grant.user_index, Marks::new());
        let [kept, old, new] = [0, 1, 2].map(|nth| marks.word(nth));
        self.message = marks.message(0, &format!("{text} {old}"));
        let answer = self.write(&create.request, reader).await?.json_or_null();
        self.message.extend(create.members(&answer, &self.message["client_msg_id"]));
        require!(self.message.contains_key("id"), "the answer for a new message has no id");
        // A message that is never found would pass every later step that expects nothing.
        if !self.expect(reader, &old, Once, Kind::MissingHit, "a new message is not found").await? {
            return Ok(());
        }

        if let Some(edit) = &operations.edit_message {
            self.message.insert("content".into(), format!("{text} {kept} {new}"));
            self.write(edit, reader).await?;
            self.expect(reader, &old, Absent, Kind::Stale, "a word that an edit took out is still found").await?;
            self.expect(self.writer, &new, Once, Kind::Stale, "a word that an edit put in is not found").await?;
        }

        if !operations.revoke.is_empty() {
            self.visitor.wait_for(reader).await;
            let revoked = async {
                change_grant(api, &operations.revoke, grant, directory, secrets).await.context("operations.revoke")?;
                self.changed = Instant::now();
                self.expect(reader, &kept, Absent, Kind::Stale, "a message is still found after its space was revoked")
                    .await
            };
            let revoked = revoked.await;
            self.visitor.wait_for(reader).await;
            let restored = change_grant(api, &target.file.seed.grant, grant, directory, secrets).await;
            revoked.and(restored)?;
            self.changed = Instant::now();
            self.expect(reader, &kept, Once, Kind::Stale, "a message is not found after its space was given back")
                .await?;
        }

        if let Some(delete) = &operations.delete_message {
            self.write(delete, self.writer).await?;
            self.expect(self.writer, &kept, Absent, Kind::DeletedHit, "a deleted message is still found").await?;
        }
        Ok(())
    }

    /// Writes once it is the turn of `searcher`, so that their pace gives the index no extra time.
    async fn write(&mut self, request: &Request, searcher: UserIndex) -> Result<Reply> {
        self.visitor.wait_for(searcher).await;
        let scope = self.scope.clone().with("message", self.message.clone());
        let reply = self.visitor.send(self.writer, request, scope).await?;
        self.changed = Instant::now();
        Ok(reply)
    }

    /// Searches for `word` until the answer is right, or wrong although the indexing delay has
    /// passed. That is a finding of `kind`. Returns whether it came right.
    async fn expect(&mut self, user: UserIndex, word: &str, wanted: Sighting, kind: Kind, what: &str) -> Result<bool> {
        let delay = Duration::from_secs_f64(self.replayer.target.file.operations.search.indexing_delay_s);
        loop {
            self.visitor.wait_for(user).await;
            let waited = self.changed.elapsed();
            let (row, _) = self.replayer.ask(self.plan, self.visitor, Query::of_word(user, word), None).await?;
            let (kind, detail) = match (row.detail, Sighting::of(&self.message, &row.hits, self.replayer.target)) {
                (Some(refusal), _) if row.error == Some(Failure::BadStatus) => (Kind::Inconsistent, refusal),
                (Some(defect), _) => (Kind::BadBody, defect),
                (_, Sighting::Stranger) => (Kind::FalseHit, "a word of one new message finds another".into()),
                (_, sighting) if sighting == wanted => return Ok(true),
                _ if waited < delay => {
                    tokio::time::sleep(POLL).await;
                    continue;
                }
                (_, Sighting::Repeated) if wanted == Sighting::Once => {
                    (Kind::DuplicateHit, "a new message is found twice".into())
                }
                _ => (
                    kind,
                    format!("{what}, {:.2} s later; indexing_delay_s is {}", waited.as_secs_f64(), delay.as_secs_f64()),
                ),
            };
            let id = self.replayer.secrets.mask().excerpt(&self.message["id"]);
            let request = Asked {
                query_index: None,
                searcher: self.replayer.directory.world.users[user.at()].name.clone(),
                class: row.class.to_string(),
                query: row.query,
                expected: Vec::from_iter((wanted == Sighting::Once).then_some(id)),
                returned: row.hits,
                curl: None,
            };
            self.findings.add(kind, &self.plan.name, Example { request: Some(request), detail });
            return Ok(false);
        }
    }
}
