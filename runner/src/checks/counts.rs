//! The checks of a load that SQL can make.

use anyhow::{Context, Result};

use crate::directory::Directory;
use crate::findings::Findings;
use crate::postgres::{Database, sql};
use crate::report::Progress;
use crate::target::{Checks, Sql};

const CHECK: &str = "load";

/// Checks the exact number of messages, and every thread's counters against its messages.
pub(crate) async fn counts(
    database: &Database,
    checks: &Checks,
    directory: &Directory,
    messages: u32,
    findings: &mut Findings,
) -> Result<()> {
    let (progress, client) = (Progress::start("checking the load", None), database.connect().await?);
    let count = async |key: &str, query: &Sql| {
        let count = sql::value::<i64>(&client, key, query, &directory.scope()).await?;
        count.with_context(|| format!("the target's `{key}` gives no count"))
    };
    let found = count("checks.message_count", &checks.message_count).await?;
    if found != i64::from(messages) {
        findings.inconsistent(CHECK, format!("the database holds {found} messages, and the corpus {messages}"));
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
