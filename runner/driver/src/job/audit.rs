//! All that can be checked before an audit.

use std::path::{Path, PathBuf};

use anyhow::Result;
use searchbench_gen::AuditSchedule;
use searchbench_history::{Command, Members, Mode, Profile, Record, TargetSummary};
use searchbench_shared::document::{Check, Document, Problem, require, total};
use searchbench_shared::scenario::{PhaseKind, Plan, Scenario};

use super::fit::check_pace;
use super::given::{artifacts_folder, known_secrets};
use super::running_server::server_url;
use crate::secrets::Secrets;
use crate::system::host;
use crate::target_file::Target;
use crate::tls::Trust;

/// Every hit of every search stays in memory.
const MAX_REQUESTS: u64 = 100_000;

/// What an audit is asked to do.
pub struct AuditJob {
    pub(crate) scenario: Scenario,
    pub(crate) target: Target,
    /// The scenario's one phase.
    pub plan: Plan,
    pub(crate) schedule: AuditSchedule,
    pub(crate) url: String,
    pub(crate) trust: Trust,
    pub(crate) secrets: Secrets,
    artifacts: PathBuf,
    profile: Profile,
}

impl AuditJob {
    /// Refuses a scenario, written in `document`, that is not one for an audit of `target`. Its searchers must be as
    /// many as the accounts.
    pub fn new(
        scenario: Scenario,
        document: &Document,
        target: Target,
        url: &str,
        trust: Trust,
        artifacts: &Path,
    ) -> Result<Self> {
        let mut plans = scenario.plans();
        let checked = check_scenario(&scenario, &plans).and_then(|()| check_pace(&scenario, &plans, &target, true));
        checked.map_err(|problem| document.blame(problem))?;
        let plan = plans.remove(0);
        Ok(Self {
            schedule: AuditSchedule::new(&scenario, &plan)?,
            url: server_url(url)?,
            secrets: known_secrets(&target, &Members::new()),
            artifacts: artifacts_folder(artifacts)?,
            profile: Profile {
                mode: Mode::Unchecked,
                host: host::detect()?,
                cpu_model: host::cpu_model(),
                postgres: None,
            },
            scenario,
            target,
            plan,
            trust,
        })
    }

    /// The record of an audit that starts now.
    pub fn record(&self) -> Record {
        let Self { scenario, target, profile, artifacts, .. } = self;
        let must_be_found = target.file.operations.read_item.as_ref().is_some_and(|read| read.must_be_found);
        let keys = [("operations.next_page", target.has_next_page()), (TargetSummary::MUST_BE_FOUND, must_be_found)];
        let summary = TargetSummary {
            name: target.file.name.clone(),
            url: Some(self.url.clone()),
            not_supported: keys.into_iter().filter(|(_, is_set)| !is_set).map(|(key, _)| key.into()).collect(),
            accounts: target.file.accounts.keys().cloned().collect(),
            ..TargetSummary::default()
        };
        let phases = vec![target.declare(&self.plan)];
        let mut record =
            Record::new(Command::Audit, scenario.clone(), summary, profile.clone(), artifacts.clone(), phases);
        let AuditSchedule { texts, left_out, .. } = &self.schedule;
        record.left_out.extend((*left_out > 0).then(|| {
            format!("{left_out} queries of the log, as the phase had time for {}; raise replay.window_s", texts.len())
        }));
        record
    }

    /// An error with its causes, without the secrets of this job.
    pub fn describe(&self, error: &anyhow::Error) -> String {
        self.secrets.describe(error)
    }
}

fn check_scenario(scenario: &Scenario, plans: &[Plan]) -> Check {
    let [plan @ Plan { kind: PhaseKind::Log, .. }] = plans else {
        return Err(Problem::new("phases", "an audit has one phase, of the kind `log`; write extends = \"audit\""));
    };
    require(scenario.corpus.file.is_none(), "corpus.file", "an audit loads nothing; remove this")?;
    total("requests in an audit", plan.requests().into(), 1..=MAX_REQUESTS, &["replay.window_s", "replay.rate"])
}
