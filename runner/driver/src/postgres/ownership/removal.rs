//! Empties the marked tables of the tool's rows, and leaves every table around them as it is.

use anyhow::Result;
use tokio_postgres::{Client, GenericClient, IsolationLevel, Transaction};

use super::rows::{self, ALWAYS, Marked, NEVER, Spans};
use crate::postgres::catalog::definitions::{self, Definition};
use crate::postgres::catalog::rights::{self, Right};
use crate::postgres::catalog::{self, Table};
use crate::progress::note;

/// A foreign key of one table that points at others.
struct Reference {
    oid: u32,
    from: u32,
    /// SQL that holds for a row which refers to something.
    is_set: String,
}

/// The foreign keys that point at `tables` or their descendants.
async fn references_to(client: &impl GenericClient, tables: &[u32]) -> Result<Vec<Reference>> {
    let sql = "SELECT oid, conrelid, (SELECT string_agg(format('%I IS NOT NULL', attname), ' AND ') FROM pg_attribute
                                      WHERE attrelid = conrelid AND attnum = ANY(conkey))
               FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND confrelid = ANY($1) ORDER BY oid";
    let rows = client.query(sql, &[&catalog::with_descendants(client, tables).await?]).await?;
    Ok(rows.iter().map(|row| Reference { oid: row.get(0), from: row.get(1), is_set: row.get(2) }).collect())
}

/// The foreign keys into `tables` that belong to other tables.
async fn references_from_outside(client: &impl GenericClient, tables: &[u32]) -> Result<Vec<Reference>> {
    let family = catalog::with_descendants(client, tables).await?;
    let references = references_to(client, tables).await?;
    Ok(references.into_iter().filter(|reference| !family.contains(&reference.from)).collect())
}

/// Adds to a new mark the empty tables that refer to its own, as the server may fill them too. Refuses a
/// role that could not remove the load.
pub(super) async fn prepare(transaction: &Transaction<'_>) -> Result<()> {
    let mut tables = Vec::from_iter(Marked::all(transaction).await?.iter().map(|marked| marked.table.oid));
    let declared = tables.len();
    while let Some(table) = empty_referrer(transaction, &tables).await? {
        tables.push(table);
    }
    let references = references_to(transaction, &tables).await?;
    for table in &tables[declared..] {
        let own = references.iter().filter(|reference| reference.from == *table);
        let refers = Vec::from_iter(own.map(|reference| reference.is_set.as_str())).join(" OR ");
        let insert = "INSERT INTO searchbench_state.content (load_id, relation, own_rows, search_path, is_declared)
                      SELECT load_id, $1::oid, $2, search_path, false FROM searchbench_state.content LIMIT 1";
        transaction.execute(insert, &[table, &refers]).await?;
    }
    require_rights(transaction, &tables).await
}

async fn empty_referrer(transaction: &Transaction<'_>, tables: &[u32]) -> Result<Option<u32>> {
    for Reference { from, .. } in references_from_outside(transaction, tables).await? {
        if !readable(transaction, from).await?.has_row(transaction, ALWAYS).await? {
            return Ok(Some(from));
        }
    }
    Ok(None)
}

async fn readable(transaction: &Transaction<'_>, table: u32) -> Result<Table> {
    rights::require(transaction, Right::Read, &[table]).await?;
    Table::with_oid(transaction, table).await
}

async fn require_rights(transaction: &Transaction<'_>, tables: &[u32]) -> Result<()> {
    rights::require(transaction, Right::Truncate, tables).await?;
    let references = references_from_outside(transaction, tables).await?;
    rights::require(transaction, Right::Detach, &Vec::from_iter(references.iter().map(|key| key.from))).await
}

pub(super) fn foreign_rows_in(table: &str) -> String {
    format!("the table `{table}` holds rows that searchbench did not make")
}

/// What a look at the tables shows.
enum Outlook {
    /// These hold rows of the tool or none, and no foreign row refers to them.
    Clear(Vec<Table>),
    /// The rows must stay, for this reason.
    Blocked(String),
}

/// Empties the marked tables, or returns why their rows stay.
pub(super) async fn remove_own_rows(client: &mut Client) -> Result<Option<String>> {
    // Whatever the database's default, the look under the lock must see the newest rows.
    let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
    let marked = Marked::all(&transaction).await?;
    // The first look locks nobody out, so that a database in use is not held up just to be refused.
    let tables = match look(&transaction, &marked).await? {
        Outlook::Blocked(obstacle) => return Ok(Some(obstacle)),
        Outlook::Clear(tables) if !any_has_rows(&transaction, &tables).await? => return Ok(None),
        Outlook::Clear(tables) => tables,
    };
    let oids = Vec::from_iter(tables.iter().map(|table| table.oid));
    require_rights(&transaction, &oids).await?;
    let names = Vec::from_iter(tables.iter().map(|table| table.sql.as_str())).join(", ");
    note(&format!("removing searchbench's own rows from {names}"));
    transaction.batch_execute(&format!("LOCK {names}")).await?;
    let locked = Vec::from_iter(marked.into_iter().filter(|marked| oids.contains(&marked.table.oid)));
    match look(&transaction, &locked).await? {
        Outlook::Blocked(obstacle) => return Ok(Some(obstacle)),
        Outlook::Clear(tables) => truncate(&transaction, &tables).await?,
    }
    transaction.commit().await?;
    Ok(None)
}

async fn any_has_rows(transaction: &Transaction<'_>, tables: &[Table]) -> Result<bool> {
    for table in tables {
        if table.has_row(transaction, ALWAYS).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn look(transaction: &Transaction<'_>, marked: &[Marked]) -> Result<Outlook> {
    let spans = Spans::read(transaction).await?;
    let mut clear = Vec::new();
    for marked @ Marked { table, condition, is_declared, .. } in marked {
        let own = spans.own_rows(marked);
        if !table.has_row(transaction, &format!("{own} IS NOT TRUE")).await? {
            clear.push(table.clone());
        } else if rows::is_literally(condition, NEVER) {
            return Ok(Outlook::Blocked(format!("the table `{}` holds rows, and the target lets none go", table.sql)));
        } else if *is_declared || table.has_row(transaction, &own).await? {
            return Ok(Outlook::Blocked(format!("{}, or that were rewritten since", foreign_rows_in(&table.sql))));
        }
    }
    let oids = Vec::from_iter(clear.iter().map(|table| table.oid));
    for Reference { from, is_set, .. } in references_from_outside(transaction, &oids).await? {
        let table = readable(transaction, from).await?;
        if table.has_row(transaction, &is_set).await? {
            return Ok(Outlook::Blocked(format!("{}, which refer to its own", foreign_rows_in(&table.sql))));
        }
    }
    Ok(Outlook::Clear(clear))
}

/// The keys of other tables would forbid a TRUNCATE, and a trigger could carry it to further tables, so
/// both are out of the way for this one statement.
async fn truncate(transaction: &Transaction<'_>, tables: &[Table]) -> Result<()> {
    let oids = Vec::from_iter(tables.iter().map(|table| table.oid));
    let keys = Vec::from_iter(references_from_outside(transaction, &oids).await?.iter().map(|key| key.oid));
    let mut hindrances = definitions::foreign_keys(transaction, &keys).await?;
    let family = catalog::with_descendants(transaction, &oids).await?;
    hindrances.extend(definitions::truncate_triggers(transaction, &family).await?);
    for Definition { remove, .. } in &hindrances {
        transaction.batch_execute(remove).await?;
    }
    let names = Vec::from_iter(tables.iter().map(|table| table.sql.as_str())).join(", ");
    transaction.batch_execute(&format!("TRUNCATE {names}")).await?;
    for Definition { restore, .. } in &hindrances {
        transaction.batch_execute(restore).await?;
    }
    Ok(())
}
