//! A search whose first hit feeds the target's chain of requests.

use anyhow::Result;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use searchbench_shared::artifacts::Query;

use super::operations::{Operator, Task};
use super::{Replayer, query_value};
use crate::api::{Api, Reply};
use crate::directory::Members;
use crate::history::Failure;
use crate::steps;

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
        for step in &target.file.operations.workflow {
            let scope = scope.clone().with("message", message.clone());
            let base = step.server.as_ref().map_or(Ok(api.base.clone()), |server| server.render(&scope))?;
            let other = Api { base: base.trim_end_matches('/').into(), transport: api.transport.clone(), ..**api };
            let Some(trip) = self.send(other.render(&step.request, step.actor, &scope)?).await? else { break };
            let is_success = |status: StatusCode| steps::accepts(step, status);
            let Some((status, body)) = scribe.note(&mut self.row, trip, is_success) else { break };
            let reply = Reply { line: step.request.to_string(), status, headers: HeaderMap::new(), body };
            match steps::take(step, &scope, &reply) {
                Ok(members) => message.extend(members),
                Err(error) => {
                    scribe.fail(&mut self.row, Failure::BadBody, &format!("{}: {error}", step.origin()));
                    break;
                }
            }
        }
        Ok(())
    }
}
