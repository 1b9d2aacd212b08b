//! When PostgreSQL's counts are whole. A connection hands in its counts at most once a second, and those that are
//! left after 10 idle seconds. No other connection can hasten that.

use std::time::Duration;

use anyhow::Result;
use searchbench_shared::scenario::{Plan, Scenario};

use crate::postgres::Database;
use crate::progress::Progress;

/// From this length on, the wait adds little to a phase.
const LONG_PHASE: Duration = Duration::from_secs(60);
/// The seconds until every other connection has handed in what it has counted so far: 10, after a second in which
/// it may have gone on working. Before version 15 an idle connection keeps its counts, so there is no such time.
const SECONDS_LEFT: &str = "
    SELECT CASE WHEN current_setting('server_version_num')::int >= 150000 THEN
        greatest(0, max(11.5 - CASE WHEN state = 'idle' THEN extract(epoch FROM now() - state_change) ELSE 0 END))::float8
    END
    FROM pg_stat_activity
    WHERE datname = current_database() AND usename IS NOT NULL
        AND application_name IS DISTINCT FROM current_setting('application_name')";

/// Whether a phase waits for whole counts: a long one does, and one whose counts a budget judges.
pub(super) fn is_worth_it(plan: &Plan, scenario: &Scenario) -> bool {
    let own_metrics = format!("{}.postgres.", plan.name);
    plan.duration() >= LONG_PHASE || scenario.budgets.values().any(|budget| budget.metric.starts_with(&own_metrics))
}

/// Waits until the statistics hold all work so far. Returns false if they never will.
pub(super) async fn wait(database: &Database) -> Result<bool> {
    let seconds: Option<f64> = database.connect().await?.query_one(SECONDS_LEFT, &[]).await?.get(0);
    let Some(seconds) = seconds else { return Ok(false) };
    if seconds > 0.0 {
        let progress = Progress::start("waiting for PostgreSQL's counts", None);
        tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
        progress.finish();
    }
    Ok(true)
}
