//! Keeps the tool away from data that is not its own.
//!
//! Rows count as the tool's only if the database's mark names their very table, and every row of
//! every marked table meets the condition that the target gave for it. Nothing else is ever removed.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use searchbench_shared::document::Problem;
use searchbench_shared::refuse;
use tokio_postgres::{Client, GenericClient};

use super::catalog::{self, Table};
use super::{Database, set_aside};
use crate::report::note;
use crate::target::{self, Target};

/// Tables with the condition that the tool's own rows meet.
type Content = IndexMap<String, String>;

/// The schema must not be named like a role: `search_path` would put the server's tables into it.
const MARK: &str = "
    CREATE SCHEMA IF NOT EXISTS searchbench_state;
    CREATE TABLE searchbench_state.content (
        load_id text NOT NULL, relation regclass NOT NULL, own_rows text NOT NULL, search_path text NOT NULL);
    CREATE TABLE searchbench_state.set_aside (position serial PRIMARY KEY, kind text NOT NULL, restore text NOT NULL)";

/// Empties the database of an earlier load. Refuses one that holds anything else.
pub(crate) async fn require_empty(database: &Database, content: &Content) -> Result<()> {
    let mut client = database.connect().await?;
    let mut foreign = release(&mut client).await?;
    if foreign.is_none() {
        foreign = first_with_rows(&client, content).await?;
    }
    match foreign {
        Some(table) => refuse!("the table `{table}` holds rows that searchbench did not make; use an empty database"),
        None => Ok(()),
    }
}

/// Marks the content tables for a new load, whose id it returns. The server has started, so a table
/// that is missing is refused, as is a condition that PostgreSQL rejects: either would leave a table
/// unguarded.
pub(crate) async fn mark(database: &Database, target: &Target, declared: &target::Database) -> Result<String> {
    let (mut client, load_id) = (database.connect().await?, uuid::Uuid::now_v7().to_string());
    let transaction = client.transaction().await?;
    let created = transaction.batch_execute(MARK).await;
    created.context("cannot create the schema `searchbench_state`, which marks the database")?;
    for (at, statement) in declared.prepare.iter().enumerate() {
        let place = || target.document.locate(&format!("database.prepare[{at}]"));
        transaction.batch_execute(statement).await.with_context(|| format!("{} failed", place()))?;
    }
    for (name, own_rows) in &declared.content {
        let blame = |message| target.document.blame(Problem::new(format!("database.content.{name}"), message));
        let table = match Table::find(&transaction, name).await? {
            None if target.file.load.may_lack(name) => continue,
            table => table.ok_or_else(|| blame(catalog::no_table(name)))?,
        };
        if let Err(error) = transaction.prepare(&foreign_rows_query(&table, own_rows)).await {
            let rejection = error.as_db_error().map(|rejection| blame(rejection.message().into()));
            return Err(rejection.map_or_else(|| error.into(), Into::into));
        }
        let insert = "INSERT INTO searchbench_state.content
                      SELECT $1, $2::oid, $3, string_agg(quote_ident(name), ', ') FROM unnest(current_schemas(false)) AS name";
        transaction.execute(insert, &[&load_id, &table.oid, own_rows]).await?;
    }
    transaction.commit().await?;
    Ok(load_id)
}

/// Refuses a database that no longer holds the load `load_id`.
pub(crate) async fn confirm(database: &Database, load_id: &str) -> Result<()> {
    let mut client = database.connect().await?;
    if is_marked(&client).await? {
        if client.execute("SELECT FROM searchbench_state.content WHERE load_id = $1", &[&load_id]).await? > 0 {
            return Ok(());
        }
        set_aside::restore_all(&mut client).await?;
    }
    refuse!("the database no longer holds what `load` put there; run `searchbench load` again")
}

/// Undoes what the tool did to a marked database: its rows go, what it set aside comes back, and
/// the mark goes. If a table holds foreign rows, all rows stay and that table is returned.
pub(crate) async fn release(client: &mut Client) -> Result<Option<String>> {
    if !is_marked(client).await? {
        return Ok(None);
    }
    // Indexes and keys come back whether or not the rows could go, but sooner if they did.
    let removed = remove_own_rows(client).await;
    set_aside::restore_all(client).await?;
    let foreign = removed.context("searchbench's own rows stay in the database, as they cannot be removed")?;
    if foreign.is_none() {
        client.batch_execute("DROP TABLE searchbench_state.content, searchbench_state.set_aside").await?;
        // This fails, and rightly so, if somebody else keeps something in the schema.
        let _ = client.batch_execute("DROP SCHEMA searchbench_state").await;
    }
    Ok(foreign)
}

/// Empties the marked tables, unless one holds foreign rows. Then it returns that one.
async fn remove_own_rows(client: &mut Client) -> Result<Option<String>> {
    let transaction = client.transaction().await?;
    // The conditions may name other tables, and must find those that the load did.
    transaction
        .batch_execute("SELECT set_config('search_path', search_path, true) FROM searchbench_state.content")
        .await?;
    let marked =
        "SELECT relation::text, own_rows FROM searchbench_state.content WHERE relation IN (SELECT oid FROM pg_class)";
    let content: Content = transaction.query(marked, &[]).await?.iter().map(|row| (row.get(0), row.get(1))).collect();
    // The first look takes no lock, so that a database in use is not held up just to be refused.
    let mut foreign = first_with_foreign_rows(&transaction, &content).await?;
    if foreign.is_none() && first_with_rows(&transaction, &content).await?.is_some() {
        let tables = Vec::from_iter(content.keys().map(String::as_str)).join(", ");
        note(&format!("removing searchbench's own rows from {tables}"));
        transaction.batch_execute(&format!("LOCK {tables}")).await?;
        foreign = first_with_foreign_rows(&transaction, &content).await?;
        if foreign.is_none() {
            transaction.batch_execute(&format!("TRUNCATE {tables}")).await?;
        }
    }
    transaction.commit().await?;
    Ok(foreign)
}

/// The first of the content tables that holds any row.
pub(crate) async fn first_with_rows(client: &impl GenericClient, content: &Content) -> Result<Option<String>> {
    first_with_foreign_rows(client, &content.keys().map(|name| (name.clone(), "false".into())).collect()).await
}

async fn first_with_foreign_rows(client: &impl GenericClient, content: &Content) -> Result<Option<String>> {
    for (name, own_rows) in content {
        let Some(table) = Table::find(client, name).await? else { continue };
        let row = client.query_one(&foreign_rows_query(&table, own_rows), &[]).await;
        if row.with_context(|| format!("cannot tell whose rows the table `{name}` holds"))?.get(0) {
            return Ok(Some(name.clone()));
        }
    }
    Ok(None)
}

fn foreign_rows_query(table: &Table, own_rows: &str) -> String {
    format!("SELECT EXISTS (SELECT FROM {} WHERE ({own_rows}\n) IS NOT TRUE)", table.sql)
}

async fn is_marked(client: &Client) -> Result<bool> {
    Ok(Table::find(client, "searchbench_state.content").await?.is_some())
}
