//! What the connected role may do with a table, asked before the attempt.

use anyhow::Result;
use searchbench_shared::refuse;
use tokio_postgres::GenericClient;

const OWNS: &str = "pg_has_role(relowner, 'USAGE')";

/// Something that the tool does to a table.
#[derive(Clone, Copy)]
pub(crate) enum Right {
    Read,
    Insert,
    Truncate,
    /// PostgreSQL answers a vacuum without this right with a mere warning.
    Vacuum,
    Alter,
    /// To drop the table's foreign key for the moment in which the table that it points at is emptied.
    Detach,
}

impl Right {
    /// SQL that holds for the row of `pg_class` if the role has this right.
    fn test(self) -> String {
        match self {
            Self::Read => "has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT')".into(),
            Self::Insert => "has_any_column_privilege(oid, 'INSERT')".into(),
            // A trigger on TRUNCATE is switched off for the moment.
            Self::Truncate => format!(
                "has_table_privilege(oid, 'TRUNCATE')
                 AND ({OWNS} OR NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = pg_class.oid AND {}))",
                super::definitions::FIRES_ON_TRUNCATE
            ),
            Self::Vacuum => format!(
                "relkind NOT IN ('r', 'p') OR {OWNS}
                 OR (SELECT pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = current_database())
                 OR CASE WHEN current_setting('server_version_num')::int >= 170000
                         THEN has_table_privilege(oid, 'MAINTAIN') ELSE false END"
            ),
            Self::Alter | Self::Detach => OWNS.into(),
        }
    }

    fn refusal(self, table: &str) -> String {
        match self {
            Self::Read => format!("may not read the table `{table}`, so it cannot tell whose rows that holds"),
            Self::Insert => format!("may not insert into the table `{table}`"),
            Self::Truncate => format!("may not truncate the table `{table}`, so it could not remove a load"),
            Self::Vacuum => format!("does not own the table `{table}`, so PostgreSQL would not vacuum or analyze it"),
            Self::Alter => format!("does not own the table `{table}`"),
            Self::Detach => {
                format!("does not own the table `{table}`, whose foreign key keeps a load from being removed")
            }
        }
    }
}

/// What to tell the user about the first of `tables` on which the role lacks the right.
pub(crate) async fn first_lacking(client: &impl GenericClient, right: Right, tables: &[u32]) -> Result<Option<String>> {
    let sql = format!(
        "SELECT current_user::text, oid::regclass::text FROM pg_class WHERE oid = ANY($1) AND NOT ({})
         ORDER BY array_position($1, oid) LIMIT 1",
        right.test()
    );
    let row = client.query_opt(&sql, &[&tables]).await?;
    Ok(row.map(|row| format!("the role `{}` {}", row.get::<_, &str>(0), right.refusal(row.get(1)))))
}

/// Refuses a role that lacks the right on one of `tables`.
pub(crate) async fn require(client: &impl GenericClient, right: Right, tables: &[u32]) -> Result<()> {
    match first_lacking(client, right, tables).await? {
        Some(lack) => refuse!("{lack}; connect as the table's owner"),
        None => Ok(()),
    }
}
