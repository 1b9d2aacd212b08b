//! Keeps the tool away from data that is not its own.
//!
//! A load marks the database in the schema `searchbench_state`, and records there which transactions
//! wrote for it. A row is the tool's only if that record covers it. Nothing else is ever removed.

mod format;
mod recorder;
mod removal;
mod rows;
pub(crate) mod spans;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use searchbench_shared::document::Problem;
use searchbench_shared::refuse;
use tokio_postgres::{Client, GenericClient, Transaction};

use self::rows::{ALWAYS, NEVER};
use super::catalog::{self, rights};
use super::set_aside;
use crate::postgres::catalog::Table;
use crate::postgres::catalog::rights::Right;
use crate::postgres::database::Database;
use crate::progress::note;
use crate::target_file::{self, Target};

pub(crate) use self::recorder::Recorder;

/// Tables with the condition that the target gives for their rows.
type Content = IndexMap<String, String>;

/// A moment at which the content tables were empty.
pub(crate) struct EmptyAt {
    /// The id of a transaction of that moment.
    transaction: i64,
    /// The content tables that existed.
    tables: Vec<u32>,
}

/// Empties the database of an earlier load. Refuses one that holds anything else.
pub(crate) async fn require_empty(database: &Database, content: &Content) -> Result<EmptyAt> {
    let mut client = database.connect().await?;
    if let Some(obstacle) = release(&mut client).await? {
        refuse!("{obstacle}; use an empty database");
    }
    if let Some(table) = first_with_rows(&client, content).await? {
        refuse!("{}; use an empty database", removal::foreign_rows_in(&table));
    }
    let mut tables = Vec::new();
    for name in content.keys() {
        tables.extend(Table::find(&client, name).await?.map(|table| table.oid));
    }
    Ok(EmptyAt { transaction: client.query_one(&format!("SELECT {}", spans::NOW), &[]).await?.get(0), tables })
}

/// Marks the content tables for a new load, whose id it returns. What the server wrote while it started
/// counts as the load's, unless it may be the work of a migration, which would not run again. The rows of
/// a trial are removable even where the target keeps those of a load.
pub(crate) async fn mark(
    database: &Database,
    target: &Target,
    declared: &target_file::Database,
    empty_at: EmptyAt,
    is_trial: bool,
) -> Result<String> {
    let mut client = database.connect().await?;
    let load_id = uuid::Uuid::now_v7().to_string();
    let transaction = client.transaction().await?;
    format::create(&transaction).await?;
    for (at, statement) in declared.prepare.iter().enumerate() {
        let place = || target.document.locate(&format!("database.prepare[{at}]"));
        transaction.batch_execute(statement).await.with_context(|| format!("{} failed", place()))?;
    }
    let mut is_removable = false;
    for (name, condition) in &declared.content {
        let Some(table) = content_table(&transaction, target, name, condition).await? else { continue };
        let has_rows = table.has_row(&transaction, ALWAYS).await?;
        let may_be_migrated = has_rows && !empty_at.tables.contains(&table.oid);
        let condition = match condition.as_str() {
            _ if !declared.removable => NEVER,
            always if may_be_migrated && rows::is_literally(always, ALWAYS) => {
                note(&format!("the server made the table `{name}` with rows in it, so no row will be removed"));
                NEVER
            }
            never if is_trial && !has_rows && rows::is_literally(never, NEVER) => ALWAYS,
            condition => condition,
        };
        is_removable |= !rows::is_literally(condition, NEVER);
        let insert = "INSERT INTO searchbench_state.content (load_id, relation, own_rows, search_path)
                      SELECT $1, $2::oid, $3, string_agg(quote_ident(name), ', ') FROM unnest(current_schemas(false)) AS name";
        transaction.execute(insert, &[&load_id, &table.oid, &condition]).await?;
    }
    if is_removable {
        removal::prepare(&transaction).await?;
    }
    spans::record(&transaction, empty_at.transaction, None).await?;
    transaction.commit().await?;
    Ok(load_id)
}

/// The content table `name`, unless it may be missing. The server has started, so any other that is
/// missing is refused, as is a condition that PostgreSQL rejects: either would leave a table unguarded.
async fn content_table(
    transaction: &Transaction<'_>,
    target: &Target,
    name: &str,
    condition: &str,
) -> Result<Option<Table>> {
    let blame = |message| target.document.blame(Problem::new(format!("database.content.{name}"), message));
    let table = match Table::find(transaction, name).await? {
        None if target.file.load.may_lack(name) => return Ok(None),
        table => table.ok_or_else(|| blame(catalog::no_table(name)))?,
    };
    if let Err(error) = transaction.prepare(&format!("SELECT FROM {} WHERE ({condition}\n)", table.sql)).await {
        let rejection = error.as_db_error().map(|rejection| blame(rejection.message().into()));
        return Err(rejection.map_or_else(|| error.into(), Into::into));
    }
    Ok(Some(table))
}

/// Refuses a database that no longer holds the load `load_id`.
pub(crate) async fn confirm(database: &Database, load_id: &str) -> Result<()> {
    let mut client = database.connect().await?;
    if format::of(&client).await?.is_some() {
        if client.execute("SELECT FROM searchbench_state.content WHERE load_id = $1", &[&load_id]).await? > 0 {
            return Ok(());
        }
        set_aside::restore_all(&mut client).await?;
    }
    refuse!("the database no longer holds what `load` put there; run `searchbench load` again")
}

/// Undoes what the tool did to a marked database: its rows go, what it set aside comes back, and
/// the mark goes. If that would take or orphan a foreign row, all rows stay and the cause is returned.
pub(crate) async fn release(client: &mut Client) -> Result<Option<String>> {
    if format::of(client).await?.is_none() {
        return Ok(None);
    }
    let removal = async {
        spans::wait_until_closed(client).await?;
        format::upgrade(client).await?;
        removal::remove_own_rows(client).await
    };
    // Indexes and keys come back whether or not the rows could go, but sooner if they did.
    let removed = removal.await;
    set_aside::restore_all(client).await?;
    let obstacle = removed.context("searchbench's own rows stay in the database, as they cannot be removed")?;
    if obstacle.is_none() {
        format::remove(client).await?;
    }
    Ok(obstacle)
}

/// The first of the content tables that holds any row.
pub(crate) async fn first_with_rows(client: &impl GenericClient, content: &Content) -> Result<Option<String>> {
    for name in content.keys() {
        let Some(table) = Table::find(client, name).await? else { continue };
        rights::require(client, Right::Read, &[table.oid]).await?;
        if table.has_row(client, ALWAYS).await? {
            return Ok(Some(name.clone()));
        }
    }
    Ok(None)
}
