//! What the steps that build indexes and vacuum tables share.

use anyhow::Result;
use tokio_postgres::Client;

use crate::postgres::Database;
use crate::postgres::catalog::Table;

/// How far the index builds and vacuums of this run's connections have got.
pub(crate) const MAINTENANCE_GAUGE: &str = "
    SELECT done, total FROM (
        SELECT pid, blocks_done, blocks_total FROM pg_stat_progress_create_index
        UNION ALL SELECT pid, heap_blks_scanned, heap_blks_total FROM pg_stat_progress_vacuum
    ) AS progress (pid, done, total) JOIN pg_stat_activity USING (pid)
    WHERE application_name = current_setting('application_name') LIMIT 1";

pub(super) async fn maintain(database: &Database, label: &str, work: impl Future<Output = Result<()>>) -> Result<f64> {
    Ok(database.step(label, MAINTENANCE_GAUGE, work).await?.as_secs_f64())
}

/// The tables among `names` that exist. The target's SQL may have dropped a staging table.
pub(super) async fn existing(client: &Client, names: impl IntoIterator<Item = &String>) -> Result<Vec<Table>> {
    let mut tables = Vec::new();
    for name in names {
        tables.extend(Table::find(client, name).await?);
    }
    Ok(tables)
}
