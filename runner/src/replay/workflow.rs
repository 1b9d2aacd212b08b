//! A search whose first hit feeds the target's chain of requests.

use anyhow::Result;
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use searchbench_shared::artifacts::Query;

use super::operations::{Operator, Task};
use super::{Replayer, query_value};
use crate::api::{Api, Reply};
use crate::directory::Members;
use crate::history::Failure;
use crate::steps;
use crate::target::Step;

impl Task<'_> {
    pub(super) async fn workflow(&mut self, query: &Query) -> Result<()> {
        let Operator { replayer: Replayer { api, target, directory, .. }, scribe, scratch, marks, .. } = self.operator;
        let Some(trip) = self.search(query).await? else { return Ok(()) };
        scribe.read_page(&mut self.row, trip);
        // The query has a certain match, so a page without a hit is a finding by itself.
        let Some(hit) = self.row.hits.first().filter(|_| self.row.error.is_none()) else { return Ok(()) };

        let scope = scratch.scope(query).with("user", directory.user(scratch.writer(query)));
        let scope = scope.with("hit", Members::from([("id".into(), hit.clone())]));
        let scope = scope.with("query", query_value(query.class, &query.query));
        let mut message = marks.message(query.query_index, &query.query);
        // The id of a message that a step has written, and that no later step can have changed.
        let mut written = None;
        for step in &target.file.operations.workflow {
            let scope = scope.clone().with("message", message.clone());
            let base = step.server.as_ref().map_or(Ok(api.base.clone()), |server| server.render(&scope))?;
            let other = Api { base: base.trim_end_matches('/').into(), transport: api.transport.clone(), ..**api };
            let request = other.render(&step.request, step.actor, &scope)?;
            let is_own_server = other.base == api.base;
            let sent = url_and_body(&request);
            written = written.filter(|_| request.method() == Method::GET || !is_own_server);
            let Some(trip) = self.send(request).await? else { break };
            let is_success = |status: StatusCode| steps::accepts(step, status);
            let Some((status, body)) = scribe.note(&mut self.row, trip, is_success) else { break };
            let reply = Reply { line: step.request.to_string(), status, headers: HeaderMap::new(), body };
            if is_own_server && status.is_success() {
                written = self.message_written_by(step, &sent, &reply).or(written);
            }
            match steps::take(step, &scope, &reply) {
                Ok(members) => message.extend(members),
                Err(error) => {
                    scribe.fail(&mut self.row, Failure::BadBody, &format!("{}: {error}", step.origin()));
                    break;
                }
            }
        }
        self.operator.workflow_messages.borrow_mut().extend(written.map(|id| (query.query_index, scribe.harmless(id))));
        Ok(())
    }

    /// The id of the workflow's message, if a step has sent that where `create_message` would.
    fn message_written_by(&self, step: &Step, sent: &str, reply: &Reply) -> Option<String> {
        let Operator { replayer, marks, .. } = self.operator;
        let create = replayer.target.file.operations.create_message.as_ref()?;
        if step.request.to_string() != create.request.to_string() || !sent.contains(&marks.word(self.row.query_index)) {
            return None;
        }
        let client_msg_id = &marks.message(self.row.query_index, "")["client_msg_id"];
        let id = create.members(&reply.json_or_null(), client_msg_id).remove("id")?;
        (id != *client_msg_id || sent.contains(client_msg_id)).then_some(id)
    }
}

fn url_and_body(request: &reqwest::Request) -> String {
    let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
    format!("{} {}", request.url(), String::from_utf8_lossy(body))
}
