//! The table of the messages' vectors, which exists only where pgvector does.

use anyhow::Context;
use deadpool_postgres::Pool;
use tokio_postgres::error::SqlState;

use crate::database::MIGRATION_LOCK;

/// Whether this version of pgvector has iterative scans, which came with 0.8.
pub fn pgvector_suffices(version: &str) -> bool {
    version.split('.').map_while(|part| part.parse::<u32>().ok()).ge([0, 8])
}

/// Creates the table if it is missing and can be had. Returns the dimensions of its vectors, if it exists.
pub async fn prepare(pool: &Pool, dimensions: u16) -> anyhow::Result<Option<usize>> {
    let mut client = pool.get().await.context("cannot connect to the database")?;
    let transaction = client.transaction().await?;
    transaction.execute("SELECT pg_advisory_xact_lock($1)", &[&MIGRATION_LOCK]).await?;
    let existing = "SELECT atttypmod FROM pg_attribute
                    WHERE attrelid = to_regclass('message_embeddings') AND attname = 'embedding'";
    if let Some(row) = transaction.query_opt(existing, &[]).await? {
        return Ok(Some(row.get::<_, i32>(0).try_into().context("message_embeddings is not this server's table")?));
    }
    let available =
        "SELECT coalesce(installed_version, default_version) FROM pg_available_extensions WHERE name = 'vector'";
    if !transaction.query_opt(available, &[]).await?.is_some_and(|row| pgvector_suffices(row.get(0))) {
        return Ok(None);
    }
    let create = format!(
        "CREATE EXTENSION IF NOT EXISTS vector;
         CREATE TABLE message_embeddings (
             message_id uuid PRIMARY KEY REFERENCES messages,
             embedding vector({dimensions}) NOT NULL
         );
         CREATE INDEX message_embeddings_idx ON message_embeddings USING hnsw (embedding vector_cosine_ops)"
    );
    match transaction.batch_execute(&create).await {
        Err(error) if error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
            eprintln!("there is no semantic search: this role may not create the extension vector");
            return Ok(None);
        }
        created => created.context("cannot create the table message_embeddings")?,
    }
    transaction.commit().await?;
    Ok(Some(dimensions.into()))
}
