//! Vacuums and analyzes the content tables.

use anyhow::Result;
use tokio_postgres::Client;

use super::maintenance::existing;
use crate::postgres::catalog;
use crate::postgres::catalog::rights::{self, Right};

/// Refuses a role for which PostgreSQL would skip one of the tables `names`.
pub(crate) async fn require_vacuum(client: &Client, names: impl IntoIterator<Item = &String>) -> Result<()> {
    let tables = Vec::from_iter(existing(client, names).await?.iter().map(|table| table.oid));
    rights::require(client, Right::Vacuum, &catalog::with_descendants(client, &tables).await?).await
}

/// Vacuums and analyzes those of the tables `names` that exist.
pub(crate) async fn vacuum(client: &Client, names: &[String]) -> Result<()> {
    require_vacuum(client, names).await?;
    for table in existing(client, names).await? {
        // A table's vacuum covers its partitions, but not the tables that inherit from it.
        let sql = "SELECT oid::regclass::text FROM pg_class
                   WHERE oid = ANY($1) AND (oid = $2 OR NOT relispartition) ORDER BY array_position($1, oid)";
        let family = catalog::with_descendants(client, &[table.oid]).await?;
        for row in client.query(sql, &[&family, &table.oid]).await? {
            client.batch_execute(&format!("VACUUM (ANALYZE) {}", row.get::<_, &str>(0))).await?;
        }
    }
    Ok(())
}
