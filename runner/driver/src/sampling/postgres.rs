//! What PostgreSQL tells of its tables, its counters and its processes.

use anyhow::{Result, ensure};
use searchbench_history::Reading;
use tokio_postgres::{Client, Row};

use super::counters::with_extension;
use super::processes::resident;
use crate::postgres::Database;
use crate::postgres::catalog::Table;
use crate::progress::Progress;
use crate::services::Services;
use crate::target_file::{SearchIndex, Target};

// In each query the first column says what a row is of, and the others name their values.
const TABLES: &str = "
    SELECT root::text, sum(pg_relation_size(relid))::float8 AS heap_bytes,
           coalesce(sum(pg_total_relation_size(nullif(reltoastrelid, 0))), 0)::float8 AS toast_bytes,
           sum(pg_indexes_size(relid))::float8 AS index_bytes, sum(n_live_tup)::float8 AS live_tuples,
           sum(n_dead_tup)::float8 AS dead_tuples, sum(autovacuum_count)::float8 AS autovacuum_runs
    FROM unnest($1::text[]) AS name, to_regclass(name) AS root, pg_stat_user_tables JOIN pg_class ON pg_class.oid = relid
    WHERE relkind <> 'p' AND root IN (SELECT oid::regclass UNION ALL SELECT * FROM pg_partition_ancestors(oid))
    GROUP BY root";
const COUNTERS: &str = "
    SELECT 'database', xact_commit::float8 AS commits, xact_rollback::float8 AS rollbacks, deadlocks::float8,
           pg_wal_lsn_diff(pg_current_wal_lsn(), '0/0')::float8 AS wal_bytes,
           pg_notification_queue_usage() AS notification_queue_share
    FROM pg_stat_database WHERE datname = current_database()";
const BLOAT: &str = "
    SELECT root::regclass::text, sum(dead_tuple_len)::float8 AS approx_dead_bytes,
           sum(approx_free_space)::float8 AS approx_free_bytes
    FROM (SELECT root, oid FROM unnest(ARRAY[{tables}]::oid[]) AS root, pg_class
          WHERE relkind = 'r' AND (oid = root OR root IN (SELECT relid FROM pg_partition_ancestors(oid))) OFFSET 0
         ) AS leaves, {schema}.pgstattuple_approx(oid)
    GROUP BY root";
/// The tool's own connections are not what is watched.
const OTHERS: &str = "pg_stat_activity WHERE application_name <> current_setting('application_name')";
/// Version 2 of control groups, then version 1.
const CONTAINER: &str = "
    SELECT 'container', coalesce(pg_read_file('/sys/fs/cgroup/memory.current', 0, 64, true),
        pg_read_file('/sys/fs/cgroup/memory/memory.usage_in_bytes', 0, 64, true))::float8 AS container_memory_bytes";

/// The parts of one sample, each with what it is called if it fails.
pub(super) async fn sample(
    client: &mut Client,
    target: &Target,
    services: &Services<'_>,
) -> Vec<(&'static str, Result<Vec<Reading>>)> {
    let tables = Vec::from_iter(target.file.database.iter().flat_map(|database| database.content.keys()));
    let bloat = bloat(client, &tables).await;
    let in_container = async {
        ensure!(services.has_container(), "the database is not in a container that searchbench started");
        Ok(readings(client.query(CONTAINER, &[]).await?))
    };
    vec![
        ("the tables' sizes", client.query(TABLES, &[&tables]).await.map(readings).map_err(Into::into)),
        ("PostgreSQL's counters", client.query(COUNTERS, &[]).await.map(readings).map_err(Into::into)),
        ("pgstattuple_approx", bloat),
        ("the container's memory", in_container.await),
        ("the memory of PostgreSQL's processes", memory(client, services.owns_database()).await),
    ]
}

fn readings(rows: Vec<Row>) -> Vec<Reading> {
    let of_row = |row: &Row| {
        let columns = row.columns().iter().enumerate().skip(1);
        Vec::from_iter(
            columns
                .filter_map(|(at, column)| Some(Reading::new(column.name(), row.get(0), row.get::<_, Option<_>>(at)?))),
        )
    };
    rows.iter().flat_map(of_row).collect()
}

async fn bloat(client: &mut Client, tables: &[&String]) -> Result<Vec<Reading>> {
    let mut oids = vec!["0".to_owned()];
    for name in tables {
        oids.extend(Table::find(client, name).await?.map(|table| table.oid.to_string()));
    }
    with_extension(client, "pgstattuple", &BLOAT.replace("{tables}", &oids.join(", "))).await.map(readings)
}

/// PostgreSQL reads `/proc` itself, as its processes may be in a container. Its backends write their
/// memory contexts into the log.
async fn memory(client: &Client, is_own: bool) -> Result<Vec<Reading>> {
    ensure!(is_own, "searchbench did not start the database");
    let log = format!("SELECT pg_log_backend_memory_contexts(pid) FROM {OTHERS} AND backend_type = 'client backend'");
    client.batch_execute(&log).await?;
    let statuses = format!(
        "SELECT format('postgres %s (%s)', pid, kind), pg_read_file('/proc/' || pid || '/status', 0, 8192, true) FROM (
             SELECT pid, backend_type FROM {OTHERS} AND backend_type NOT IN ('autovacuum worker', 'parallel worker')
             UNION ALL SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int, 'postmaster'
         ) AS processes (pid, kind)"
    );
    let rows = client.query(&statuses, &[]).await?;
    Ok(rows.iter().flat_map(|row| resident(row.get::<_, Option<_>>(1).unwrap_or_default(), row.get(0))).collect())
}

/// The rows whose search column is not what its expression gives, if it is generated.
pub(super) async fn differing_vectors(database: &Database, index: &SearchIndex) -> Result<Option<i64>> {
    let progress = Progress::start("checking the stored vectors", None);
    let client = database.connect().await?;
    let compose = "
        SELECT format('SELECT count(*) FROM %s WHERE %I IS DISTINCT FROM (%s)', attrelid::regclass, attname, pg_get_expr(adbin, adrelid))
        FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = to_regclass($1) AND attname::text = $2 AND attgenerated = 's'";
    let Some(sql) = client.query_opt(compose, &[&index.table, &index.column]).await? else { return Ok(None) };
    let count = client.query_one(sql.get::<_, &str>(0), &[]).await?.get(0);
    progress.finish();
    Ok(Some(count))
}
