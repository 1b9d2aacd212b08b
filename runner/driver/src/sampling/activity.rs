//! Reads PostgreSQL's statistics on both sides of a phase.

use std::time::Instant;

use anyhow::Result;
use searchbench_shared::scenario::Plan;
use searchbench_shared::text::clipped;

use super::counters::Counters;
use super::settling;
use crate::progress::note;
use crate::session::Session;

const TOP_STATEMENTS: usize = 5;
const STATEMENT_LETTERS: usize = 400;

/// Does `work`, and saves what PostgreSQL did meanwhile.
pub(crate) async fn record<T>(session: &Session<'_>, plan: &Plan, work: impl Future<Output = Result<T>>) -> Result<T> {
    let Some(before) = counters(session, plan).await else { return work.await };
    let start = Instant::now();
    let outcome = work.await?;
    let elapsed = start.elapsed();
    let Some(after) = counters(session, plan).await else { return Ok(outcome) };
    let mut activity = after.since(&before, &plan.name, elapsed);
    if let Some(statements) = &mut activity.statements {
        statements.truncate(TOP_STATEMENTS);
        let mask = session.secrets.mask();
        for statement in statements {
            statement.sql = clipped(&mask.text(&statement.sql), STATEMENT_LETTERS);
        }
    }
    activity.append_to(session.folder)?;
    Ok(outcome)
}

/// The statistics only explain a result, so a run goes on without them.
async fn counters(session: &Session<'_>, plan: &Plan) -> Option<Counters> {
    let messages = session.target.file.search_index.as_ref().map(|index| index.table.as_str());
    let explain = |error: &anyhow::Error| {
        note(&format!("cannot read PostgreSQL's statistics: {}", session.secrets.describe(error)));
    };
    let database = session.database?;
    let reading = async {
        let is_settled = settling::is_worth_it(plan, session.scenario) && settling::wait(database).await?;
        Counters::read(database, messages, is_settled).await
    };
    reading.await.inspect_err(explain).ok()
}
