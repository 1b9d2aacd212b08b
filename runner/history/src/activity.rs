//! `postgres.json`: what PostgreSQL did during each phase, from its own statistics.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::files::{self, Readers};

const FILE: &str = "postgres.json";
const FORMAT: u32 = 1;

/// What PostgreSQL counted during one phase.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    /// The phase's name.
    pub phase: String,
    /// Between the two readings, the warm-up included.
    pub seconds: f64,
    /// Whether the counts are all of this phase's, and none of an earlier one's. Otherwise the last second of each
    /// connection's work may show in a later phase.
    #[serde(default)]
    pub is_complete: bool,
    /// The tables that were scanned.
    pub tables: Vec<TableScans>,
    /// The indexes that can search text or vectors.
    pub text_indexes: Vec<TextIndex>,
    /// Pages of tables and indexes that were in `shared_buffers`.
    pub buffer_hits: i64,
    /// Those that were not.
    pub buffer_reads: i64,
    /// The files that sorts and hashes spilled into.
    pub temp_files: i64,
    /// Their size.
    pub temp_bytes: i64,
    /// Those that took the most time. Null without `pg_stat_statements`, or without the right to read it.
    pub statements: Option<Vec<Statement>>,
    /// Whether the statements are left out because the role lacks `pg_read_all_stats`.
    #[serde(default)]
    pub lacks_read_all_stats: bool,
}

/// How one table was read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TableScans {
    /// Its name.
    pub name: String,
    /// The scans through any of its indexes.
    pub index_scans: i64,
    /// The scans of the whole table.
    pub sequential_scans: i64,
}

/// An index of a kind that can search text or vectors: any but B-tree, hash and BRIN.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TextIndex {
    /// Its name.
    pub name: String,
    /// The table that it is on.
    pub table: String,
    /// The planner's estimate.
    pub table_rows: i64,
    /// Whether that is the table of the target's `search_index`. Null if it names none.
    pub on_messages: Option<bool>,
    /// Whether it is one of pgvector's.
    #[serde(default)]
    pub is_vector: bool,
    /// How often it was scanned.
    pub scans: i64,
    /// GIN's pending list before or after the phase, whichever was longer. Null for another kind
    /// of index, or if the role may not use `pgstattuple`.
    pub pending_pages: Option<i64>,
}

/// One statement, with placeholders for its values.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Statement {
    /// Its text.
    pub sql: String,
    /// How often it ran.
    pub calls: i64,
    /// The time of all those calls.
    pub total_ms: f64,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    phases: Vec<Activity>,
}

impl Activity {
    /// The activity of each phase of a run. There is none without a database.
    pub fn read(run: &Path) -> Result<Vec<Self>> {
        let path = run.join(FILE);
        Ok(if path.exists() { files::read_json::<Saved>(&path, FORMAT)?.phases } else { vec![] })
    }

    /// Adds this phase to the file in a run folder.
    pub fn append_to(self, run: &Path) -> Result<()> {
        let mut phases = Self::read(run)?;
        phases.push(self);
        files::write_json(&run.join(FILE), Readers::Anyone, &Saved { format: FORMAT, phases })
    }
}
