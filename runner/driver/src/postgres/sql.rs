//! Runs the statements of a target file.

use std::error::Error;

use anyhow::{Context, Result};
use bytes::BytesMut;
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{GenericClient, Row};

use crate::target_file::{Scope, Sql};

type WireError = Box<dyn Error + Sync + Send>;

/// The rows of the statement that the target file has at `key`.
pub(crate) async fn rows(client: &impl GenericClient, key: &str, sql: &Sql, scope: &Scope) -> Result<Vec<Row>> {
    let attempt = async {
        let params = sql.params.iter().map(|param| param.render(scope).map(Text)).collect::<Result<Vec<_>>>()?;
        let params: Vec<_> = params.iter().map(|param| param as &(dyn ToSql + Sync)).collect();
        anyhow::Ok(client.query(&sql.sql, &params).await?)
    };
    attempt.await.with_context(|| format!("the target's `{key}` failed"))
}

/// The first value of its first row, if there is one.
pub(crate) async fn value<T>(client: &impl GenericClient, key: &str, sql: &Sql, scope: &Scope) -> Result<Option<T>>
where
    T: for<'a> FromSql<'a>,
{
    let rows = rows(client, key, sql, scope).await?;
    let value = rows.first().map_or(Ok(None), |row| row.try_get(0));
    value.with_context(|| format!("the target's `{key}` gives a value of another type"))
}

/// A parameter in text form, which PostgreSQL reads as whatever type the statement wants.
#[derive(Debug)]
struct Text(String);

impl ToSql for Text {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, WireError> {
        out.extend_from_slice(self.0.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

/// A value of any type in its binary form, which is also its form in binary COPY.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Binary(pub(crate) Box<[u8]>);

impl FromSql<'_> for Binary {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, WireError> {
        Ok(Self(raw.into()))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
