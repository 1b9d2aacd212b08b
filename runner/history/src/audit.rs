//! What only an audit has: its reads, its rounds, and the texts of its queries.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use searchbench_shared::index::UserIndex;
use serde::{Deserialize, Serialize};

use crate::files::{self, Readers};

const FORMAT: u32 = 1;
const FILE: &str = "queries.json";

/// The answer to the target's `read_item`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Read {
    /// The account that asked, by its place in the target file.
    pub user_index: UserIndex,
    /// The item, as the hits of the history name it.
    pub item: String,
    /// Whether the server showed the item or refused it. Absent if it did neither.
    pub is_shown: Option<bool>,
    /// Absent if no answer came.
    pub status: Option<u16>,
}

/// A query that every account is to ask beside the schedule.
pub struct Round {
    /// Its name.
    pub query: String,
    /// The account that asks first. A cache that users share has its answer from then on.
    pub first: UserIndex,
    /// Whether each asks for the second page too.
    pub is_paged: bool,
}

#[derive(Serialize, Deserialize)]
struct Queries {
    format: u32,
    texts: BTreeMap<String, String>,
}

/// Saves the texts of an audit's queries by their names, for its owner alone.
pub fn write_queries(run: &Path, texts: &BTreeMap<String, String>) -> Result<()> {
    files::write_json(&run.join(FILE), Readers::Owner, &Queries { format: FORMAT, texts: texts.clone() })
}

/// The texts of an audit's queries, by their names.
pub fn read_queries(run: &Path) -> Result<BTreeMap<String, String>> {
    Ok(files::read_json::<Queries>(&run.join(FILE), FORMAT)?.texts)
}
