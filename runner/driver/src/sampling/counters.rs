//! One reading of PostgreSQL's cumulative statistics, and the difference between two.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use searchbench_history::{Activity, Statement, TableScans, TextIndex};
use tokio_postgres::{Client, Row};

use crate::postgres::Database;

const TABLES: &str = "SELECT relid::regclass::text, coalesce(idx_scan, 0), seq_scan FROM pg_stat_user_tables
     WHERE schemaname <> 'searchbench_state' ORDER BY 1";
const TEXT_INDEXES: &str = "
    SELECT indexrelid::regclass::text, relid::regclass::text, greatest(heap.reltuples, 0)::bigint,
           coalesce(pg_partition_root(relid), relid::regclass) = to_regclass($1), idx_scan,
           amname IN ('hnsw', 'ivfflat')
    FROM pg_stat_user_indexes
    JOIN pg_class heap ON heap.oid = relid
    JOIN pg_class index ON index.oid = indexrelid
    JOIN pg_am ON pg_am.oid = index.relam
    WHERE amname NOT IN ('btree', 'hash', 'brin') ORDER BY 1";
/// The buffers are counted per table, since those of the database include this reading's own.
const TOTALS: &str = "
    SELECT hits, reads, temp_files, temp_bytes FROM pg_stat_database,
        (SELECT coalesce(sum(heap_blks_hit + coalesce(idx_blks_hit, 0) + coalesce(toast_blks_hit, 0)), 0)::bigint,
                coalesce(sum(heap_blks_read + coalesce(idx_blks_read, 0) + coalesce(toast_blks_read, 0)), 0)::bigint
         FROM pg_statio_user_tables) AS buffers (hits, reads)
    WHERE datname = current_database()";
const PENDING_PAGES: &str = "
    SELECT pg_class.oid::regclass::text, ({schema}.pgstatginindex(pg_class.oid)).pending_pages::bigint
    FROM pg_class JOIN pg_am ON pg_am.oid = relam JOIN pg_index ON indexrelid = pg_class.oid
    WHERE amname = 'gin' AND relkind = 'i' AND relpersistence <> 't' AND indisvalid";
/// Has no row unless `pg_stat_statements` is loaded.
const MAY_READ_STATEMENTS: &str =
    "SELECT pg_has_role('pg_read_all_stats', 'USAGE') FROM pg_settings WHERE name = 'pg_stat_statements.max'";
/// It leaves out the statements of a reading, which only a superuser can keep from being counted.
const STATEMENTS: &str = "
    SELECT queryid, regexp_replace(min(query), '\\s+', ' ', 'g'), sum(calls)::bigint, sum(total_exec_time)
    FROM {schema}.pg_stat_statements JOIN pg_database ON pg_database.oid = dbid
    WHERE datname = current_database() AND toplevel AND queryid IS NOT NULL AND query IS NOT NULL
        AND query !~ 'pg_stat_|pg_statio_|pgstat|pg_settings|pg_extension|^(START TRANSACTION|ROLLBACK|SET .*)$'
    GROUP BY 1";

/// Counts since the statistics were last reset.
pub(super) struct Counters {
    tables: IndexMap<String, TableScans>,
    text_indexes: IndexMap<String, TextIndex>,
    /// Buffer hits and reads, temporary files and their bytes.
    totals: [i64; 4],
    statements: Option<HashMap<i64, Statement>>,
    lacks_read_all_stats: bool,
    /// Whether every connection had handed in its counts.
    is_settled: bool,
}

impl Counters {
    /// `messages` is the table that the message search reads, if that is known.
    pub(super) async fn read(database: &Database, messages: Option<&str>, is_settled: bool) -> Result<Self> {
        let mut client = database.connect().await?;
        let may_read_statements = client.query_opt(MAY_READ_STATEMENTS, &[]).await?.map(|row| row.get::<_, bool>(0));
        let has_statements = may_read_statements == Some(true);
        if has_statements {
            let _ = client.batch_execute("SET pg_stat_statements.track = none").await;
        }
        let pending = with_extension(&mut client, "pgstattuple", PENDING_PAGES).await.unwrap_or_default();
        let pending: HashMap<String, i64> = pending.iter().map(|row| (row.get(0), row.get(1))).collect();
        let statements = if has_statements {
            with_extension(&mut client, "pg_stat_statements", STATEMENTS).await.ok()
        } else {
            None
        };
        let statement =
            |row: &Row| (row.get(0), Statement { sql: row.get(1), calls: row.get(2), total_ms: row.get(3) });
        let table = |row: &Row| {
            (row.get(0), TableScans { name: row.get(0), index_scans: row.get(1), sequential_scans: row.get(2) })
        };
        let text_index = |row: &Row| {
            let index = TextIndex {
                name: row.get(0),
                table: row.get(1),
                table_rows: row.get(2),
                on_messages: row.get(3),
                scans: row.get(4),
                is_vector: row.get(5),
                pending_pages: pending.get(row.get::<_, &str>(0)).copied(),
            };
            (row.get(0), index)
        };
        let totals = client.query_one(TOTALS, &[]).await?;
        Ok(Self {
            tables: client.query(TABLES, &[]).await?.iter().map(table).collect(),
            text_indexes: client.query(TEXT_INDEXES, &[&messages]).await?.iter().map(text_index).collect(),
            totals: std::array::from_fn(|at| totals.get(at)),
            statements: statements.map(|rows| rows.iter().map(statement).collect()),
            lacks_read_all_stats: may_read_statements == Some(false),
            is_settled,
        })
    }

    /// What was added after `before`, with the statements that took the most time first.
    pub(super) fn since(self, before: &Self, phase: &str, elapsed: Duration) -> Activity {
        let tables = self.tables.into_values().filter_map(|mut table| {
            if let Some(before) = before.tables.get(&table.name) {
                table.index_scans -= before.index_scans;
                table.sequential_scans -= before.sequential_scans;
            }
            (table.index_scans > 0 || table.sequential_scans > 0).then_some(table)
        });
        let text_indexes = self.text_indexes.into_values().map(|mut index| {
            if let Some(before) = before.text_indexes.get(&index.name) {
                index.scans -= before.scans;
                index.pending_pages = index.pending_pages.max(before.pending_pages);
            }
            index
        });
        let statements = self.statements.zip(before.statements.as_ref()).map(|(after, before)| {
            let called = after.into_iter().filter_map(|(id, mut statement)| {
                if let Some(before) = before.get(&id) {
                    statement.calls -= before.calls;
                    statement.total_ms -= before.total_ms;
                }
                (statement.calls > 0).then_some(statement)
            });
            let mut called = Vec::from_iter(called);
            called.sort_by(|a, b| b.total_ms.total_cmp(&a.total_ms));
            called
        });
        let [buffer_hits, buffer_reads, temp_files, temp_bytes] =
            std::array::from_fn(|at| self.totals[at] - before.totals[at]);
        Activity {
            phase: phase.into(),
            seconds: elapsed.as_secs_f64(),
            tables: tables.collect(),
            text_indexes: text_indexes.collect(),
            buffer_hits,
            buffer_reads,
            temp_files,
            temp_bytes,
            statements,
            lacks_read_all_stats: self.lacks_read_all_stats,
            is_complete: before.is_settled && self.is_settled,
        }
    }
}

/// The rows of a query that needs an extension. One that is missing is created in a transaction
/// that is rolled back, so the database stays as it was.
pub(crate) async fn with_extension(client: &mut Client, extension: &str, sql: &str) -> Result<Vec<Row>> {
    let transaction = client.transaction().await?;
    let attempt = async {
        transaction.batch_execute(&format!("CREATE EXTENSION IF NOT EXISTS {extension}")).await?;
        let schema = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = $1";
        let schema: String = transaction.query_one(schema, &[&extension]).await?.get(0);
        transaction.query(&sql.replace("{schema}", &schema), &[]).await
    };
    let rows = attempt.await;
    transaction.rollback().await?;
    Ok(rows?)
}
