//! `results.json`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use searchbench_history::files::{self, Readers};
use searchbench_history::{Activity, Command, Profile, TargetSummary};
use searchbench_shared::scenario::Scenario;
use serde::{Deserialize, Serialize};

use crate::budgets::BudgetRow;
use crate::coverage::Coverage;
use crate::finding::Finding;
use crate::lab::summary::Access;
use crate::metrics::{Slow, Values, group_of};
use crate::regression::change::Change;
use crate::regression::outcome::Compared;
use crate::trend::Trend;
use crate::verdict::{Ground, Verdict};

/// The version of the format of `results.json`.
pub(crate) const FORMAT: u32 = 1;
const FILE: &str = "results.json";

/// The outcome of one searchbench run.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    /// The version of this format.
    pub(crate) format: u32,
    /// What the run proves.
    pub verdict: Verdict,
    /// All that stands against a pass. The first decided the verdict.
    pub reasons: Vec<String>,
    /// The kind of each reason, in the same order.
    pub(crate) reason_kinds: Vec<Ground>,
    /// What the verdict covers.
    #[serde(default)]
    pub coverage: Coverage,
    /// Which access patterns and changes of rights held.
    #[serde(default)]
    pub access: Access,
    /// Whether the run went through all its stages.
    pub finished: bool,
    /// The verb that made the run.
    pub command: Command,
    /// When the run started, in RFC 3339.
    pub started_at: String,
    /// The version of searchbench.
    pub version: String,
    /// The scenario, with every key resolved.
    pub scenario: Scenario,
    /// The server that was tested.
    pub target: TargetSummary,
    /// The host and the database.
    pub profile: Profile,
    /// The hash of all that shapes the corpus.
    pub corpus_key: String,
    /// The hash of all that shapes the schedules.
    pub workload_key: String,
    pub(crate) corpus_folder: PathBuf,
    /// Every number, by its dotted name.
    pub metrics: Values,
    /// For each repeat, the metrics of the phases that it measured again.
    #[serde(default)]
    pub(crate) repeats: Vec<Values>,
    /// Each budget, judged.
    pub budgets: Vec<BudgetRow>,
    /// All that was wrong, by kind and phase.
    pub findings: Vec<Finding>,
    /// What some of the metrics mean for this run, in sentences.
    pub notes: Vec<String>,
    /// Null without a baseline.
    pub baselines: Option<Compared>,
    /// The slowest requests of each timed phase but the probe.
    pub slowest: Vec<Slow>,
    /// What PostgreSQL did in each phase.
    pub postgres: Vec<Activity>,
    /// How each value that a mixed phase sampled has changed.
    pub trends: Vec<Trend>,
    /// Likely causes of slowness, in sentences.
    pub hints: Vec<String>,
}

impl Results {
    /// Whether measuring a phase again could settle an unclear comparison, and so change the verdict.
    pub fn needs_repeat(&self, phase: &str) -> bool {
        let gates = || self.budgets.iter().filter(|row| !row.advisory);
        let has_failed =
            self.grounds().any(|(ground, _)| ground == Ground::WrongAnswer) || gates().any(BudgetRow::fails);
        let most = self.scenario.replay.max_measurements as usize;
        !has_failed && gates().any(|row| group_of(&row.metric) == phase && row.is_worth_repeating(most))
    }

    /// The size of the corpus. An audit has none.
    pub fn messages(&self) -> Option<u32> {
        (self.command != Command::Audit).then_some(self.scenario.corpus.messages)
    }

    /// Each reason with its kind.
    pub fn grounds(&self) -> impl Iterator<Item = (Ground, &str)> {
        self.reason_kinds.iter().copied().zip(self.reasons.iter().map(String::as_str))
    }

    /// How a metric differs from the baselines'.
    pub fn change(&self, metric: &str) -> Option<&Change> {
        self.baselines.as_ref()?.changes.get(metric)
    }

    /// Reads the file in a run folder.
    pub(crate) fn read(run: &Path) -> Result<Self> {
        let results: Self = files::read_json(&run.join(FILE), FORMAT)?;
        results.scenario.validate_saved()?;
        Ok(results)
    }

    /// Writes the file into a run folder, and returns its path.
    pub fn write(&self, run: &Path) -> Result<PathBuf> {
        let path = run.join(FILE);
        files::write_json(&path, Readers::Anyone, self)?;
        Ok(path)
    }
}
