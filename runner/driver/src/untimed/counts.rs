//! Counts what a load has left.

use std::path::Path;
use std::slice;

use anyhow::{Context, Result};
use searchbench_history::{Counted, Seen, observation_log};

use crate::entities::Entities;
use crate::postgres::{Database, sql};
use crate::progress::Progress;
use crate::seed;
use crate::steps::Stepper;
use crate::target_file::{Sql, TargetFile};

/// The check that the rows about a load belong to.
pub(crate) const LOAD: &str = "load";

/// Records the number of messages, in the database and as the server counts them, and the number of threads whose
/// counters disagree with their messages.
pub(crate) async fn count(
    database: Option<&Database>,
    stepper: Option<Stepper<'_>>,
    target: &TargetFile,
    entities: &Entities,
    run: &Path,
) -> Result<()> {
    let progress = Progress::start("checking the load", None);
    let record = |of, count| observation_log::append(run, LOAD, Seen::Count { of, count });
    let by_sql = async |key: &str, query: &Sql| {
        let client = database.context("there is no database")?.connect().await?;
        let count = sql::value::<i64>(&client, key, query, &entities.scope()).await?;
        count.with_context(|| format!("the target's `{key}` gives no count"))
    };
    if let Some(query) = &target.checks.message_count {
        let of = if target.load.copy.is_some() { Counted::CopiedMessages } else { Counted::UploadedMessages };
        record(of, by_sql("checks.message_count", query).await?)?;
    }
    if let Some((step, stepper)) = target.checks.served_count.as_ref().zip(stepper) {
        let given = stepper.run(slice::from_ref(step), seed::setup(entities, "the count")).await?;
        let count = given.get("count").and_then(|count| count.parse().ok());
        record(
            Counted::ServedMessages,
            count.with_context(|| format!("{} gives no whole number as `count`", step.origin()))?,
        )?;
    }
    if let Some(query) = &target.checks.wrong_threads {
        record(Counted::WrongThreads, by_sql("checks.wrong_threads", query).await?)?;
    }
    progress.finish();
    Ok(())
}
