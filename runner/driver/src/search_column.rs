//! What the search index costs: its size, and the time to rewrite it.

use anyhow::{Context, Result};
use searchbench_history::{IndexState, RewriteTimes, Seen, Sizes, digest};
use searchbench_shared::artifacts::{Artifacts, Message};
use searchbench_shared::document::Problem;
use searchbench_shared::planted::made_up_part;
use searchbench_shared::table::Row;
use tokio_postgres::GenericClient;

use crate::load::MAINTENANCE_GAUGE;
use crate::postgres::Database;
use crate::postgres::catalog::definitions::{self, Definition};
use crate::postgres::catalog::rights::{self, Right};
use crate::postgres::catalog::{self, Column, Table};
use crate::postgres::sql::{self, Binary};
use crate::target_file::{Scope, SearchIndex, Sql, Target};

const KEY: &str = "search_index.find_phrase";

/// Each index that depends on the column `$2` of the tables `$1`: whether it is part of another, and its size.
const INDEXES: &str = "
    SELECT indexrelid, relispartition, pg_relation_size(indexrelid) FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indexrelid IN (
        SELECT objid FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass
          AND attrelid = ANY($1) AND attname = $2)";

/// Why PostgreSQL would refuse to drop that column from the first of those tables and make it anew.
const OBSTACLES: &str = "
    WITH searched AS (SELECT * FROM pg_attribute WHERE attrelid = ANY($1) AND attname = $2)
    SELECT CASE WHEN rule.rulename = '_RETURN' THEN format('the view `%s`', ev_class::regclass)
                ELSE 'the ' || pg_describe_object(classid, objid, objsubid) END || ' depends on the search column'
    FROM searched JOIN pg_depend used ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, attrelid, attnum)
    LEFT JOIN pg_rewrite rule ON (classid, objid) = ('pg_rewrite'::regclass, rule.oid)
    WHERE deptype = 'n' AND NOT EXISTS (
        SELECT FROM pg_depend part WHERE part.deptype IN ('a', 'i')
        AND (part.classid, part.objid, part.refobjid, part.refobjsubid) = (used.classid, used.objid, attrelid, attnum))
    UNION ALL
    SELECT format('the search column of `%s` is inherited, and cannot be dropped %s', attrelid::regclass,
                  CASE WHEN attrelid = ($1)[1] THEN 'there' ELSE 'with its parent''s' END)
    FROM searched WHERE attinhcount > 0 AND (attrelid = ($1)[1] OR attislocal)
    UNION ALL
    SELECT format('the table `%s` stores whole rows of `%s`', holder.oid::regclass, stored.oid::regclass)
    FROM pg_class stored JOIN pg_type ON pg_type.oid = stored.reltype
    JOIN pg_attribute ON atttypid IN (pg_type.oid, typarray) JOIN pg_class holder ON holder.oid = attrelid
    WHERE stored.oid = ANY($1) AND holder.relkind IN ('r', 'p', 'm')
    UNION ALL
    SELECT format('the role `%s` may not create an index in the schema `%s`', current_user, relnamespace::regnamespace)
    FROM pg_class WHERE oid = ANY($1) AND NOT has_schema_privilege(relnamespace, 'CREATE')
    LIMIT 1";

/// The column that search reads.
pub(crate) struct SearchColumn {
    table: Table,
    /// That table, its partitions and the tables that inherit from it.
    family: Vec<u32>,
    column: Column,
}

/// What a rewrite must leave as it was.
struct Snapshot {
    column: Option<Column>,
    indexes: Vec<Definition>,
    found: Vec<Binary>,
}

impl Snapshot {
    fn state(&self) -> IndexState {
        IndexState {
            definitions: digest(format!("{:?} {:?}", self.column, self.indexes)),
            found: self.found.len(),
            ids: digest(format!("{:?}", self.found)),
        }
    }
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
        let family = catalog::with_descendants(&client, &[table.oid]).await?;
        Ok(Self { table, family, column: column.clone() })
    }

    /// Why the rewrite cannot be done in this database, if it cannot.
    pub(crate) async fn obstacle(&self, database: &Database) -> Result<Option<String>> {
        let client = database.connect().await?;
        if let Some(lack) = rights::first_lacking(&client, Right::Alter, &self.family).await? {
            return Ok(Some(lack));
        }
        Ok(client.query_opt(OBSTACLES, &[&self.family, &self.column.name]).await?.map(|row| row.get(0)))
    }

    pub(crate) async fn sizes(&self, database: &Database) -> Result<Sizes> {
        let client = database.connect().await?;
        let indexes = client.query(INDEXES, &[&self.family, &self.column.name]).await?;
        let sql = "SELECT sum(pg_table_size(member))::bigint, pg_database_size(current_database())
                   FROM unnest($1::oid[]) AS member";
        let row = client.query_one(sql, &[&self.family]).await?;
        let search_index = indexes.iter().map(|index| index.get::<_, i64>(2)).sum();
        Ok(Sizes { table: row.get(0), search_index, database: row.get(1) })
    }

    /// Drops the column, adds it again and builds its indexes, in a transaction that is rolled back.
    /// Returns the times, and the state of the column on both sides.
    pub(crate) async fn rewrite(
        &self,
        database: &Database,
        find_phrase: &Sql,
        scope: Scope,
        artifacts: &Artifacts,
    ) -> Result<(RewriteTimes, Seen)> {
        let sizes = self.sizes(database).await?;
        let scope = scope.with("phrase", phrase(artifacts)?);
        let mut client = database.connect().await?;
        let transaction = client.transaction().await?;
        let before = self.snapshot(&transaction, find_phrase, &scope).await?;

        let table = &self.table.sql;
        let column = &self.column.sql;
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
        let build = Vec::from_iter(before.indexes.iter().map(|index| index.restore.as_str())).join("; ");
        let index_build = database.step("rebuilding its indexes", MAINTENANCE_GAUGE, run(&build)).await?;

        let after = self.snapshot(&transaction, find_phrase, &scope).await?;
        transaction.rollback().await?;
        let times = RewriteTimes { rewrite: rewrite.as_secs_f64(), index_build: index_build.as_secs_f64() };
        Ok((times, Seen::Rewrite { before: before.state(), after: after.state() }))
    }

    async fn snapshot(&self, client: &impl GenericClient, find_phrase: &Sql, scope: &Scope) -> Result<Snapshot> {
        let columns = self.table.columns(client).await?;
        let indexes = client.query(INDEXES, &[&self.family, &self.column.name]).await?;
        let roots = Vec::from_iter(indexes.iter().filter(|index| !index.get::<_, bool>(1)).map(|index| index.get(0)));
        let found = sql::rows(client, KEY, find_phrase, scope).await?;
        let mut found = found.iter().map(|row| row.try_get(0)).collect::<Result<Vec<_>, _>>().context(KEY)?;
        found.sort();
        Ok(Snapshot {
            column: columns.into_iter().find(|column| column.name == self.column.name),
            indexes: definitions::indexes(client, &roots).await?,
            found,
        })
    }
}

/// The two adjacent words of the first live message that are longest, and so the rarest.
fn phrase(artifacts: &Artifacts) -> Result<String> {
    let batch = artifacts.messages(&artifacts.parts[0], None)?.next().context("the corpus is empty")??;
    let message = Message::from_batch(&batch)?.into_iter().find(|message| !message.deleted);
    let content = made_up_part(&message.context("the corpus starts with no live message")?.content).to_lowercase();
    let words: Vec<_> = content.trim_end_matches(['.', '?']).split(' ').collect();
    Ok(words.windows(2).map(|pair| pair.join(" ")).max_by_key(String::len).unwrap_or_default())
}
