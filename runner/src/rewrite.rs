//! What the search index costs: its size, and the time to rewrite it.

use anyhow::{Context, Result};
use searchbench_shared::artifacts::{Artifacts, Message};
use searchbench_shared::document::Problem;
use searchbench_shared::table::Row;
use serde::{Deserialize, Serialize};
use tokio_postgres::GenericClient;

use crate::findings::Findings;
use crate::load::MAINTENANCE_GAUGE;
use crate::postgres::catalog::{self, Column, Table};
use crate::postgres::sql::Binary;
use crate::postgres::{Database, sql};
use crate::target::{Scope, SearchIndex, Sql, Target};

const CHECK: &str = "rewrite";
const KEY: &str = "search_index.find_phrase";

/// The definition and size of each index that depends on a column.
const INDEXES: &str = "
    SELECT pg_get_indexdef(indexrelid), pg_relation_size(indexrelid) FROM pg_index
    WHERE indrelid = $1 AND indexrelid IN (
        SELECT objid FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND attrelid = $1 AND attname = $2)
    ORDER BY 1";

/// Bytes on disk.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sizes {
    /// The message table with its TOAST, without indexes.
    pub(crate) table: i64,
    pub(crate) search_index: i64,
    pub(crate) database: i64,
}

/// Seconds of a maintenance window.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RewriteTimes {
    pub(crate) rewrite: f64,
    pub(crate) index_build: f64,
}

/// The column that search reads.
pub(crate) struct SearchColumn {
    table: Table,
    column: Column,
}

/// What a rewrite must leave as it was.
struct Snapshot {
    column: Option<Column>,
    indexes: Vec<String>,
    found: Vec<Binary>,
}

impl SearchColumn {
    /// Finds the column in the catalog, and refuses one that cannot be measured.
    pub(crate) async fn inspect(database: &Database, target: &Target, index: &SearchIndex) -> Result<Self> {
        let client = database.connect().await?;
        let blame = |key, message| target.document.blame(Problem::new(format!("search_index.{key}"), message));
        let table = Table::find(&client, &index.table).await?;
        let table = table.ok_or_else(|| blame("table", catalog::no_table(&index.table)))?;
        let columns = table.columns(&client).await?;
        let column = catalog::column_named(&columns, &index.column).map_err(|message| blame("column", message))?;
        if index.find_phrase.is_some() && column.generated.is_none() {
            let message = "only a stored generated column can be rewritten; name one, or remove find_phrase";
            return Err(blame("column", message.into()).into());
        }
        Ok(Self { table, column: column.clone() })
    }

    pub(crate) async fn sizes(&self, database: &Database) -> Result<Sizes> {
        let client = database.connect().await?;
        let indexes = client.query(INDEXES, &[&self.table.oid, &self.column.name]).await?;
        let sql = "SELECT pg_table_size($1::oid), pg_database_size(current_database())";
        let row = client.query_one(sql, &[&self.table.oid]).await?;
        let search_index = indexes.iter().map(|index| index.get::<_, i64>(1)).sum();
        Ok(Sizes { table: row.get(0), search_index, database: row.get(1) })
    }

    /// Drops the column, adds it again and builds its indexes, in a transaction that is rolled back.
    pub(crate) async fn rewrite(
        &self,
        database: &Database,
        find_phrase: &Sql,
        scope: Scope,
        artifacts: &Artifacts,
        findings: &mut Findings,
    ) -> Result<RewriteTimes> {
        let (sizes, scope) = (self.sizes(database).await?, scope.with("phrase", phrase(artifacts)?));
        let mut client = database.connect().await?;
        let transaction = client.transaction().await?;
        let before = self.snapshot(&transaction, find_phrase, &scope).await?;

        let (table, column) = (&self.table.sql, &self.column.sql);
        let definition = self.column.generated.as_deref().unwrap_or_default();
        let alter =
            format!("ALTER TABLE {table} DROP COLUMN {column}; ALTER TABLE {table} ADD COLUMN {column} {definition}");
        let run = async |sql: &str| Ok(transaction.batch_execute(sql).await?);
        // The new copy of the table and of its other indexes grows beside the old one.
        let growth = format!(
            "SELECT pg_database_size(current_database()) - {0}, {0}::bigint - {1}",
            sizes.database, sizes.search_index
        );
        let rewrite = database.step("rewriting the search column", &growth, run(&alter)).await?;
        let index_build =
            database.step("rebuilding its indexes", MAINTENANCE_GAUGE, run(&before.indexes.join(";"))).await?;

        let after = self.snapshot(&transaction, find_phrase, &scope).await?;
        transaction.rollback().await?;
        let (old, new) = (before.found.len(), after.found.len());
        if (&before.column, &before.indexes) != (&after.column, &after.indexes) {
            findings.inconsistent(CHECK, "the column or its indexes have another definition afterwards".into());
        }
        if old == 0 {
            findings.inconsistent(CHECK, format!("`{KEY}` does not find a phrase that the corpus holds"));
        } else if before.found != after.found {
            findings.inconsistent(CHECK, format!("a phrase finds other ids afterwards: {old} before, {new} after"));
        }
        Ok(RewriteTimes { rewrite: rewrite.as_secs_f64(), index_build: index_build.as_secs_f64() })
    }

    async fn snapshot(&self, client: &impl GenericClient, find_phrase: &Sql, scope: &Scope) -> Result<Snapshot> {
        let columns = self.table.columns(client).await?;
        let indexes = client.query(INDEXES, &[&self.table.oid, &self.column.name]).await?;
        let found = sql::rows(client, KEY, find_phrase, scope).await?;
        let mut found = found.iter().map(|row| row.try_get(0)).collect::<Result<Vec<_>, _>>().context(KEY)?;
        found.sort();
        Ok(Snapshot {
            column: columns.into_iter().find(|column| column.name == self.column.name),
            indexes: indexes.iter().map(|index| index.get(0)).collect(),
            found,
        })
    }
}

/// The two adjacent words of the first live message that are longest, and so the rarest.
fn phrase(artifacts: &Artifacts) -> Result<String> {
    let batch = artifacts.messages(&artifacts.parts[0], None)?.next().context("the corpus is empty")??;
    let message = Message::from_batch(&batch)?.into_iter().find(|message| !message.deleted);
    let content = message.context("the corpus starts with no live message")?.content.to_lowercase();
    let words: Vec<_> = content.trim_end_matches(['.', '?']).split(' ').collect();
    Ok(words.windows(2).map(|pair| pair.join(" ")).max_by_key(String::len).unwrap_or_default())
}
