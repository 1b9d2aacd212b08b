//! `results.json`.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use searchbench_shared::artifacts::{Identity, corpus_folder};
use searchbench_shared::scenario::Scenario;
use serde::{Deserialize, Serialize};

use super::budgets::{BudgetRow, group_of};
use super::regression::{self, Change, Compared};
use super::{Baseline, Coverage, Evidence, Ground, Verdict, verdict};
use crate::findings::Finding;
use crate::metrics::postgres::Activity;
use crate::metrics::{Clock, Slow, Timings, Values};
use crate::record::{Command, Ending, Profile, Record, TargetSummary};
use crate::system::files::{self, Readers};
use crate::watch::Trend;

/// The version of the format of `results.json`.
const FORMAT: u32 = 1;
const FILE: &str = "results.json";

/// The outcome of one searchbench run.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    /// The version of this format.
    format: u32,
    pub(crate) verdict: Verdict,
    /// All that stands against a pass. The first decided the verdict.
    pub(crate) reasons: Vec<String>,
    /// The kind of each reason, in the same order.
    reason_kinds: Vec<Ground>,
    /// What the verdict covers.
    #[serde(default)]
    pub(crate) coverage: Coverage,
    /// Whether the run went through all its stages.
    pub(crate) finished: bool,
    pub(crate) command: Command,
    /// When the run started, in RFC 3339.
    pub(crate) started_at: String,
    /// The version of searchbench.
    pub(crate) version: String,
    pub(crate) scenario: Scenario,
    pub(crate) target: TargetSummary,
    pub(crate) profile: Profile,
    /// The hash of all that shapes the corpus.
    pub(crate) corpus_key: String,
    /// The hash of all that shapes the schedules.
    pub(crate) workload_key: String,
    corpus_folder: PathBuf,
    /// Every number, by its dotted name.
    pub(crate) metrics: Values,
    /// For each repeat, the metrics of the phases that it measured again.
    #[serde(default)]
    pub(crate) repeats: Vec<Values>,
    pub(crate) budgets: Vec<BudgetRow>,
    pub(crate) findings: Vec<Finding>,
    /// What some of the metrics mean for this run, in sentences.
    pub(crate) notes: Vec<String>,
    /// Null without a baseline.
    pub(crate) baselines: Option<Compared>,
    /// The slowest requests of each timed phase but the probe.
    pub(crate) slowest: Vec<Slow>,
    /// What PostgreSQL did in each phase.
    pub(crate) postgres: Vec<Activity>,
    /// How each value that a mixed phase sampled has changed.
    pub(crate) trends: Vec<Trend>,
    /// Likely causes of slowness, in sentences.
    pub(crate) hints: Vec<String>,
}

impl Results {
    pub(super) fn new(record: &Record, evidence: Evidence) -> Self {
        let (scenario, metrics) = (&record.scenario, evidence.metrics(record, Clock::Due));
        let on_time = LazyCell::new(|| evidence.metrics(record, Clock::Woke));
        let budgets = scenario.budgets.iter().filter(|_| record.command != Command::Load);
        let budgets = budgets.map(|budget| BudgetRow::new(budget, &metrics, || &on_time, &evidence.phases)).collect();
        let (reason_kinds, reasons) = verdict::reasons(record, &evidence).into_iter().unzip();
        let mut results = Self {
            format: FORMAT,
            verdict: Verdict::Error,
            reasons,
            reason_kinds,
            coverage: Coverage::default(),
            finished: record.ending == Ending::Finished,
            command: record.command,
            started_at: record.started_at.to_string(),
            version: env!("CARGO_PKG_VERSION").into(),
            scenario: scenario.clone(),
            target: record.target.clone(),
            profile: record.profile.clone(),
            corpus_key: Identity::corpus(scenario).key,
            workload_key: Identity::workload(scenario).key,
            corpus_folder: corpus_folder(&record.artifacts, scenario),
            metrics: metrics.values(),
            repeats: evidence.repeats.iter().map(|repeat| repeat.of_phases(record, Clock::Due).values()).collect(),
            budgets,
            baselines: None,
            slowest: evidence.phases.iter().flat_map(|phase| phase.slowest.clone()).collect(),
            hints: evidence.hints(),
            notes: [evidence.verified.notes, Activity::notes(&evidence.postgres)].concat(),
            postgres: evidence.postgres,
            findings: evidence.verified.findings.0,
            trends: evidence.verified.trends,
        };
        let repeats = Vec::from_iter(evidence.repeats.into_iter().map(|repeat| repeat.phases));
        results.decide(&evidence.phases, &repeats, &evidence.baselines);
        results.coverage = Coverage::of(record, &results);
        results
    }

    /// Holds the budget rows against `baselines`, in place of any before, and gives the verdict.
    pub(crate) fn decide(&mut self, phases: &[Timings], repeats: &[Vec<Timings>], baselines: &[Baseline]) {
        let compared = (!baselines.is_empty()).then(|| regression::compare(self, phases, repeats, baselines));
        let (compared, regressions) = compared.unzip();
        let mut regressions = regressions.into_iter().flatten();
        self.budgets.iter_mut().for_each(|row| row.set_regression(regressions.next().flatten()));
        self.baselines = compared;

        let standing = self.grounds().filter(|(ground, _)| !ground.is_of_a_row());
        let gates = self.budgets.iter().filter(|row| self.finished && !row.advisory);
        let of_rows = gates.flat_map(|row| row.reasons(self.change(&row.metric)));
        let mut reasons = Vec::from_iter(standing.map(|(ground, reason)| (ground, reason.to_owned())).chain(of_rows));
        reasons.sort_by_key(|(ground, _)| *ground);
        self.verdict = reasons.first().map_or(Verdict::Pass, |(ground, _)| ground.verdict());
        (self.reason_kinds, self.reasons) = reasons.into_iter().unzip();
    }

    /// Whether measuring a phase again could settle an unclear comparison, and so change the verdict.
    pub(crate) fn needs_repeat(&self, phase: &str) -> bool {
        let gates = || self.budgets.iter().filter(|row| !row.advisory);
        let has_failed =
            self.grounds().any(|(ground, _)| ground == Ground::WrongAnswer) || gates().any(BudgetRow::fails);
        let most = self.scenario.replay.max_measurements as usize;
        !has_failed && gates().any(|row| group_of(&row.metric) == phase && row.is_worth_repeating(most))
    }

    /// Each reason with its kind.
    pub(crate) fn grounds(&self) -> impl Iterator<Item = (Ground, &str)> {
        self.reason_kinds.iter().copied().zip(self.reasons.iter().map(String::as_str))
    }

    /// How a metric differs from the baselines'.
    pub(crate) fn change(&self, metric: &str) -> Option<&Change> {
        self.baselines.as_ref()?.changes.get(metric)
    }

    /// Reads the file in a run folder.
    pub(super) fn read(run: &Path) -> Result<Self> {
        let results: Self = files::read_json(&run.join(FILE), FORMAT)?;
        results.scenario.validate_saved()?;
        Ok(results)
    }

    /// Writes the file into a run folder, and returns its path.
    pub(crate) fn write(&self, run: &Path) -> Result<PathBuf> {
        let path = run.join(FILE);
        files::write_json(&path, Readers::Anyone, self)?;
        Ok(path)
    }
}
