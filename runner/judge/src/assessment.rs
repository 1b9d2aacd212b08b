//! From the evidence of a run to its results and its verdict.

use anyhow::Result;
use searchbench_history::{Command, Ending, Record};
use searchbench_shared::artifacts::{Identity, corpus_folder};

use crate::baseline::Baseline;
use crate::budgets::BudgetRow;
use crate::coverage::Coverage;
use crate::evidence::Evidence;
use crate::finding::Findings;
use crate::lab::summary::Access;
use crate::metrics::{Clock, Metrics, Timings};
use crate::reasons;
use crate::regression::comparer;
use crate::results::{self, Results};
use crate::verdict::Verdict;

/// The results of a run. `findings` includes those of its `repeats`.
pub(crate) fn results(
    record: &Record,
    findings: Findings,
    evidence: &Evidence,
    repeats: &[&Evidence],
    baselines: &[Baseline],
) -> Result<Results> {
    let scenario = &record.scenario;
    let (metrics, on_time) =
        rayon::join(|| all_metrics(record, evidence, Clock::Due), || all_metrics(record, evidence, Clock::Woke));
    let metrics = metrics?;
    let on_time = on_time?;
    let budgets = scenario.budgets.iter().filter(|_| record.command != Command::Load);
    let of_repeat = |repeat: &&Evidence| Ok(repeat.metrics(record, Clock::Due)?.values());
    let (reason_kinds, reasons) = reasons::all(record, &findings, evidence, repeats).into_iter().unzip();
    let mut results = Results {
        format: results::FORMAT,
        verdict: Verdict::Error,
        reasons,
        reason_kinds,
        coverage: Coverage::default(),
        access: Access::of(record, &evidence.conclusions.lab, &findings.0),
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
        repeats: repeats.iter().map(of_repeat).collect::<Result<_>>()?,
        budgets: budgets.map(|budget| BudgetRow::new(budget, &metrics, &on_time, &evidence.phases)).collect(),
        baselines: None,
        slowest: evidence.phases.iter().flat_map(|phase| phase.slowest.clone()).collect(),
        hints: evidence.hints(),
        notes: evidence.notes(),
        postgres: evidence.postgres.clone(),
        findings: findings.0,
        trends: evidence.conclusions.trends.clone(),
    };
    let repeats = Vec::from_iter(repeats.iter().map(|repeat| repeat.phases.as_slice()));
    results.decide(&evidence.phases, &repeats, baselines);
    results.cover(record);
    Ok(results)
}

fn all_metrics(record: &Record, evidence: &Evidence, clock: Clock) -> Result<Metrics> {
    let load = record.loaded.as_ref().map(|loaded| &loaded.seconds);
    let mut metrics = Metrics::of_database(record, load, record.sizes.as_ref(), record.rewrite.as_ref());
    metrics.0.extend(evidence.metrics(record, clock)?.0);
    Ok(metrics)
}

impl Results {
    /// Holds the budget rows against `baselines`, in place of any before, and gives the verdict.
    pub(crate) fn decide(&mut self, phases: &[Timings], repeats: &[&[Timings]], baselines: &[Baseline]) {
        let compared = (!baselines.is_empty()).then(|| comparer::compare(self, phases, repeats, baselines));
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

    /// Says anew what the verdict covers.
    pub(crate) fn cover(&mut self, record: &Record) {
        self.coverage = Coverage::of(record, &self.access, &self.notes, &self.budgets);
    }
}
