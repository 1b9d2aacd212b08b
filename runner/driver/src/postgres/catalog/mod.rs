//! What PostgreSQL's catalog says about a target's tables.

pub(crate) mod definitions;
pub(crate) mod rights;

use anyhow::{Context, Result};
use searchbench_shared::document::suggest;
use searchbench_shared::refuse;
use tokio_postgres::GenericClient;
use tokio_postgres::types::Type;

/// A table that exists, and whose rows this role sees in full.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub(crate) oid: u32,
    /// Its name, quoted for SQL.
    pub(crate) sql: String,
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Column {
    pub(crate) name: String,
    /// Its name, quoted for SQL.
    pub(crate) sql: String,
    /// Its type without any length, so that a cast to it cuts nothing off.
    pub(crate) cast: String,
    /// Its type, or that under its domain, if PostgreSQL has it built in.
    pub(crate) built_in: Option<Type>,
    /// For pgvector's `vector`: its dimensions, if it states them.
    pub(crate) vector: Option<Option<u32>>,
    /// For a stored generated column: what follows its name in `ADD COLUMN`, up to the statement's end.
    pub(crate) generated: Option<String>,
}

impl Table {
    pub(crate) async fn find(client: &impl GenericClient, name: &str) -> Result<Option<Self>> {
        let sql = "SELECT oid, oid::regclass::text, row_security_active(oid) FROM pg_class WHERE oid = to_regclass($1)";
        let row =
            client.query_opt(sql, &[&name]).await.with_context(|| format!("cannot look up the table `{name}`"))?;
        let Some(row) = row else { return Ok(None) };
        if row.get(2) {
            refuse!(
                "the table `{name}` has row-level security, under which PostgreSQL refuses COPY and hides rows; \
                 connect as a role with BYPASSRLS"
            );
        }
        Ok(Some(Self { oid: row.get(0), sql: row.get(1) }))
    }

    pub(crate) async fn with_oid(client: &impl GenericClient, oid: u32) -> Result<Self> {
        let name: String = client.query_one("SELECT $1::oid::regclass::text", &[&oid]).await?.get(0);
        Self::find(client, &name).await?.with_context(|| format!("the table `{name}` is gone"))
    }

    /// Whether `condition` holds for any row.
    pub(crate) async fn has_row(&self, client: &impl GenericClient, condition: &str) -> Result<bool> {
        let row = client.query_one(&format!("SELECT EXISTS (SELECT FROM {} WHERE {condition})", self.sql), &[]).await;
        Ok(row.with_context(|| format!("cannot tell whose rows the table `{}` holds", self.sql))?.get(0))
    }

    pub(crate) async fn columns(&self, client: &impl GenericClient) -> Result<Vec<Column>> {
        let sql = "
            SELECT attname::text, quote_ident(attname), format_type(atttypid, -1),
                   CASE WHEN typtype = 'd' THEN typbasetype ELSE atttypid END,
                   CASE WHEN attgenerated = 's' THEN concat(
                       format_type(atttypid, atttypmod),
                       CASE attcompression WHEN 'l' THEN ' COMPRESSION lz4' WHEN 'p' THEN ' COMPRESSION pglz' END,
                       CASE WHEN attcollation <> typcollation THEN ' COLLATE ' || attcollation::regcollation END,
                       ' GENERATED ALWAYS AS (', pg_get_expr(adbin, adrelid), ') STORED',
                       CASE WHEN attnotnull THEN ' NOT NULL' END,
                       CASE WHEN attstattarget >= 0 THEN format(', ALTER %I SET STATISTICS %s', attname, attstattarget) END,
                       CASE WHEN attstorage <> typstorage THEN format(', ALTER %I SET STORAGE %s', attname,
                           CASE attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END)
                       END) END,
                   CASE WHEN typsend::text ~ '(^|[.])vector_send$' THEN greatest(atttypmod, typtypmod) END
            FROM pg_attribute
            JOIN pg_type ON pg_type.oid = atttypid
            LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
            WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum";
        let rows = client.query(sql, &[&self.oid]).await?;
        let column = |row: tokio_postgres::Row| Column {
            name: row.get(0),
            sql: row.get(1),
            cast: row.get(2),
            built_in: Type::from_oid(row.get(3)),
            generated: row.get(4),
            vector: row.get::<_, Option<i32>>(5).map(|dimensions| dimensions.try_into().ok()),
        };
        Ok(rows.into_iter().map(column).collect())
    }
}

/// These tables, and after them their partitions and the tables that inherit from them.
pub(crate) async fn with_descendants(client: &impl GenericClient, tables: &[u32]) -> Result<Vec<u32>> {
    let sql = "WITH RECURSIVE family (member) AS (
                   SELECT unnest($1::oid[]) UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member)
               SELECT member FROM family";
    Ok(client.query(sql, &[&tables]).await?.iter().map(|row| row.get(0)).collect())
}

/// The column `name`, or what to tell the user.
pub(crate) fn column_named<'a>(columns: &'a [Column], name: &str) -> Result<&'a Column, String> {
    columns.iter().find(|column| column.name == name).ok_or_else(|| {
        format!("the table has no column `{name}`; {}", suggest(name, columns.iter().map(|column| &column.name)))
    })
}

/// What to tell the user about a table that is missing.
pub(crate) fn no_table(name: &str) -> String {
    format!("the database has no table `{name}`, though the server has started; correct the name")
}
