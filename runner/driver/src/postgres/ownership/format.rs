//! The tables that mark a database, and the step from their first format to the present one.

use anyhow::{Context, Result};
use searchbench_shared::refuse;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, GenericClient, Transaction};

use super::rows::{self, Marked};
use super::spans;
use crate::postgres::catalog::{self, Table};
use crate::unique_words::WORD_PATTERN;

const FORMAT: i32 = 2;
/// The table whose presence is the mark.
pub(super) const MARK: &str = "searchbench_state.content";

/// The schema must not be named like a role: `search_path` would put the server's tables into it.
const FIRST_FORMAT: &str = "
    CREATE SCHEMA IF NOT EXISTS searchbench_state;
    CREATE TABLE searchbench_state.content (
        load_id text NOT NULL, relation regclass NOT NULL, own_rows text NOT NULL, search_path text NOT NULL);
    CREATE TABLE searchbench_state.set_aside (position serial PRIMARY KEY, kind text NOT NULL, restore text NOT NULL)";
/// A version that knows the first format alone leaves the last two tables behind when it cleans. Without
/// a replica identity, a publication of all tables would forbid closing a span.
const SECOND_FORMAT: &str = "
    ALTER TABLE searchbench_state.content
        ADD format integer NOT NULL DEFAULT 2, ADD is_declared boolean NOT NULL DEFAULT true;
    DROP TABLE IF EXISTS searchbench_state.spans, searchbench_state.keys;
    CREATE TABLE searchbench_state.spans (
        first bigint NOT NULL, last bigint, closed_by xid, adds_rows boolean NOT NULL,
        command text NOT NULL DEFAULT current_setting('application_name'));
    ALTER TABLE searchbench_state.spans REPLICA IDENTITY FULL;
    CREATE TABLE searchbench_state.keys (relation regclass NOT NULL, is_own boolean NOT NULL, digests bigint[] NOT NULL);
    ALTER TABLE searchbench_state.keys ALTER digests SET STORAGE EXTERNAL, ALTER digests SET STATISTICS 0";

pub(super) async fn create(transaction: &Transaction<'_>) -> Result<()> {
    let failure = "cannot create the schema `searchbench_state`, which marks the database";
    match transaction.batch_execute(&format!("{FIRST_FORMAT}; {SECOND_FORMAT}")).await {
        Err(error) if error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
            refuse!("this role {failure}; grant it CREATE on the database, or connect as the database's owner")
        }
        created => created.context(failure),
    }
}

pub(super) async fn remove(client: &Client) -> Result<()> {
    let tables = ["content", "set_aside", "spans", "keys"].map(|name| format!("searchbench_state.{name}"));
    client.batch_execute(&format!("DROP TABLE {}", tables.join(", "))).await?;
    // This fails, and rightly so, if somebody else keeps something in the schema.
    let _ = client.batch_execute("DROP SCHEMA searchbench_state").await;
    Ok(())
}

/// The format of the database's mark, if it has one.
pub(super) async fn of(client: &impl GenericClient) -> Result<Option<i32>> {
    let Some(mark) = Table::find(client, MARK).await? else { return Ok(None) };
    if mark.columns(client).await?.iter().all(|column| column.name != "format") {
        return Ok(Some(1));
    }
    let sql = "SELECT coalesce(max(format), $1) FROM searchbench_state.content";
    let format = client.query_one(sql, &[&FORMAT]).await?.get(0);
    if format > FORMAT {
        refuse!("a newer searchbench marked this database, in format {format}; use that version");
    }
    Ok(Some(format))
}

/// Gives a mark of the first format the record that it lacks: one span, from the mark to the last
/// transaction that shows itself to be the tool's.
pub(super) async fn upgrade(client: &mut Client) -> Result<()> {
    if of(client).await? != Some(1) {
        return Ok(());
    }
    let transaction = client.transaction().await?;
    transaction.batch_execute(SECOND_FORMAT).await?;
    let tables = Marked::all(&transaction).await?;
    let marked_at = format!("SELECT {} - max(age(xmin)) FROM searchbench_state.content", spans::NOW);
    if let Some(first) = transaction.query_one(&marked_at, &[]).await?.get(0) {
        let loaded_at = end_of_load(&transaction, &tables, first).await?;
        let writer = rows::writer(first);
        let has_mark = format!("WHERE {writer} > {loaded_at} AND (row.*)::text ~ '{WORD_PATTERN}'");
        let last = newest_writer(&transaction, &tables, first, &has_mark).await?.unwrap_or(loaded_at);
        spans::record(&transaction, first, Some(last)).await?;
        rows::record_keys(&transaction).await?;
    }
    Ok(transaction.commit().await?)
}

/// A load that set keys and indexes aside ended by making them anew. Any other ended with its last
/// transaction of several rows.
async fn end_of_load(transaction: &Transaction<'_>, tables: &[Marked], marked_at: i64) -> Result<i64> {
    let oids = Vec::from_iter(tables.iter().map(|marked| marked.table.oid));
    let family = catalog::with_descendants(transaction, &oids).await?;
    // The first of them counts, since any later one may be the user's own work.
    let restored = format!(
        "SELECT min(writer) FROM (
             SELECT {writer} FROM pg_constraint WHERE conrelid = ANY($1) AND contype = 'f'
             UNION ALL SELECT {writer} FROM pg_index WHERE indrelid = ANY($1)
         ) AS made (writer) WHERE writer > {marked_at} AND writer < {now}",
        writer = rows::writer(marked_at),
        now = spans::NOW
    );
    if let Some(restored_at) = transaction.query_one(&restored, &[&family]).await?.get(0) {
        return Ok(restored_at);
    }
    Ok(newest_writer(transaction, tables, marked_at, "GROUP BY 1 HAVING count(*) > 1").await?.unwrap_or(marked_at))
}

/// The last transaction since the mark among those that `clauses` select from any of the tables.
async fn newest_writer(
    transaction: &Transaction<'_>,
    tables: &[Marked],
    marked_at: i64,
    clauses: &str,
) -> Result<Option<i64>> {
    let mut newest = None;
    for Marked { table, .. } in tables {
        let writers = format!("SELECT {} FROM {} AS row {clauses}", rows::writer(marked_at), table.sql);
        let sql = format!("SELECT max(writer) FROM ({writers}) AS found (writer) WHERE writer < {}", spans::NOW);
        newest = newest.max(transaction.query_one(&sql, &[]).await?.get(0));
    }
    Ok(newest)
}
