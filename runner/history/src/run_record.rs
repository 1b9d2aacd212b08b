//! `record.json`: the terms of a run, and how far it got. It holds no secret.

use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use searchbench_shared::access::{Abilities, AccessPattern, Inquiry, RightsChange};
use searchbench_shared::scenario::{Plan, Scenario};
use serde::{Deserialize, Serialize};

use crate::declared::PhaseRecord;
use crate::files::{self, Readers};
use crate::loaded::{Loaded, RewriteTimes, Sizes};
use crate::profile::Profile;

/// The version of a run folder's format. Format 1 has no observations, no checksums and no repeats.
const FORMAT: u32 = 2;
const FILE: &str = "record.json";

/// The verb that made a run folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Loads and measures.
    Run,
    /// Loads and checks the load. It measures no request and judges no budget.
    Load,
    /// Measures an earlier load.
    Replay,
    /// Measures and checks a server that has its own data.
    Audit,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It is still under way, or was killed.
    Open,
    /// It went through all its stages.
    Finished,
    /// A check of the load failed, so nothing was measured.
    Unmeasured,
    /// It was told to stop.
    Interrupted,
    /// The tool or its environment failed, for this reason.
    Failed(String),
}

/// The server that was tested.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TargetSummary {
    /// The name in its target file.
    pub name: String,
    /// Its address, if it was running already.
    pub url: Option<String>,
    /// The fault that the reference server was started with.
    pub fault: Option<String>,
    /// Whether the run works in its database.
    pub has_database: bool,
    /// The keys that its file leaves out. What needs them was not run.
    pub not_supported: Vec<String>,
    /// What its file can do about rights.
    #[serde(default)]
    pub abilities: Abilities,
    /// The access patterns that its file says the application does not have.
    #[serde(default)]
    pub lacks: Vec<AccessPattern>,
    /// The changes of rights of which it says so.
    #[serde(default)]
    pub lacks_changes: Vec<RightsChange>,
    /// The inquiries that its file has the requests for.
    #[serde(default)]
    pub inquiries: Vec<Inquiry>,
    /// The inquiries that do not apply to the application.
    #[serde(default)]
    pub lacks_inquiries: Vec<Inquiry>,
    /// In an audit: the names of the accounts that ask.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accounts: Vec<String>,
}

impl TargetSummary {
    /// Stands among `not_supported` if an account need not find all that it may read.
    pub const MUST_BE_FOUND: &str = "operations.read_item.must_be_found";

    /// Whether its file leaves `key` out.
    pub fn lacks_key(&self, key: &str) -> bool {
        self.not_supported.iter().any(|lacking| lacking == key)
    }
}

/// All that a run knows beside its history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The verb that made the run.
    pub command: Command,
    /// When the run started.
    pub started_at: jiff::Timestamp,
    /// How the run ended.
    pub ending: Ending,
    /// What the run was doing last.
    pub stage: String,
    /// The scenario, with every key resolved.
    pub scenario: Scenario,
    /// The server that was tested.
    pub target: TargetSummary,
    /// The host and the database.
    pub profile: Profile,
    /// The folder that holds the corpus folder.
    pub artifacts: PathBuf,
    /// The phases that the target supports.
    pub phases: Vec<PhaseRecord>,
    /// The load that the run measures. Of its captures, only the ids are kept.
    pub loaded: Option<Loaded>,
    /// The size of the search index, if it was measured.
    pub sizes: Option<Sizes>,
    /// The time of its rewrite, if that was measured.
    pub rewrite: Option<RewriteTimes>,
    /// Format 1 kept no observations, but the findings that it made of them, in the form of `results.json`.
    #[serde(rename = "findings", default, skip_serializing_if = "Vec::is_empty")]
    pub format_1_findings: Vec<serde_json::Value>,
    /// What the run found that it could not test, each with its cause.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// For each repeat, the phases that it measured again.
    #[serde(default)]
    pub repeats: Vec<Vec<String>>,
}

impl Record {
    /// The record of a run that starts now.
    pub fn new(
        command: Command,
        scenario: Scenario,
        target: TargetSummary,
        profile: Profile,
        artifacts: PathBuf,
        phases: Vec<PhaseRecord>,
    ) -> Self {
        Self {
            format: FORMAT,
            command,
            started_at: jiff::Timestamp::now(),
            ending: Ending::Open,
            stage: "starting".into(),
            scenario,
            target,
            profile,
            artifacts,
            phases,
            loaded: None,
            sizes: None,
            rewrite: None,
            format_1_findings: vec![],
            left_out: vec![],
            repeats: vec![],
        }
    }

    /// Reads the file in a run folder.
    pub fn read(run: &Path) -> Result<Self> {
        let record: Self = files::read_json(&run.join(FILE), FORMAT)?;
        record.scenario.validate_saved()?;
        Ok(record)
    }

    /// Writes the file into a run folder.
    pub fn write(&self, run: &Path) -> Result<()> {
        files::write_json(&run.join(FILE), Readers::Anyone, self)
    }

    /// Whether the run has ended in a format that lists its files with their checksums.
    pub fn has_checksums(&self) -> bool {
        !self.is_format_1() && self.ending != Ending::Open
    }

    /// Whether it is of format 1, whose findings say nothing of access patterns.
    pub fn is_format_1(&self) -> bool {
        self.format == 1
    }

    /// The phases that the target supports, in order, each with its plan.
    pub fn planned_phases(&self) -> impl Iterator<Item = (Plan, &PhaseRecord)> {
        self.scenario.plans().into_iter().filter_map(|plan| {
            let phase = self.phases.iter().find(|phase| phase.name == plan.name)?;
            Some((plan, phase))
        })
    }

    /// Notes that the tool or its environment failed, after any earlier failure.
    pub fn fail(&mut self, cause: String) {
        self.ending = Ending::Failed(match &self.ending {
            Ending::Failed(first) => format!("{first}; then {cause}"),
            _ => cause,
        });
    }
}
