//! A loaded server that is ready, and the folder that takes what it says.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use searchbench_history::{Members, Seen, Write, Written, observation_log};
use searchbench_shared::artifacts::{Artifacts, Role};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::Scenario;
use searchbench_shared::timeline::Offset;
use tokio_util::sync::CancellationToken;

use crate::answer_reader::{AnswerReader, harmless};
use crate::api::Api;
use crate::entities::Entities;
use crate::mismatch::text_of_mismatch;
use crate::postgres::Database;
use crate::question::Question;
use crate::scan::Scanner;
use crate::secrets::Secrets;
use crate::steps::Stepper;
use crate::target_file::{Actor, Rendered, Scope, Target};

/// What all phases and checks of a run share.
#[derive(Clone)]
pub struct Session<'a> {
    pub(crate) api: Api<'a>,
    pub(crate) target: &'a Target,
    pub(crate) scenario: &'a Scenario,
    pub(crate) artifacts: &'a Artifacts,
    pub(crate) entities: &'a Entities,
    pub(crate) database: Option<&'a Database>,
    pub(crate) offset: Offset,
    pub(crate) secrets: &'a Secrets,
    pub(crate) scanner: Arc<Scanner>,
    /// Whether the server outlasts the run, so that a command which asks again can name its address.
    pub(crate) keeps_url: bool,
    pub(crate) folder: &'a Path,
    pub(crate) interrupt: &'a CancellationToken,
}

impl<'a> Session<'a> {
    /// This session with its rows going into another folder.
    pub fn recording_in(&self, folder: &'a Path) -> Self {
        Self { folder, ..self.clone() }
    }

    /// This session with each request on a connection that no other has used since.
    pub(crate) fn on_own_connections(&self) -> Self {
        Self { api: Api { closes_connections: true, ..self.api.clone() }, ..self.clone() }
    }

    /// How far the load moved the corpus in time, and with that its ids.
    pub fn offset(&self) -> Offset {
        self.offset
    }

    /// Adds a row to the history.
    pub(crate) fn observe(&self, phase: &str, seen: Seen) -> Result<()> {
        observation_log::append(self.folder, phase, seen)
    }

    /// Adds a write that the server has confirmed, with the `id` that its answer gave.
    pub(crate) fn observe_write(
        &self,
        phase: &str,
        user_index: UserIndex,
        id: Option<&String>,
        written: Written,
    ) -> Result<()> {
        let id = id.map(|id| self.harmless(id));
        self.observe(phase, Seen::Write(Write { user_index, id, written }))
    }

    /// Adds a row if the server let some untimed steps fail, and returns whether they went through. The row's text
    /// starts with `lead`. An error of the tool's own is passed on.
    pub(crate) fn observe_outcome(&self, phase: &str, lead: &str, outcome: Result<()>) -> Result<bool> {
        let Some(failure) = text_of_mismatch(outcome)? else { return Ok(true) };
        self.observe(phase, Seen::Failure { detail: self.secrets.mask().text(&format!("{lead}{failure}")) })?;
        Ok(false)
    }

    pub(crate) fn reader<'b>(&'b self, phase: &'b str) -> AnswerReader<'b> {
        let mask = self.secrets.mask();
        AnswerReader {
            phase,
            target: self.target,
            client: &*self.api.client,
            mask,
            scanner: Some(&self.scanner),
            has_documents: self.artifacts.has_documents(),
            timed: None,
        }
    }

    /// An id from the server, as a row may hold it.
    pub(crate) fn harmless(&self, id: &str) -> String {
        harmless(id.into(), &self.secrets.mask())
    }

    pub(crate) fn stepper(&self) -> Stepper<'_> {
        Stepper { api: &self.api, secrets: self.secrets }
    }

    /// The names that every template may use, and a user.
    pub(crate) fn scope_of(&self, user: UserIndex) -> Scope {
        self.entities.scope().with("user", self.entities.user(user))
    }

    /// How a user of the world identifies themselves.
    pub(crate) fn actor_of(&self, user: UserIndex) -> Actor {
        if self.entities.world.users[user.at()].role == Role::Anonymous { Actor::Anonymous } else { Actor::User }
    }

    /// The request for a search. `scope` has its user.
    pub(crate) fn prepare_search(&self, question: &Question, scope: Scope) -> Result<Rendered> {
        let (request, scope) = question.assemble(self.target, scope);
        self.api.prepare(request, self.actor_of(question.query.searcher_index), &scope)
    }

    /// The ids by which a hit may name a written message: the one that the server gave it, and the one that it echoes.
    pub(crate) fn ids_of(&self, message: &Members) -> Vec<String> {
        let ids = ["id", "client_msg_id"].into_iter().filter_map(|name| message.get(name));
        ids.map(|id| self.harmless(id)).collect()
    }
}
