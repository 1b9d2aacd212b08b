//! `record.json`: all that a run knows beside its history. It holds no secret.

use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use searchbench_shared::scenario::Scenario;
use searchbench_shared::timeline::Offset;
use serde::{Deserialize, Serialize};

use crate::directory::Captures;
use crate::findings::Findings;
use crate::load::LoadTimes;
use crate::metrics::Timings;
use crate::postgres::Settings;
use crate::rewrite::{RewriteTimes, Sizes};
use crate::system::files::{self, Readers};
use crate::system::host::{Host, Mode};
use crate::verify::PhaseRecord;

/// The version of a run folder's format: its record and its history. Format 1 has no checksums and no repeats.
pub(crate) const FORMAT: u32 = 2;
const FILE: &str = "record.json";

/// The verb that made a run folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Command {
    /// Loads and measures.
    Run,
    /// Loads and checks the load. It measures no request and judges no budget.
    Load,
    /// Measures an earlier load.
    Replay,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    /// It is still under way, or was killed.
    Open,
    Finished,
    /// A check of the load failed, so nothing was measured.
    Unmeasured,
    Interrupted,
    /// The tool or its environment failed, for this reason.
    Failed(String),
}

/// The server that was tested.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TargetSummary {
    /// The name in its target file.
    pub(crate) name: String,
    /// Its address, if it was running already.
    pub(crate) url: Option<String>,
    /// The fault that the reference server was started with.
    pub(crate) fault: Option<String>,
    /// Whether the run works in its database.
    pub(crate) has_database: bool,
    /// The keys that its file leaves out. What needs them was not run.
    pub(crate) not_supported: Vec<String>,
}

/// The host and database that were measured.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Profile {
    pub(crate) mode: Mode,
    #[serde(flatten)]
    pub(crate) host: Host,
    /// The name of the host's processor.
    #[serde(default)]
    pub(crate) cpu_model: String,
    /// Absent without a database, or if the run ended before it reached that.
    #[serde(flatten)]
    pub(crate) postgres: Option<Settings>,
}

/// What a load left in the database.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Loaded {
    /// What to add to a time of the artifacts to get the database's.
    pub(crate) offset_ms: Offset,
    pub(crate) captures: Captures,
    pub(crate) seconds: LoadTimes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) format: u32,
    pub(crate) command: Command,
    pub(crate) started_at: jiff::Timestamp,
    pub(crate) ending: Ending,
    /// What the run was doing last.
    pub(crate) stage: String,
    pub(crate) scenario: Scenario,
    pub(crate) target: TargetSummary,
    pub(crate) profile: Profile,
    /// The folder that holds the corpus folder.
    pub(crate) artifacts: PathBuf,
    pub(crate) phases: Vec<PhaseRecord>,
    /// With the ids alone among its captures.
    pub(crate) loaded: Option<Loaded>,
    pub(crate) sizes: Option<Sizes>,
    pub(crate) rewrite: Option<RewriteTimes>,
    /// Those of the checks that are not answers in the history.
    pub(crate) findings: Findings,
    /// What the run found that it could not test, each with its cause.
    #[serde(default)]
    pub(crate) left_out: Vec<String>,
    /// For each repeat, the phases that it measured again.
    #[serde(default)]
    pub(crate) repeats: Vec<Vec<String>>,
}

impl Record {
    pub(crate) fn read(run: &Path) -> Result<Self> {
        let record: Self = files::read_json(&run.join(FILE), FORMAT)?;
        record.scenario.validate_saved()?;
        Ok(record)
    }

    pub(crate) fn write(&self, run: &Path) -> Result<()> {
        files::write_json(&run.join(FILE), Readers::Anyone, self)
    }

    /// Whether the run has ended in a format that lists its files with their checksums.
    pub(crate) fn has_checksums(&self) -> bool {
        self.format > 1 && self.ending != Ending::Open
    }

    /// The phases that are to be replayed, each without rows yet.
    pub(crate) fn timings(&self) -> Vec<Timings> {
        let with_plan = self.scenario.plans().into_iter().filter_map(|plan| {
            let phase = self.phases.iter().find(|phase| phase.name == plan.name)?;
            Some(Timings::new(plan, &self.scenario.replay, phase.has_cap_flag))
        });
        with_plan.collect()
    }
}
