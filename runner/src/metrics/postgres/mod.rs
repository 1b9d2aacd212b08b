//! What PostgreSQL did during each phase, from its own statistics: `postgres.json` in the run folder.

mod counters;
mod hints;
mod settling;

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use schemars::JsonSchema;
use searchbench_shared::scenario::{PhaseKind, Plan, Scenario};
use serde::{Deserialize, Serialize};

pub(crate) use counters::with_extension;

use self::counters::Counters;
use super::Metrics;
use crate::postgres::Database;
use crate::report::note;
use crate::report::words::clipped;
use crate::secrets::Secrets;
use crate::system::files::{self, Readers};
use crate::target::Target;

const FILE: &str = "postgres.json";
const FORMAT: u32 = 1;
const TOP_STATEMENTS: usize = 5;
const STATEMENT_LETTERS: usize = 400;
/// The counts of one second may belong to another phase. From this length on, they cannot tip the balance.
const MIN_VECTOR_SECONDS: f64 = 3.0;
/// A phase in which a smaller share of the searches used a vector index counts as one without.
pub(crate) const MOSTLY: f64 = 0.5;

/// What PostgreSQL counted during one phase.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Activity {
    pub(crate) phase: String,
    /// Between the two readings, the warm-up included.
    pub(crate) seconds: f64,
    /// Whether the counts are all of this phase's, and none of an earlier one's. Otherwise the last second of each
    /// connection's work may show in a later phase.
    #[serde(default)]
    pub(crate) is_complete: bool,
    /// The tables that were scanned.
    pub(crate) tables: Vec<TableScans>,
    pub(crate) text_indexes: Vec<TextIndex>,
    /// Pages of tables and indexes that were in `shared_buffers`.
    pub(crate) buffer_hits: i64,
    /// Those that were not.
    pub(crate) buffer_reads: i64,
    pub(crate) temp_files: i64,
    pub(crate) temp_bytes: i64,
    /// Those that took the most time. Null without `pg_stat_statements`, or without the right to read it.
    pub(crate) statements: Option<Vec<Statement>>,
    /// Whether the statements are left out because the role lacks `pg_read_all_stats`.
    #[serde(default)]
    pub(crate) lacks_read_all_stats: bool,
}

/// How one table was read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TableScans {
    pub(crate) name: String,
    pub(crate) index_scans: i64,
    pub(crate) sequential_scans: i64,
}

/// An index of a kind that can search text or vectors: any but B-tree, hash and BRIN.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TextIndex {
    pub(crate) name: String,
    pub(crate) table: String,
    /// The planner's estimate.
    pub(crate) table_rows: i64,
    /// Whether that is the table of the target's `search_index`. Null if it names none.
    pub(crate) on_messages: Option<bool>,
    /// Whether it is one of pgvector's.
    #[serde(default)]
    pub(crate) is_vector: bool,
    pub(crate) scans: i64,
    /// GIN's pending list before or after the phase, whichever was longer. Null for another kind
    /// of index, or if the role may not use `pgstattuple`.
    pub(crate) pending_pages: Option<i64>,
}

/// One statement, with placeholders for its values.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Statement {
    pub(crate) sql: String,
    pub(crate) calls: i64,
    pub(crate) total_ms: f64,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    phases: Vec<Activity>,
}

impl Activity {
    /// That of each phase of a run. There is none without a database.
    pub(crate) fn read(run: &Path) -> Result<Vec<Self>> {
        let path = run.join(FILE);
        Ok(if path.exists() { files::read_json::<Saved>(&path, FORMAT)?.phases } else { vec![] })
    }

    /// What the evidence of a run lacks, in sentences.
    pub(crate) fn notes(phases: &[Self]) -> Vec<String> {
        let incomplete = phases.iter().filter(|activity| !activity.is_complete);
        let incomplete = Vec::from_iter(incomplete.map(|activity| activity.phase.as_str()));
        let counts = (!incomplete.is_empty()).then(|| {
            format!(
                "PostgreSQL's counts are incomplete for {}: the last second of a phase may show in a later one.",
                incomplete.join(", ")
            )
        });
        let statements = phases.iter().any(|activity| activity.lacks_read_all_stats).then(|| {
            "The slowest statements are left out: grant pg_read_all_stats to the role that searchbench connects as."
                .into()
        });
        counts.into_iter().chain(statements).collect()
    }

    /// Adds the totals as metrics. Without any scan nothing was counted, so they have no value.
    pub(crate) fn measure(&self, plan: &Plan, metrics: &mut Metrics) {
        let counted = |count: i64| if self.tables.is_empty() { f64::NAN } else { count as f64 };
        let pending = self.text_indexes.iter().filter_map(|index| index.pending_pages).max();
        for (name, value) in [
            ("index_scans", counted(self.tables.iter().map(|table| table.index_scans).sum())),
            ("text_index_scans", counted(self.scans_of(false))),
            ("sequential_scans", counted(self.tables.iter().map(|table| table.sequential_scans).sum())),
            ("buffer_hit_share", counted(self.buffer_hits) / counted(self.buffer_hits + self.buffer_reads)),
            ("temp_files", counted(self.temp_files)),
            ("temp_bytes", counted(self.temp_bytes)),
            ("pending_pages", pending.map_or(f64::NAN, |pages| pages as f64)),
        ] {
            metrics.plain(&format!("{}.postgres.{name}", self.phase), value);
        }
        if plan.kind == PhaseKind::Semantic {
            let share = self.vector_index_share(plan).unwrap_or(f64::NAN);
            metrics.plain(&format!("{}.postgres.vector_index_share", self.phase), share);
        }
    }

    fn scans_of(&self, vector_indexes: bool) -> i64 {
        self.text_indexes.iter().filter(|index| index.is_vector == vector_indexes).map(|index| index.scans).sum()
    }

    /// About which share of a semantic phase's searches went through a vector index, if there is one.
    fn vector_index_share(&self, plan: &Plan) -> Option<f64> {
        let is_counted = self.seconds >= MIN_VECTOR_SECONDS && !self.tables.is_empty();
        let is_known = is_counted && plan.expects_hits && self.text_indexes.iter().any(|index| index.is_vector);
        is_known.then(|| (self.scans_of(true) as f64 / f64::from(plan.requests())).clamp(0.0, 1.0))
    }
}

/// Reads PostgreSQL's statistics on both sides of a phase.
pub(crate) struct Observer<'a> {
    pub(crate) database: Option<&'a Database>,
    pub(crate) scenario: &'a Scenario,
    pub(crate) target: &'a Target,
    pub(crate) secrets: &'a Secrets,
    pub(crate) run_folder: &'a Path,
}

impl Observer<'_> {
    /// Does `work`, and saves what PostgreSQL did meanwhile.
    pub(crate) async fn phase(&self, plan: &Plan, work: impl Future<Output = Result<()>>) -> Result<()> {
        let Some(before) = self.counters(plan).await else { return work.await };
        let start = Instant::now();
        work.await?;
        let elapsed = start.elapsed();
        let Some(after) = self.counters(plan).await else { return Ok(()) };
        let mut activity = after.since(&before, &plan.name, elapsed);
        if let Some(statements) = &mut activity.statements {
            statements.truncate(TOP_STATEMENTS);
            let mask = self.secrets.mask();
            statements
                .iter_mut()
                .for_each(|statement| statement.sql = clipped(&mask.text(&statement.sql), STATEMENT_LETTERS));
        }
        let phases = [Activity::read(self.run_folder)?, vec![activity]].concat();
        files::write_json(&self.run_folder.join(FILE), Readers::Anyone, &Saved { format: FORMAT, phases })
    }

    /// The statistics only explain a result, so a run goes on without them.
    async fn counters(&self, plan: &Plan) -> Option<Counters> {
        let messages = self.target.file.search_index.as_ref().map(|index| index.table.as_str());
        let explain = |error: &anyhow::Error| {
            note(&format!("cannot read PostgreSQL's statistics: {}", self.secrets.describe(error)));
        };
        let database = self.database?;
        let reading = async {
            let is_settled = settling::is_worth_it(plan, self.scenario) && settling::wait(database).await?;
            Counters::read(database, messages, is_settled).await
        };
        reading.await.inspect_err(explain).ok()
    }
}
