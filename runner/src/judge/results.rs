//! `results.json`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use searchbench_shared::artifacts::{Identity, corpus_folder};
use searchbench_shared::scenario::Scenario;
use serde::Serialize;

use super::budgets::BudgetRow;
use super::{Evidence, Verdict, verdict};
use crate::findings::Finding;
use crate::metrics::Clock;
use crate::record::{Command, Profile, Record, TargetSummary};
use crate::system::files::{self, Readers};

/// The version of the format of `results.json`.
const FORMAT: u32 = 1;

/// The outcome of one searchbench run.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Results {
    /// The version of this format.
    format: u32,
    pub(crate) verdict: Verdict,
    /// All that stands against a pass. The first decided the verdict.
    pub(crate) reasons: Vec<String>,
    pub(crate) command: Command,
    /// When the run started, in RFC 3339.
    started_at: String,
    /// The version of searchbench.
    version: &'static str,
    pub(crate) scenario: Scenario,
    pub(crate) target: TargetSummary,
    pub(crate) profile: Profile,
    /// The hash of all that shapes the corpus.
    corpus_key: String,
    /// The hash of all that shapes the schedules.
    workload_key: String,
    corpus_folder: PathBuf,
    /// Every number, by its dotted name.
    pub(crate) metrics: IndexMap<String, f64>,
    pub(crate) budgets: Vec<BudgetRow>,
    pub(crate) findings: Vec<Finding>,
    /// What some of the metrics mean for this run, in sentences.
    pub(crate) notes: Vec<String>,
}

impl Results {
    pub(super) fn new(record: &Record, evidence: Evidence) -> Self {
        let (scenario, metrics) = (&record.scenario, evidence.metrics(record, Clock::Due));
        let budgets = scenario.budgets.iter().filter(|_| record.command != Command::Load);
        let budgets: Vec<_> =
            budgets.map(|(name, budget)| BudgetRow::new(name, budget, &metrics, &evidence.phases)).collect();
        let (verdict, reasons) = verdict::decide(record, &evidence, &budgets);
        Self {
            format: FORMAT,
            verdict,
            reasons,
            command: record.command,
            started_at: record.started_at.to_string(),
            version: env!("CARGO_PKG_VERSION"),
            scenario: scenario.clone(),
            target: record.target.clone(),
            profile: record.profile.clone(),
            corpus_key: Identity::corpus(scenario).key,
            workload_key: Identity::workload(scenario).key,
            corpus_folder: corpus_folder(&record.artifacts, scenario),
            metrics: metrics.values(),
            budgets,
            findings: evidence.verified.findings.0,
            notes: evidence.verified.notes,
        }
    }

    /// Writes the file into a run folder, and returns its path.
    pub(crate) fn write(&self, run: &Path) -> Result<PathBuf> {
        let path = run.join("results.json");
        files::write_json(&path, Readers::Anyone, self)?;
        Ok(path)
    }
}
