//! What a replay sends, and how it makes rows of the answers.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use searchbench_history::Exchange;
use searchbench_shared::artifacts::{Operation, Query};
use searchbench_shared::scenario::{PhaseKind, Plan, Scenario};
use tokio_util::sync::CancellationToken;

use super::pacer::Ahead;
use crate::answer_reader::{AnswerReader, Trip};
use crate::client::Client;
use crate::question::Questions;
use crate::session::Session;

/// Renders the rows of a schedule, one after the other.
pub(crate) type Requests<'a> = Box<dyn Iterator<Item = Result<Ahead>> + Send + 'a>;
/// Makes the row of a search that has ended.
pub(crate) type RowMaker<'a> = Box<dyn Fn(Query, Trip) -> Exchange + Send + 'a>;

/// All that the replay of one phase works with.
pub(crate) struct Script<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) plan: &'a Plan,
    pub(crate) client: Arc<dyn Client>,
    /// The folder that takes the history.
    pub(crate) folder: &'a Path,
    pub(crate) interrupt: &'a CancellationToken,
    pub(crate) requests: Requests<'a>,
    pub(crate) row_of: RowMaker<'a>,
}

impl Session<'_> {
    /// The script of a phase of the artifacts.
    pub(crate) fn script<'s>(&'s self, plan: &'s Plan) -> Result<Script<'s>> {
        let timed = (plan.kind != PhaseKind::Checks).then_some(plan);
        let reader = AnswerReader { timed, ..self.reader(&plan.name) };
        Ok(Script {
            scenario: self.scenario,
            plan,
            client: self.api.client.clone(),
            folder: self.folder,
            interrupt: self.interrupt,
            requests: self.requests(plan)?,
            row_of: Box::new(move |query, trip| reader.search(query, trip).row),
        })
    }

    /// Each row of the schedule that the target can send.
    fn requests(&self, plan: &Plan) -> Result<Requests<'_>> {
        let Self { target, scenario, artifacts, entities, .. } = self;
        let users = entities.world.users.iter().map(|user| entities.user(user.user_index).into());
        let users: Vec<minijinja::Value> = users.collect();
        let scope = entities.scope();
        let declared = target.declare(plan);
        let questions = Questions::of(&scenario.phases[&plan.name], scenario, artifacts)?;
        let is_sent = move |query: &Query| declared.sends(query.operation, query.class);
        let render = move |query: Query| {
            if query.operation != Operation::Search {
                return Ok((query, None));
            }
            let scope = scope.clone().with("user", users[query.searcher_index.at()].clone());
            let question = questions.ask(query);
            let request = self.prepare_search(&question, scope)?;
            Ok((question.query, Some(request)))
        };
        let sent = artifacts.schedule(&plan.name)?.filter(move |query| query.as_ref().map_or(true, &is_sent));
        Ok(Box::new(sent.map(move |query| render(query?))))
    }
}
