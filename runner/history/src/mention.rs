//! What an answer holds of the loaded world beside the ids of its hits.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use searchbench_shared::label;
use searchbench_shared::table::Cell;
use searchbench_shared::table::arrow_array::{Array, ArrayRef};
use searchbench_shared::table::arrow_schema::Field;
use serde::{Deserialize, Serialize};

label! {
    /// Something by which an answer can give an item or a place away.
    Part {
        /// A message's id.
        Id,
        /// The canary of its text.
        Text,
        /// The canary of a private note on it.
        Note,
        /// A post's id.
        PostId,
        /// The canary of its title.
        Title,
        /// A channel's id.
        ChannelId,
        /// Its name.
        ChannelName,
        /// A space's id.
        SpaceId,
        /// Its name.
        SpaceName,
        /// The probe's term, which occurs in one space alone.
        ProbeTerm,
    }
}

/// A part that stands somewhere in an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mention {
    /// What the answer holds.
    pub part: Part,
    /// The index of the message, thread, channel or space that it belongs to.
    pub index: u32,
    /// Where: a JSON path, or else `the body` or `a header`.
    pub path: String,
}

/// The form that a table holds, such as `post_id 17 $.items[*].thread_id`.
impl fmt::Display for Mention {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {} {}", self.part, self.index, self.path)
    }
}

impl FromStr for Mention {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut fields = text.splitn(3, ' ');
        let mut field = || fields.next().context("a mention lacks a field");
        Ok(Self { part: field()?.parse()?, index: field()?.parse()?, path: field()?.into() })
    }
}

/// The mentions of one answer, each part once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mentions(pub Vec<Mention>);

impl Mentions {
    /// Whether the answer holds this part of what has `index`.
    pub fn has(&self, part: Part, index: u32) -> bool {
        self.0.iter().any(|mention| mention.part == part && mention.index == index)
    }
}

impl Cell for Mentions {
    fn field(name: &str) -> Field {
        Vec::<String>::field(name)
    }

    fn column(values: &[Option<&Self>]) -> ArrayRef {
        let spell = |mentions: &Self| Vec::from_iter(mentions.0.iter().map(Mention::to_string));
        let lists = Vec::from_iter(values.iter().map(|value| value.map(spell)));
        Vec::<String>::column(&Vec::from_iter(lists.iter().map(Option::as_ref)))
    }

    fn read(column: &dyn Array, row: usize) -> Result<Self> {
        Vec::<String>::read(column, row)?.iter().map(|text| text.parse()).collect::<Result<_>>().map(Self)
    }
}
