//! GIN indexes, vector indexes and foreign keys that wait out a load. Each is recorded in the transaction
//! that drops it, and its record goes in the transaction that brings it back.

use anyhow::{Context, Result};
use searchbench_shared::refuse;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Transaction};

use super::catalog::{self, definitions};
use crate::postgres::catalog::definitions::Definition;

/// What was set aside.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Kind {
    Index,
    VectorIndex,
    ForeignKey,
}

/// The indexes of some methods. One that is a part of another, or of an extension, cannot be dropped alone.
const INDEXES: &str = "
    SELECT indexrelid FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
    WHERE indrelid = ANY($1) AND amname::text = ANY($2) AND indisvalid AND NOT relispartition AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND deptype IN ('e', 'i'))";
/// A key that its definition would not bring back stays live: that of a partitioned table, whose parts
/// have names of their own, and one whose triggers were switched off or over.
const FOREIGN_KEYS: &str = "
    SELECT key.oid FROM pg_constraint key JOIN pg_class ON pg_class.oid = conrelid
    WHERE conrelid = ANY($1) AND contype = 'f' AND conparentid = 0 AND relkind = 'r'
      AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = key.oid AND tgenabled <> 'O')";

/// What waits out a load of `tables` and their descendants.
async fn find(transaction: &Transaction<'_>, tables: &[u32]) -> Result<Vec<(Kind, Definition)>> {
    // With no search path, the definitions name every schema and hold for any later connection.
    transaction.batch_execute("SET LOCAL search_path = ''").await?;
    let family = catalog::with_descendants(transaction, tables).await?;
    let oids = |rows: Vec<tokio_postgres::Row>| Vec::from_iter(rows.iter().map(|row| row.get::<_, u32>(0)));
    let mut found = Vec::new();
    for (kind, methods) in [(Kind::Index, &["gin"][..]), (Kind::VectorIndex, &["hnsw", "ivfflat"])] {
        let indexes = oids(transaction.query(INDEXES, &[&family, &methods]).await?);
        found.extend(definitions::indexes(transaction, &indexes).await?.into_iter().map(|index| (kind, index)));
    }
    let keys = oids(transaction.query(FOREIGN_KEYS, &[&family]).await?);
    found.extend(definitions::foreign_keys(transaction, &keys).await?.into_iter().map(|key| (Kind::ForeignKey, key)));
    Ok(found)
}

/// Refuses tables whose indexes and keys this role could not drop and bring back. It tries both while the
/// tables are empty, and rolls that back.
pub(crate) async fn rehearse(client: &mut Client, tables: &[u32]) -> Result<()> {
    let transaction = client.transaction().await?;
    for (_, Definition { remove, restore }) in find(&transaction, tables).await? {
        let attempt = transaction.batch_execute(&format!("{remove}; {restore}")).await;
        if let Some(denial) = attempt.as_ref().err().and_then(|error| error.as_db_error())
            && *denial.code() == SqlState::INSUFFICIENT_PRIVILEGE
        {
            refuse!(
                "this role could not run `{remove}` and undo it after the load: {}; connect as the table's owner, \
                 or set load.method = \"plain\"",
                denial.message()
            );
        }
        attempt.with_context(|| format!("`{remove}` cannot be run and undone"))?;
    }
    Ok(transaction.rollback().await?)
}

/// Records and drops those of `tables`.
pub(crate) async fn drop_from(client: &mut Client, tables: &[u32]) -> Result<()> {
    let transaction = client.transaction().await?;
    for (kind, Definition { remove, restore }) in find(&transaction, tables).await? {
        let record = "INSERT INTO searchbench_state.set_aside (kind, restore) VALUES ($1, $2)";
        transaction.execute(record, &[&<&str>::from(kind), &restore]).await?;
        transaction.batch_execute(&remove).await.with_context(|| format!("`{remove}` failed"))?;
    }
    Ok(transaction.commit().await?)
}

/// Whether anything of one kind is set aside.
pub(crate) async fn holds(client: &Client, kind: Kind) -> Result<bool> {
    Ok(client.execute("SELECT FROM searchbench_state.set_aside WHERE kind = $1", &[&<&str>::from(kind)]).await? > 0)
}

/// Brings back what is recorded of one kind. One failure does not hold up the others.
pub(crate) async fn restore(client: &mut Client, kind: Kind) -> Result<()> {
    let recorded = "SELECT position, restore FROM searchbench_state.set_aside WHERE kind = $1 ORDER BY position";
    let mut outcome = Ok(());
    for row in client.query(recorded, &[&<&str>::from(kind)]).await? {
        let position: i32 = row.get(0);
        let restore: &str = row.get(1);
        let attempt = async {
            let transaction = client.transaction().await?;
            if transaction.execute("DELETE FROM searchbench_state.set_aside WHERE position = $1", &[&position]).await?
                == 1
            {
                transaction.batch_execute(restore).await?;
            }
            transaction.commit().await
        };
        let statement = restore.split("; ").find(|statement| !statement.starts_with("SET ")).unwrap_or(restore);
        outcome = outcome.and(attempt.await.with_context(|| format!("`{statement}` failed")));
    }
    outcome
}

pub(super) async fn restore_all(client: &mut Client) -> Result<()> {
    let mut outcome = Ok(());
    for kind in [Kind::Index, Kind::VectorIndex, Kind::ForeignKey] {
        outcome = outcome.and(restore(client, kind).await);
    }
    outcome.context("cannot put back all that a load set aside; the table searchbench_state.set_aside lists the rest")
}
