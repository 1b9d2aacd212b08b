//! The checks of a load that count.

use std::slice;

use anyhow::{Context, Result};
use searchbench_shared::artifacts::{Artifacts, THREADS, Thread};

use crate::directory::Directory;
use crate::findings::Findings;
use crate::postgres::{Database, sql};
use crate::report::Progress;
use crate::seed;
use crate::steps::Stepper;
use crate::target::{Sql, TargetFile};

const CHECK: &str = "load";

/// Checks the exact number of messages, in the database and as the server counts them, and every
/// thread's counters against its messages.
pub(crate) async fn counts(
    database: Option<&Database>,
    stepper: Option<Stepper<'_>>,
    target: &TargetFile,
    directory: &Directory,
    artifacts: &Artifacts,
    findings: &mut Findings,
) -> Result<()> {
    let (progress, checks) = (Progress::start("checking the load", None), &target.checks);
    let threads: Vec<Thread> = artifacts.corpus.read(THREADS)?;
    let sum = |count: fn(&Thread) -> u32| threads.iter().map(|thread| i64::from(count(thread))).sum::<i64>();
    let (all, live) = (sum(|thread| thread.last_message_seq), sum(|thread| thread.message_count));
    let count = async |key: &str, query: &Sql| {
        let client = database.context("there is no database")?.connect().await?;
        let count = sql::value::<i64>(&client, key, query, &directory.scope()).await?;
        count.with_context(|| format!("the target's `{key}` gives no count"))
    };
    if let Some(query) = &checks.message_count {
        let (found, loaded) =
            (count("checks.message_count", query).await?, if target.load.copy.is_some() { all } else { live });
        if found != loaded {
            findings.inconsistent(CHECK, format!("the database holds {found} messages, and the corpus {loaded}"));
        }
    }
    if let Some((step, stepper)) = checks.served_count.as_ref().zip(stepper) {
        let given = stepper.run(slice::from_ref(step), seed::setup(directory, "the count")).await?;
        let found = given.get("count").and_then(|count| count.parse::<i64>().ok());
        let found = found.with_context(|| format!("{} gives no whole number as `count`", step.origin()))?;
        if found != live {
            findings.inconsistent(CHECK, format!("the server counts {found} live messages, and the corpus {live}"));
        }
    }
    if let Some(query) = &checks.wrong_threads {
        let wrong = count("checks.wrong_threads", query).await?;
        if wrong != 0 {
            findings.inconsistent(CHECK, format!("the counters of {wrong} threads disagree with their messages"));
        }
    }
    progress.finish();
    Ok(())
}
