//! Compiles a target's COPY columns against the catalog, so that no template runs per row.

use anyhow::{Context, Result};
use searchbench_history::Members;
use searchbench_shared::artifacts::{Language, Thread};
use searchbench_shared::document::Problem;
use searchbench_shared::scenario::Embeddings;
use searchbench_shared::text::text_of;
use searchbench_shared::timeline::Offset;
use tokio_postgres::Client;

use super::encode::{Cells, Encoder, Filler, Key, Wire};
use crate::entities::Entities;
use crate::postgres::catalog::{self, Column, Table};
use crate::postgres::sql::Binary;
use crate::target_file::{ColumnSpec, Copy, Entity, Source, Target};

/// One COPY table whose columns exist and suit their sources.
pub(super) struct Mapping<'a> {
    pub(super) table: Table,
    columns: Vec<(Column, Source, &'a ColumnSpec)>,
}

impl<'a> Mapping<'a> {
    /// Without `embeddings`, a column for them is left to its default.
    pub(super) async fn inspect(
        client: &Client,
        target: &Target,
        embeddings: Option<Embeddings>,
        (rows, copy): (&str, &'a Copy),
    ) -> Result<Self> {
        let blame =
            |key: &str, message| target.document.blame(Problem::new(format!("load.copy.{rows}.{key}"), message));
        let table = Table::find(client, &copy.table).await?;
        let table = table.ok_or_else(|| blame("table", catalog::no_table(&copy.table)))?;
        let existing = table.columns(client).await?;
        let filled = copy.columns.iter().filter(|(_, spec)| embeddings.is_some() || !spec.is_embedding());
        let columns = filled.map(|(name, spec)| {
            let check = || {
                let column = catalog::column_named(&existing, name)?;
                let source = spec.source()?;
                if column.generated.is_some() {
                    return Err("PostgreSQL generates this column; remove it here".into());
                }
                if let Source::Field(field) = source {
                    Wire::of(field, column)?;
                }
                if let Some((has, Embeddings { dimensions, .. })) = column.vector.flatten().zip(embeddings)
                    && spec.is_embedding()
                    && has != dimensions
                {
                    return Err(format!(
                        "the column holds vectors of {has} dimensions, and the corpus has {dimensions}; set \
                         corpus.embeddings.dimensions = {has}"
                    ));
                }
                Ok((column.clone(), source, spec))
            };
            check().map_err(|message| blame(&format!("columns.{name}"), message))
        });
        Ok(Self { columns: columns.collect::<Result<_, _>>()?, table })
    }

    /// The encoder for this table, once seeding has captured the ids.
    pub(super) async fn bind(
        &self,
        client: &Client,
        entities: &Entities,
        threads: &[Thread],
        offset: Offset,
    ) -> Result<Encoder> {
        let mut fillers = Vec::new();
        for (column, source, spec) in &self.columns {
            let cells = async {
                let (key, texts) = match source {
                    Source::Field(field) => {
                        return Ok(Cells::Field(*field, Wire::of(*field, column).map_err(anyhow::Error::msg)?));
                    }
                    Source::Constant(value) => (Key::Constant, vec![Some(constant(value))]),
                    Source::Language => {
                        (Key::Language, Language::ALL.iter().map(|label| Some(label.to_string())).collect())
                    }
                    Source::Deleted => (Key::Deleted, vec![Some(false.to_string()), Some(true.to_string())]),
                    Source::Member(entity, member) => members(*entity, member, entities, threads, offset)?,
                };
                let mapped = texts.into_iter().map(|text| match (text, spec.map()) {
                    (Some(text), Some(map)) => {
                        map.get(&text).map(constant).map(Some).with_context(|| format!("`map` lacks `{text}`"))
                    }
                    (text, _) => Ok(text),
                });
                Ok(Cells::Lookup(key, to_binary(client, column, &mapped.collect::<Result<Vec<_>>>()?).await?))
            };
            let cells: Result<_> = cells.await;
            let cells = cells.with_context(|| format!("cannot fill {}.{}", self.table.sql, column.sql))?;
            fillers.push(Filler { cells, only_deleted: spec.only_deleted() });
        }
        let names = Vec::from_iter(self.columns.iter().map(|(column, ..)| column.sql.as_str())).join(", ");
        Ok(Encoder {
            statement: format!("COPY {} ({names}) FROM STDIN (FORMAT binary)", self.table.sql),
            fillers,
            offset,
            seq_bases: threads.iter().map(|thread| entities.seq_base(thread)).collect::<Result<_>>()?,
        })
    }
}

/// The text form of a constant. A table or list is meant for a JSON column.
fn constant(value: &serde_json::Value) -> String {
    text_of(value).unwrap_or_else(|| value.to_string())
}

/// One member of every entity of a kind, and what a row finds its own by.
fn members(
    entity: Entity,
    member: &str,
    entities: &Entities,
    threads: &[Thread],
    offset: Offset,
) -> Result<(Key, Vec<Option<String>>)> {
    let world = &entities.world;
    let pick = |mut members: Members| members.remove(member);
    let channels = world.channels.iter();
    Ok(match entity {
        Entity::Space => (Key::Channel, channels.map(|channel| pick(entities.space(channel.space_index))).collect()),
        Entity::Channel => {
            (Key::Channel, channels.map(|channel| pick(entities.channel(channel.channel_index))).collect())
        }
        Entity::Author => (Key::Author, world.users.iter().map(|user| pick(entities.user(user.user_index))).collect()),
        Entity::Thread => {
            let ids = threads.iter().map(|thread| entities.thread_id(thread, offset).map(Some));
            (Key::Thread, ids.collect::<Result<_>>()?)
        }
    })
}

/// Has PostgreSQL itself encode the values. That covers every type, and finds the OID of a
/// `regconfig` in this very database.
async fn to_binary(client: &Client, column: &Column, texts: &[Option<String>]) -> Result<Vec<Option<Binary>>> {
    const AT_A_TIME: usize = 100_000;
    let sql = format!("SELECT text::{} FROM unnest($1::text[]) WITH ORDINALITY AS t (text, n) ORDER BY n", column.cast);
    let mut values = Vec::with_capacity(texts.len());
    for texts in texts.chunks(AT_A_TIME) {
        values.extend(client.query(&sql, &[&texts]).await?.iter().map(|row| row.get::<_, Option<Binary>>(0)));
    }
    Ok(values)
}
