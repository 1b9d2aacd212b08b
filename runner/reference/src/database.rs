//! Connecting to PostgreSQL and bringing its schema up to date.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use deadpool_postgres::{Manager, Pool, Runtime};
use searchbench_connect::Address;

const POOL_SIZE: usize = 16;
const POOL_WAIT: Duration = Duration::from_secs(10);

/// A migration's version is its place in this list, from 1.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_chat.sql"),
    include_str!("../migrations/0002_search_index.sql"),
    include_str!("../migrations/0003_access.sql"),
];

/// The key of the advisory lock that lets one starting server migrate at a time.
pub const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"sbschema");

/// A pool that connects on demand and replaces connections that were closed.
pub async fn pool(url: &str, ca_file: Option<&Path>) -> anyhow::Result<Pool> {
    let route = Address::resolve(url, ca_file)?.reach().await?;
    Ok(Pool::builder(Manager::new(route.config, route.tls))
        .max_size(POOL_SIZE)
        .runtime(Runtime::Tokio1)
        .wait_timeout(Some(POOL_WAIT))
        .create_timeout(Some(route.timeout))
        .build()?)
}

/// Applies the migrations that the database lacks: all of them or none.
pub async fn migrate(pool: &Pool) -> anyhow::Result<()> {
    let mut client = pool.get().await.context("cannot connect to the database")?;
    let transaction = client.transaction().await?;
    transaction.execute("SELECT pg_advisory_xact_lock($1)", &[&MIGRATION_LOCK]).await?;
    transaction
        .batch_execute(
            "CREATE TABLE IF NOT EXISTS schema_migrations (
                 version bigint PRIMARY KEY,
                 applied_at timestamptz NOT NULL DEFAULT now()
             )",
        )
        .await
        .context("cannot create the table schema_migrations")?;
    let applied: i64 = transaction
        .query_one("SELECT coalesce(max(version), 0) FROM schema_migrations", &[])
        .await?
        .try_get(0)
        .context("the table schema_migrations belongs to another application")?;
    ensure!(
        applied <= MIGRATIONS.len() as i64,
        "the database has schema version {applied}, which this server does not know"
    );
    for (version, sql) in (1_i64..).zip(MIGRATIONS) {
        if version > applied {
            transaction.batch_execute(sql).await.with_context(|| format!("migration {version} failed"))?;
            transaction.execute("INSERT INTO schema_migrations VALUES ($1)", &[&version]).await?;
        }
    }
    Ok(transaction.commit().await?)
}
