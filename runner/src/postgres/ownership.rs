//! Keeps the tool away from data that is not its own.
//!
//! Rows count as the tool's only if the database carries its mark and every row of every content
//! table meets the condition that the target gave for it. Nothing else is ever removed.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use searchbench_shared::document::Problem;
use searchbench_shared::refuse;
use tokio_postgres::{Client, GenericClient};

use super::catalog::{self, Table};
use super::{Database, set_aside};
use crate::report::note;
use crate::target::Target;

/// Tables with the condition that the tool's own rows meet.
type Content = IndexMap<String, String>;

/// The schema must not be named like a role: `search_path` would put the server's tables into it.
const MARK: &str = "
    CREATE SCHEMA IF NOT EXISTS searchbench_state;
    CREATE TABLE IF NOT EXISTS searchbench_state.content (load_id text NOT NULL, name text NOT NULL, own_rows text NOT NULL);
    CREATE TABLE IF NOT EXISTS searchbench_state.set_aside (position serial PRIMARY KEY, kind text NOT NULL, restore text NOT NULL);
    DELETE FROM searchbench_state.content";

/// Empties the database of an earlier load and marks it for a new one, whose id it returns. Refuses
/// a database that holds anything else.
pub(crate) async fn claim(database: &Database, content: &Content) -> Result<String> {
    let mut client = database.connect().await?;
    let mut foreign = release(&mut client).await?;
    if foreign.is_none() {
        foreign = first_with_rows(&client, content).await?;
    }
    if let Some(table) = foreign {
        refuse!("the table `{table}` holds rows that searchbench did not make; use an empty database");
    }
    let load_id = uuid::Uuid::now_v7().to_string();
    let transaction = client.transaction().await?;
    transaction
        .batch_execute(MARK)
        .await
        .context("cannot create the schema `searchbench_state`, which marks the database")?;
    for (name, own_rows) in content {
        transaction
            .execute("INSERT INTO searchbench_state.content VALUES ($1, $2, $3)", &[&load_id, name, own_rows])
            .await?;
    }
    transaction.commit().await?;
    Ok(load_id)
}

/// Refuses a content table that does not exist once the server has started, or a condition that
/// PostgreSQL rejects. Either would leave a table unguarded.
pub(crate) async fn check_conditions(database: &Database, target: &Target) -> Result<()> {
    let client = database.connect().await?;
    for (name, own_rows) in &target.file.database.content {
        let blame = |message| target.document.blame(Problem::new(format!("database.content.{name}"), message));
        let table = Table::find(&client, name).await?.ok_or_else(|| blame(catalog::no_table(name)))?;
        if let Err(error) = client.prepare(&foreign_rows_query(&table, own_rows)).await {
            let rejection = error.as_db_error().map(|rejection| blame(rejection.message().into()));
            return Err(rejection.map_or_else(|| error.into(), Into::into));
        }
    }
    Ok(())
}

/// Refuses a database that no longer holds the load `load_id`.
pub(crate) async fn confirm(database: &Database, load_id: &str) -> Result<()> {
    let mut client = database.connect().await?;
    let (marked_id, content) = mark(&client).await?.unwrap_or_default();
    if marked_id != load_id {
        if !content.is_empty() {
            set_aside::restore_all(&mut client).await?;
        }
        refuse!("the database no longer holds what `load` put there; run `searchbench load` again");
    }
    Ok(())
}

/// Undoes what the tool did to a marked database: its rows go, what it set aside comes back, and
/// the mark goes. If a table holds foreign rows, all rows stay and that table is returned.
pub(crate) async fn release(client: &mut Client) -> Result<Option<String>> {
    let Some((_, content)) = mark(client).await? else { return Ok(None) };
    let transaction = client.transaction().await?;
    let mut tables = Vec::new();
    for name in content.keys() {
        tables.extend(Table::find(&transaction, name).await?.map(|table| table.sql));
    }
    let list = tables.join(", ");
    // The first look takes no lock, so that a database in use is not held up just to be refused.
    let mut foreign = first_with_foreign_rows(&transaction, &content).await?;
    if foreign.is_none() && first_with_rows(&transaction, &content).await?.is_some() {
        transaction.batch_execute(&format!("LOCK {list}")).await?;
        foreign = first_with_foreign_rows(&transaction, &content).await?;
        if foreign.is_none() {
            note(&format!("removing searchbench's own rows from {list}"));
            let emptied = transaction.batch_execute(&format!("TRUNCATE {list}")).await;
            emptied.context("cannot remove the rows of an earlier load; use an empty database")?;
        }
    }
    transaction.commit().await?;
    set_aside::restore_all(client).await?;
    if foreign.is_none() {
        client.batch_execute("DROP TABLE searchbench_state.content, searchbench_state.set_aside").await?;
        // This fails, and rightly so, if somebody else keeps something in the schema.
        let _ = client.batch_execute("DROP SCHEMA searchbench_state").await;
    }
    Ok(foreign)
}

/// The first of the content tables that holds any row.
pub(crate) async fn first_with_rows(client: &impl GenericClient, content: &Content) -> Result<Option<String>> {
    first_with_foreign_rows(client, &content.keys().map(|name| (name.clone(), "false".into())).collect()).await
}

async fn first_with_foreign_rows(client: &impl GenericClient, content: &Content) -> Result<Option<String>> {
    for (name, own_rows) in content {
        let Some(table) = Table::find(client, name).await? else { continue };
        if !client.query_one(&foreign_rows_query(&table, "false"), &[]).await?.get::<_, bool>(0) {
            continue;
        }
        let row = client.query_one(&foreign_rows_query(&table, own_rows), &[]).await;
        if row.with_context(|| format!("the target's `database.content.{name}` failed"))?.get(0) {
            return Ok(Some(name.clone()));
        }
    }
    Ok(None)
}

fn foreign_rows_query(table: &Table, own_rows: &str) -> String {
    format!("SELECT EXISTS (SELECT FROM {} WHERE ({own_rows}\n) IS NOT TRUE)", table.sql)
}

/// The load id and the content tables that the database is marked with.
async fn mark(client: &Client) -> Result<Option<(String, Content)>> {
    if Table::find(client, "searchbench_state.set_aside").await?.is_none() {
        return Ok(None);
    }
    let rows = client.query("SELECT load_id, name, own_rows FROM searchbench_state.content", &[]).await?;
    Ok(rows.first().map(|first| (first.get(0), rows.iter().map(|row| (row.get(1), row.get(2))).collect())))
}
