//! What a load of embeddings needs of PostgreSQL, and what their indexes cost.

use anyhow::Result;
use searchbench_shared::refuse;
use searchbench_shared::scenario::Scenario;
use tokio_postgres::Client;

use super::maintenance::{existing, maintain};
use crate::postgres::set_aside::{self, Kind};
use crate::postgres::{Database, catalog};

/// What an HNSW graph in memory holds for a row beside its vector, with room to spare at the default `m`.
const NODE_BYTES: u64 = 1536;

/// Refuses a PostgreSQL on which pgvector is not installed, or is too old.
pub(crate) async fn require_installed(database: &Database) -> Result<()> {
    let sql = "SELECT coalesce((SELECT extversion FROM pg_extension WHERE extname = 'vector'),
                               (SELECT default_version FROM pg_available_extensions WHERE name = 'vector'))";
    let Some(version): Option<String> = database.connect().await?.query_one(sql, &[]).await?.get(0) else {
        refuse!(
            "the corpus has embeddings, and this PostgreSQL lacks the extension pgvector. Install it, name another in \
             SEARCHBENCH_POSTGRES_BIN or --postgres-image, or let `make bench-search` set one up"
        );
    };
    if !searchbench_reference::pgvector_suffices(&version) {
        refuse!(
            "the corpus has embeddings, and this database has pgvector {version}, which lacks iterative scans; \
             install 0.8 or newer, and run `ALTER EXTENSION vector UPDATE` where the old one is in use"
        );
    }
    Ok(())
}

/// Refuses a database in which nobody has created the extension.
pub(super) async fn require_created(client: &Client) -> Result<()> {
    if client.query_opt("SELECT FROM pg_extension WHERE extname = 'vector'", &[]).await?.is_none() {
        refuse!(
            "the corpus has embeddings, and the server has not created the extension pgvector in its database; run \
             `CREATE EXTENSION vector` there as a superuser, and start the server again"
        );
    }
    Ok(())
}

/// Builds the indexes that were set aside, with memory for their whole graph: once that spills to disk,
/// a build is many times slower. Returns the seconds it took.
pub(super) async fn build_indexes(database: &Database, client: &mut Client, scenario: &Scenario) -> Result<f64> {
    let dimensions = scenario.corpus.embeddings.map_or(0, |embeddings| u64::from(embeddings.dimensions));
    let graph = u64::from(scenario.corpus.messages) * (4 * dimensions + NODE_BYTES);
    let kib = i64::try_from((graph >> 10).min(u64::from(scenario.load.vector_memory_mib) << 10))?;
    let raise = "SELECT set_config(name, greatest(setting::bigint, $1)::text, false) FROM pg_settings
                 WHERE name = 'maintenance_work_mem'";
    client.execute(raise, &[&kib]).await?;
    let seconds = maintain(database, "building vector indexes", set_aside::restore(client, Kind::VectorIndex)).await?;
    client.batch_execute("RESET maintenance_work_mem").await?;
    Ok(seconds)
}

/// Builds the IVFFlat indexes of `tables` anew. One that was live during the load chose its lists on an
/// empty table, and would give a recall that says nothing of the server.
pub(super) async fn retrain_live_indexes(database: &Database, client: &Client, tables: &[String]) -> Result<()> {
    let sql = "SELECT indexrelid::regclass::text
               FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
               WHERE amname = 'ivfflat' AND relkind = 'i' AND indrelid = ANY($1)";
    let tables = Vec::from_iter(existing(client, tables).await?.iter().map(|table| table.oid));
    for row in client.query(sql, &[&catalog::with_descendants(client, &tables).await?]).await? {
        let index: &str = row.get(0);
        let rebuild = async { Ok(client.batch_execute(&format!("REINDEX INDEX {index}")).await?) };
        maintain(database, &format!("rebuilding {index}"), rebuild).await?;
    }
    Ok(())
}

/// The size of the vector indexes on `tables` and their partitions, if they have any.
pub(super) async fn index_bytes(client: &Client, tables: &[String]) -> Result<Option<i64>> {
    let sql = "SELECT sum(pg_relation_size(indexrelid))::bigint
               FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
               WHERE amname IN ('hnsw', 'ivfflat') AND coalesce(pg_partition_root(indrelid), indrelid::regclass)
                   IN (SELECT to_regclass(name) FROM unnest($1::text[]) AS name)";
    Ok(client.query_one(sql, &[&tables]).await?.get(0))
}
