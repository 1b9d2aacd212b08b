//! What a target file can put into a column of COPY.

use indexmap::IndexMap;
use schemars::JsonSchema;
use searchbench_shared::document::suggest;
use serde::Deserialize;
use serde_json::Value;

/// The name of a source, or a table that says more.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a source's name, or a table with `from` or `value`")]
pub(crate) enum ColumnSpec {
    Name(String),
    Table {
        /// The name of a source.
        from: Option<String>,
        /// A constant, in the text form of the column's type.
        value: Option<Value>,
        /// What to write for each value of the source.
        map: Option<IndexMap<String, Value>>,
        /// Whether a message that is not deleted gets NULL.
        #[serde(default)]
        only_deleted: bool,
    },
}

/// A value that differs from row to row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Field {
    Id,
    ClientMsgId,
    MessageIndex,
    ThreadIndex,
    ThreadSeq,
    LastMessageSeq,
    MessageCount,
    CreatedAt,
    LastActivityAt,
    Content,
    ContentSha256,
    Title,
    Embedding,
}

/// Something that a row belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Entity {
    Space,
    Channel,
    Author,
    Thread,
}

/// Where a column's values come from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    Field(Field),
    /// A member of an entity, given or captured.
    Member(Entity, String),
    Language,
    Deleted,
    Constant(Value),
}

impl ColumnSpec {
    pub(crate) fn source(&self) -> Result<Source, String> {
        let name = match self {
            Self::Name(name) | Self::Table { from: Some(name), value: None, .. } => name,
            Self::Table { from: None, value: Some(value), .. } => return Ok(Source::Constant(value.clone())),
            Self::Table { .. } => return Err("give either `from` or `value`".into()),
        };
        let source = match (name.as_str(), name.split_once('.')) {
            ("language", _) => Ok(Source::Language),
            ("deleted", _) => Ok(Source::Deleted),
            (_, Some((entity, member))) => entity.parse().map(|entity| Source::Member(entity, member.into())),
            (field, None) => field.parse().map(Source::Field),
        };
        source.map_err(|_| format!("`{name}` is not a source"))
    }

    pub(super) fn is_time(&self) -> bool {
        self.source() == Ok(Source::Field(Field::CreatedAt))
    }

    pub(crate) fn is_embedding(&self) -> bool {
        self.source() == Ok(Source::Field(Field::Embedding))
    }

    pub(crate) fn map(&self) -> Option<&IndexMap<String, Value>> {
        match self {
            Self::Table { map, .. } => map.as_ref(),
            Self::Name(_) => None,
        }
    }

    pub(crate) fn only_deleted(&self) -> bool {
        matches!(self, Self::Table { only_deleted: true, .. })
    }

    /// Checks the column against the names of the sources that its table has.
    pub(super) fn validate(&self, sources: &[String]) -> Result<(), String> {
        if let Self::Name(name) | Self::Table { from: Some(name), .. } = self
            && !sources.contains(name)
        {
            return Err(format!("`{name}` is not a source for this table; {}", suggest(name, sources)));
        }
        match self.source()? {
            Source::Field(_) if self.map().is_some() => Err("this source differs per row; remove `map`".into()),
            _ if self.only_deleted() && !sources.iter().any(|name| name == "deleted") => {
                Err("only messages are deleted; remove `only_deleted`".into())
            }
            _ => Ok(()),
        }
    }
}
