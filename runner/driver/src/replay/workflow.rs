//! A search whose first hit feeds the target's chain of requests.

use anyhow::Result;
use http::Method;
use searchbench_history::{Failure, Members, Written};

use super::operator::Operator;
use super::task::Task;
use crate::api::Api;
use crate::client::Answer;
use crate::question::{Questions, query_value};
use crate::steps;
use crate::target_file::{Scope, Step};

pub(super) async fn run(task: &mut Task<'_>) -> Result<()> {
    let Operator { session, reader, scratch, words, .. } = task.operator;
    let query = task.query.clone();
    task.row = task.search(Questions::Words.ask(query.clone())).await?.row;
    // The query has a certain match, so the row alone shows that a page without a hit is wrong.
    let Some(hit) = task.row.hits.first().filter(|_| task.row.error.is_none()) else { return Ok(()) };

    let writer = scratch.writer(&query);
    let scope = scratch.scope(&query).with("user", session.entities.user(writer));
    let scope = scope.with("hit", Members::from([("id".into(), hit.clone())]));
    let scope = scope.with("query", query_value(query.class, &query.query));
    let mut chain = Chain { task, scope, message: words.message(query.query_index, &query.query), written: None };
    for step in &session.target.file.operations.workflow {
        if !chain.step(step).await? {
            break;
        }
    }
    let Some(id) = chain.written else { return Ok(()) };
    session.observe_write(reader.phase, writer, Some(&id), Written::Workflow { created_by: query.query_index })
}

/// The requests that follow the search.
struct Chain<'a, 'b> {
    task: &'a mut Task<'b>,
    scope: Scope,
    /// The workflow's message, with what the steps have captured.
    message: Members,
    /// The id of a message that a step has written, and that no later step can have changed.
    written: Option<String>,
}

impl Chain<'_, '_> {
    /// Returns whether the chain goes on.
    async fn step(&mut self, step: &Step) -> Result<bool> {
        let Operator { session, reader, .. } = self.task.operator;
        let scope = self.scope.clone().with("message", self.message.clone());
        let base = step.server.as_ref().map_or(Ok(session.api.base.clone()), |server| server.render(&scope))?;
        let server = Api { base: base.trim_end_matches('/').into(), ..session.api.clone() };
        let is_own_server = server.base == session.api.base;
        let request = server.prepare(&step.request, step.actor, &scope)?;
        if is_own_server && request.method != Method::GET {
            self.written = None;
        }
        let sent = format!("{} {}", request.url, request.text());

        let trip = self.task.send(request).await?;
        let Some(answer) = reader.other(&mut self.task.row, trip, |status| steps::accepts(step, status)) else {
            return Ok(false);
        };
        let answer = Answer { line: step.request.to_string(), ..answer };
        if is_own_server && answer.status.is_success() {
            self.written = self.message_written_by(step, &sent, &answer).or(self.written.take());
        }
        match steps::take(step, &scope, &answer) {
            Ok(members) => self.message.extend(members),
            Err(error) => reader.fail(&mut self.task.row, Failure::BadBody, &format!("{}: {error}", step.origin())),
        }
        Ok(self.task.row.error.is_none())
    }

    /// The id of the workflow's message, if a step has sent that where `create_message` would.
    fn message_written_by(&self, step: &Step, sent: &str, answer: &Answer) -> Option<String> {
        let Operator { session, words, .. } = self.task.operator;
        let create = session.target.file.operations.create_message.as_ref()?;
        if step.request.to_string() != create.request.to_string()
            || !sent.contains(&words.word(self.task.row.query_index))
        {
            return None;
        }
        let client_msg_id = &words.message(self.task.row.query_index, "")["client_msg_id"];
        let id = create.members(&answer.json_or_null(), client_msg_id).remove("id")?;
        (id != *client_msg_id || sent.contains(client_msg_id)).then_some(id)
    }
}
