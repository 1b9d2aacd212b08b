//! Follows the cursors of some directed queries. Each page depends on the one before, so these
//! requests are not scheduled.

use std::time::Instant;

use anyhow::Result;
use searchbench_shared::artifacts::{Purpose, Query};
use searchbench_shared::scenario::Plan;

use super::send::Trip;
use super::{Replayer, query_value};
use crate::api::{Answer, counts_in};
use crate::checks::{Visitor, mismatch, require};
use crate::findings::Findings;
use crate::history::{Exchange, Writer};
use crate::target::{Request, Scope};

const PAGES: u32 = 3;

impl Replayer<'_> {
    /// Asks for the first pages of each query that is meant for it, and adds them to the history.
    pub(crate) async fn pages(&self, plan: &Plan, visitor: &mut Visitor<'_>, findings: &mut Findings) -> Result<()> {
        if self.target.file.operations.next_page.is_none() {
            return Ok(());
        }
        let mut open =
            self.artifacts.schedule(&plan.name)?.map(|query| Ok((query?, None))).collect::<Result<Vec<_>>>()?;
        open.retain(|(query, _)| {
            query.purpose == Some(Purpose::Pages) && self.target.search_for(query.class).is_some()
        });
        let (mut writer, start) = (Writer::new(self.run_folder, &format!("{}.pages", plan.name))?, Instant::now());
        let outcome = async {
            // Page by page, so that no searcher waits for another's turn.
            for page in 1..=PAGES {
                for (query, cursor) in std::mem::take(&mut open) {
                    let due_us = plan.duration() + start.elapsed();
                    let (row, next) = self.ask(plan, visitor, Query { due_us, ..query.clone() }, cursor).await?;
                    open.extend(next.map(|next| (query, Some(next))));
                    let refusal = row.detail.clone().filter(|_| row.is_error());
                    writer.push(Some(Exchange { page: Some(page), ..row }))?;
                    // No share of errors covers a request that is not scheduled.
                    require!(refusal.is_none(), "{}", refusal.unwrap_or_default());
                }
            }
            Ok(())
        };
        let failure = mismatch(outcome.await);
        writer.close_part()?;
        failure?
            .into_iter()
            .for_each(|detail| findings.inconsistent(&plan.name, format!("following a cursor: {detail}")));
        Ok(())
    }

    /// One untimed search for words, or for the page after `cursor`.
    pub(crate) async fn ask(
        &self,
        plan: &Plan,
        visitor: &mut Visitor<'_>,
        query: Query,
        cursor: Option<String>,
    ) -> Result<(Exchange, Option<String>)> {
        let operations = &self.target.file.operations;
        let scope = self.directory.scope().with("query", query_value(query.class, &query.query));
        let (request, scope) = match operations.next_page.as_ref().zip(cursor) {
            Some((next_page, cursor)) => (next_page, scope.with("cursor", cursor)),
            None => (&operations.search.request, scope),
        };
        self.send_untimed(plan, visitor, query, request, scope).await
    }

    /// Sends a search at its searcher's pace. Returns its row and its cursor. The row has the hits of
    /// an answer with an error status too.
    pub(super) async fn send_untimed(
        &self,
        plan: &Plan,
        visitor: &mut Visitor<'_>,
        query: Query,
        request: &Request,
        scope: Scope,
    ) -> Result<(Exchange, Option<String>)> {
        let start = Instant::now();
        visitor.wait_for(query.searcher_index).await;
        let sent = query.due_us + start.elapsed();
        let reader = self.target.search_for(query.class).expect("the target has this search");
        let reply = visitor.search_patiently(query.searcher_index, reader, request, scope).await?;
        let finished = query.due_us + start.elapsed();
        let answer = Answer { status: reply.status, counts: counts_in(&reply.headers), body: reply.body.into() };
        // The wait for the searcher's turn is none of the server's time.
        let query = Query { due_us: sent, ..query };
        Ok(self.scribe(plan).search(query, Trip { woke: sent, sent: Some(sent), finished, outcome: Some(Ok(answer)) }))
    }
}
