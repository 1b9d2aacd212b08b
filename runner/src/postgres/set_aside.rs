//! GIN indexes, vector indexes and foreign keys that wait out a load. Each is recorded in the transaction
//! that drops it, and its record goes in the transaction that brings it back.

use anyhow::{Context, Result};
use tokio_postgres::Client;

use super::catalog::Table;

/// What was set aside.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Kind {
    Index,
    VectorIndex,
    ForeignKey,
}

/// Per index and key: its kind, how to drop it, and how to restore it with its comment. What its
/// definition alone would not bring back stays live: partitions and other tablespaces.
const DEFINITIONS: &str = "
    SELECT CASE amname WHEN 'gin' THEN 'index' ELSE 'vector_index' END, format('DROP INDEX %s', index.oid::regclass),
           format('%s; COMMENT ON INDEX %s IS %L', pg_get_indexdef(index.oid),
                  (pg_identify_object('pg_class'::regclass, index.oid, 0)).identity, obj_description(index.oid, 'pg_class'))
    FROM pg_index JOIN pg_class index ON index.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
    WHERE indrelid = ANY($1) AND amname IN ('gin', 'hnsw', 'ivfflat') AND indisvalid
      AND relkind = 'i' AND NOT relispartition AND reltablespace = 0
    UNION ALL
    SELECT 'foreign_key', format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
                  conrelid::regclass, conname, pg_get_constraintdef(key.oid), obj_description(key.oid, 'pg_constraint'))
    FROM pg_constraint key JOIN pg_class ON pg_class.oid = conrelid
    WHERE conrelid = ANY($1) AND contype = 'f' AND conparentid = 0 AND relkind = 'r'";

/// Records and drops those of `tables`.
pub(crate) async fn drop_from(client: &mut Client, tables: &[&Table]) -> Result<()> {
    let transaction = client.transaction().await?;
    // With no search path, the definitions name every schema and hold for any later connection.
    transaction.batch_execute("SET LOCAL search_path = ''").await?;
    for row in transaction.query(DEFINITIONS, &[&Vec::from_iter(tables.iter().map(|table| table.oid))]).await? {
        let [kind, remove, restore]: [&str; 3] = std::array::from_fn(|at| row.get(at));
        let record = "INSERT INTO searchbench_state.set_aside (kind, restore) VALUES ($1, $2)";
        transaction.execute(record, &[&kind, &restore]).await?;
        transaction.batch_execute(remove).await.with_context(|| {
            format!("`{remove}` failed; connect as the table's owner, or set load.method = \"plain\"")
        })?;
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
        let (position, restore): (i32, &str) = (row.get(0), row.get(1));
        let attempt = async {
            let transaction = client.transaction().await?;
            if transaction.execute("DELETE FROM searchbench_state.set_aside WHERE position = $1", &[&position]).await?
                == 1
            {
                transaction.batch_execute(restore).await?;
            }
            transaction.commit().await
        };
        let statement = restore.split("; COMMENT").next().unwrap_or(restore);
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
