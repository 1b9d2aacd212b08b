//! Tells the tool's rows from others, by the record.

use anyhow::Result;
use tokio_postgres::{GenericClient, Transaction};

use crate::postgres::catalog::Table;

/// The condition that leaves it to the record, and the one that keeps every row.
pub(super) const ALWAYS: &str = "true";
pub(super) const NEVER: &str = "false";

pub(super) fn is_literally(condition: &str, literal: &str) -> bool {
    condition.trim().eq_ignore_ascii_case(literal)
}

/// SQL for the whole id of the transaction that wrote a row, of which `xmin` holds the lower half. A
/// row from before `origin` gets an id far in the future.
pub(super) fn writer(origin: i64) -> String {
    format!("(((xmin::text::bigint - {origin}) & {}) + {origin})", u32::MAX)
}

/// A table that the mark names.
pub(super) struct Marked {
    pub(super) table: Table,
    pub(super) condition: String,
    /// Whether the target lists it. Otherwise it was empty, and has a foreign key to a marked table.
    pub(super) is_declared: bool,
    /// The columns of its primary key, if it has one.
    key: Option<String>,
}

impl Marked {
    /// Those that still exist. The transaction gets the load's search path, since the conditions may
    /// name other tables.
    pub(super) async fn all(transaction: &Transaction<'_>) -> Result<Vec<Self>> {
        let path = "SELECT set_config('search_path', search_path, true) FROM searchbench_state.content";
        transaction.batch_execute(path).await?;
        let sql = "
            SELECT relation::oid, own_rows, is_declared,
                   (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
                    FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY(conkey)
                    WHERE conrelid = relation AND contype = 'p')
            FROM searchbench_state.content JOIN pg_class ON pg_class.oid = relation
            WHERE relkind IN ('r', 'p') ORDER BY content.ctid";
        let mut tables = Vec::new();
        for row in transaction.query(sql, &[]).await? {
            let table = Table::with_oid(transaction, row.get(0)).await?;
            tables.push(Self { table, condition: row.get(1), is_declared: row.get(2), key: row.get(3) });
        }
        Ok(tables)
    }

    /// SQL for a number that stays with a row when it is changed.
    fn digest(&self) -> Option<String> {
        self.key.as_ref().map(|key| format!("hashtextextended(ROW({key})::text COLLATE \"C\", tableoid::bigint)"))
    }

    /// SQL that holds for a row whose key is recorded as the tool's own, or else as foreign.
    fn has_key_among(&self, is_own: bool) -> String {
        let Some(digest) = self.digest() else { return NEVER.into() };
        let keys = format!("searchbench_state.keys WHERE relation::oid = {} AND is_own = {is_own}", self.table.oid);
        // The first part spares each row its digest while there is no such key.
        format!("(EXISTS (SELECT FROM {keys}) AND {digest} IN (SELECT unnest(digests) FROM {keys}))")
    }

    /// Records the keys of the `rows`, which is SQL that holds for them.
    async fn record_keys(&self, transaction: &Transaction<'_>, is_own: bool, rows: &str) -> Result<()> {
        let Some(digest) = self.digest().filter(|_| !is_literally(&self.condition, NEVER)) else { return Ok(()) };
        // One array could not hold the keys of the largest corpus.
        let sql = format!(
            "INSERT INTO searchbench_state.keys SELECT {}::oid, {is_own}, array_agg(digest)
             FROM (SELECT {digest} FROM {} WHERE {rows} OFFSET 0) AS found (digest) GROUP BY digest & 63",
            self.table.oid, self.table.sql
        );
        Ok(transaction.batch_execute(&sql).await?)
    }
}

/// The closed spans, as SQL that holds for a row which was written in one.
pub(super) struct Spans {
    while_adding: String,
    during_a_command: String,
}

impl Spans {
    /// A span counts only in the row that its closing wrote. In a restored dump, ids mean something else.
    pub(super) async fn read(client: &impl GenericClient) -> Result<Self> {
        let sql = "SELECT coalesce(min(first), 0), coalesce(range_agg(ids) FILTER (WHERE adds_rows), '{}')::text,
                          coalesce(range_agg(ids), '{}')::text
                   FROM searchbench_state.spans, int8range(first, last, '[]') AS ids WHERE spans.xmin = closed_by";
        let row = client.query_one(sql, &[]).await?;
        let within = |at: usize| format!("{} <@ '{}'::int8multirange", writer(row.get(0)), row.get::<_, &str>(at));
        Ok(Self { while_adding: within(1), during_a_command: within(2) })
    }

    /// SQL that holds for the tool's rows of one table: those that were written for it, and those of
    /// the load that were changed since. Between two commands a key may have gone to another row, so
    /// there it takes a condition that tells rows apart.
    pub(super) fn own_rows(&self, marked: &Marked) -> String {
        let is_foreign = marked.has_key_among(false);
        if marked.is_declared {
            return format!("(({}\n) AND {} AND NOT {is_foreign})", marked.condition, self.recorded(marked));
        }
        // A server may note each search, with a reference to the user who asked.
        let refers_to_ours = format!("({}) AND {}", marked.condition, self.during_a_command);
        format!("(({} OR {refers_to_ours}) AND NOT {is_foreign})", self.recorded(marked))
    }

    fn recorded(&self, marked: &Marked) -> String {
        let is_telling = marked.is_declared && !is_literally(&marked.condition, ALWAYS);
        let in_time = if is_telling { ALWAYS } else { &self.during_a_command };
        format!("({} OR {in_time} AND {})", self.while_adding, marked.has_key_among(true))
    }
}

/// Records the primary keys of the tool's rows, in eight bytes each, so that the server may change them.
pub(super) async fn record_keys(transaction: &Transaction<'_>) -> Result<()> {
    let Spans { while_adding, .. } = Spans::read(transaction).await?;
    for marked in Marked::all(transaction).await? {
        marked.record_keys(transaction, true, &while_adding).await?;
    }
    Ok(())
}

/// Records the primary keys of the rows that others have added, which a change at the wrong time would
/// otherwise make the tool's.
pub(super) async fn record_keys_of_others(transaction: &Transaction<'_>) -> Result<()> {
    let spans = Spans::read(transaction).await?;
    for marked in Marked::all(transaction).await? {
        let is_new = format!(
            "NOT ({} OR {} OR {})",
            spans.during_a_command,
            marked.has_key_among(true),
            marked.has_key_among(false)
        );
        marked.record_keys(transaction, false, &is_new).await?;
    }
    Ok(())
}
