//! The record of who wrote for the tool, as spans of transaction ids. PostgreSQL stamps each row with
//! its writer's id, so the record costs nothing per row. A span that was never closed counts for nothing.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::task::JoinHandle;
use tokio_postgres::{Client, GenericClient, Transaction};

use crate::postgres::database::Database;

/// The id of the present transaction, which is above that of every transaction that has written so far.
pub(super) const NOW: &str = "pg_current_xact_id()::text::bigint";
/// The advisory lock that every closer shares until it has closed its span.
const CLOSING: i64 = i64::from_be_bytes(*b"sb-spans");
/// With the process id of a holder, the advisory lock that it has for as long as it lives.
const HOLDING: i32 = i32::from_be_bytes(*b"sbsp");
/// The time that is left to writes which are under way when a span is to end.
const GRACE: Duration = Duration::from_millis(150);

/// Records the transactions from `first` to `last`, or to the present one.
pub(super) async fn record(transaction: &Transaction<'_>, first: i64, last: Option<i64>) -> Result<()> {
    let sql = format!(
        "INSERT INTO searchbench_state.spans (first, last, closed_by, adds_rows)
         VALUES ($1, coalesce($2, {NOW}), pg_current_xact_id()::xid, true)"
    );
    transaction.execute(&sql, &[&first, &last]).await?;
    Ok(())
}

/// A transaction whose rows are the tool's, from the moment at which they are committed.
pub(crate) async fn own_transaction(client: &mut Client) -> Result<Transaction<'_>> {
    let transaction = client.transaction().await?;
    let id = transaction.query_one(&format!("SELECT {NOW}"), &[]).await?.get(0);
    record(&transaction, id, None).await?;
    Ok(transaction)
}

/// Opens the span of a whole command. In it the server may change the tool's rows, but adds none.
pub(super) async fn begin_command(client: &Client) -> Result<()> {
    open(client, false).await.map(drop)
}

/// Closes that span, once every other is closed.
pub(super) async fn end_command(database: &Database) -> Result<()> {
    let client = database.connect().await?;
    wait_until_closed(&client).await?;
    Ok(client.batch_execute(&close("NOT adds_rows AND command = current_setting('application_name')")).await?)
}

/// Waits for the spans that were left to their closers.
pub(super) async fn wait_until_closed(client: &impl GenericClient) -> Result<()> {
    client.execute("SELECT pg_advisory_xact_lock($1)", &[&CLOSING]).await?;
    Ok(())
}

/// Returns the first id of a new span.
async fn open(client: &Client, adds_rows: bool) -> Result<i64> {
    let sql = format!("INSERT INTO searchbench_state.spans (first, adds_rows) VALUES ({NOW}, $1) RETURNING first");
    Ok(client.query_one(&sql, &[&adds_rows]).await?.get(0))
}

fn close(which: &str) -> String {
    format!("UPDATE searchbench_state.spans SET last = {NOW}, closed_by = pg_current_xact_id()::xid WHERE {which}")
}

/// A time in which the server adds rows at the tool's request.
///
/// The span ends on time even after `kill -9`, for then PostgreSQL itself closes it: its closer, a
/// statement that outlives its client, waits for the end of the connection `holder`.
pub(crate) struct Writing {
    holder: Client,
    close: String,
    closer: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Writing {
    pub(crate) async fn begin(database: &Database) -> Result<Self> {
        let holder = database.connect().await?;
        // The holder's connection must also end if this host goes away without a word.
        holder.batch_execute("SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1").await?;
        let hold = "SELECT pg_backend_pid(), pg_advisory_lock($1, pg_backend_pid())";
        let pid: i32 = holder.query_one(hold, &[&HOLDING]).await?.get(0);
        let closer = database.connect().await?;
        let outlive = format!(
            "SET client_connection_check_interval = 0; SET lock_timeout = '500ms';
             SELECT pg_advisory_lock_shared({CLOSING})"
        );
        closer.batch_execute(&outlive).await?;
        let unclosed = format!("first = {} AND last IS NULL", open(&holder, true).await?);
        let close = close(&unclosed);
        // The wait is cut into short transactions, as a long one would keep vacuums from their work.
        let statement = format!(
            "DO $$ BEGIN
                 LOOP
                     BEGIN PERFORM pg_advisory_lock({HOLDING}, {pid}); EXIT; EXCEPTION WHEN lock_not_available THEN END;
                     COMMIT;
                 END LOOP;
                 COMMIT;
                 PERFORM pg_sleep({grace}) FROM searchbench_state.spans WHERE {unclosed};
                 {close};
             END $$",
            grace = GRACE.as_secs_f64()
        );
        Ok(Self { holder, close, closer: tokio::spawn(async move { closer.batch_execute(&statement).await }) })
    }

    pub(crate) async fn end(self) -> Result<()> {
        tokio::time::sleep(GRACE).await;
        self.holder.batch_execute(&self.close).await.context("cannot record which rows are searchbench's own")?;
        drop(self.holder);
        // The span is closed, so what became of its closer no longer matters.
        self.closer.await?.ok();
        Ok(())
    }
}
