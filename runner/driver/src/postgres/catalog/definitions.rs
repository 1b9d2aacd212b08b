//! The statements that take an index, key or trigger away, and those that bring it back whole. They hold
//! under the search path that they were read with.

use anyhow::Result;
use tokio_postgres::GenericClient;

/// SQL that holds for a row of `pg_trigger` if that trigger is on and belongs to TRUNCATE.
pub(super) const FIRES_ON_TRUNCATE: &str = "tgtype & 32 <> 0 AND tgenabled <> 'D'";

/// An index's own definition lacks all that follows it here. The indexes of partitions come first: that of
/// their parent then adopts them, and builds one for any partition that is new.
const INDEXES: &str = "
    SELECT format('DROP INDEX %s', root::regclass), string_agg(concat_ws('; ',
        format('SET LOCAL default_tablespace = %L', coalesce(spcname, '')),
        regexp_replace(pg_get_indexdef(indexrelid), ' ON ONLY ', ' ON '),
        (SELECT string_agg(format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', id, attnum, attstattarget), '; '
                           ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = indexrelid AND attstattarget >= 0),
        (SELECT string_agg(format('ALTER INDEX %s DEPENDS ON EXTENSION %I', id, extname), '; ' ORDER BY extname)
         FROM pg_depend JOIN pg_extension ON pg_extension.oid = refobjid
         WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND deptype = 'x'),
        CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END,
        CASE WHEN indisreplident THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', indrelid::regclass, relname) END,
        format('COMMENT ON INDEX %s IS %L', id, obj_description(indexrelid, 'pg_class'))
    ), '; ' ORDER BY level DESC, id::text)
    FROM unnest($1::oid[]) AS root
    CROSS JOIN LATERAL (SELECT root::regclass, 0
                        UNION ALL SELECT relid, level FROM pg_partition_tree(root) WHERE level > 0
                       ) AS tree (id, level)
    JOIN pg_index ON indexrelid = id JOIN pg_class ON pg_class.oid = id
    LEFT JOIN pg_tablespace ON pg_tablespace.oid = reltablespace
    GROUP BY root ORDER BY 1";

const FOREIGN_KEYS: &str = "
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
                  conrelid::regclass, conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))
    FROM pg_constraint WHERE oid = ANY($1) ORDER BY oid";

/// One index, key or trigger.
#[derive(Debug, PartialEq)]
pub(crate) struct Definition {
    pub(crate) remove: String,
    /// Statements for one transaction.
    pub(crate) restore: String,
}

/// The definitions of these indexes, each with the indexes that are its partitions.
pub(crate) async fn indexes(client: &impl GenericClient, indexes: &[u32]) -> Result<Vec<Definition>> {
    read(client, INDEXES, indexes).await
}

pub(crate) async fn foreign_keys(client: &impl GenericClient, keys: &[u32]) -> Result<Vec<Definition>> {
    read(client, FOREIGN_KEYS, keys).await
}

/// Those that switch off and on the triggers which a TRUNCATE of `tables` would fire.
pub(crate) async fn truncate_triggers(client: &impl GenericClient, tables: &[u32]) -> Result<Vec<Definition>> {
    let sql = format!(
        "SELECT format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', tgrelid::regclass, tgname),
                format('ALTER TABLE ONLY %s ENABLE %s TRIGGER %I', tgrelid::regclass,
                       CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, tgname)
         FROM pg_trigger WHERE tgrelid = ANY($1) AND {FIRES_ON_TRUNCATE}"
    );
    read(client, &sql, tables).await
}

async fn read(client: &impl GenericClient, sql: &str, oids: &[u32]) -> Result<Vec<Definition>> {
    let rows = client.query(sql, &[&oids]).await?;
    Ok(rows.iter().map(|row| Definition { remove: row.get(0), restore: row.get(1) }).collect())
}
