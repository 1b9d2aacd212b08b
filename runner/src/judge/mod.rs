//! From a run folder to its results: a pure function of files.

mod baseline;
mod budgets;
mod coverage;
mod feasible;
mod regression;
pub(crate) mod repeats;
mod results;
pub(crate) mod saved;
#[cfg(test)]
mod tests;
mod verdict;
#[cfg(test)]
pub(crate) mod written;

use std::path::Path;

use anyhow::{Result, ensure};

pub(crate) use baseline::{Baseline, dotted, kept_requests};
pub(crate) use budgets::{BudgetRow, Standing};
pub(crate) use coverage::Coverage;
pub(crate) use feasible::check_budgets;
pub(crate) use regression::{Change, Outcome, median};
pub use results::Results;
pub(crate) use saved::SavedRun;
pub(crate) use verdict::{Ground, Verdict};

use crate::history::{Exchange, Failure};
use crate::metrics::postgres::Activity;
use crate::metrics::{Clock, Metrics, Timings};
use crate::record::{Command, Record};
use crate::replay::{Entries, curl};
use crate::verify::Verified;

/// What a run folder shows.
struct Evidence {
    phases: Vec<Timings>,
    verified: Verified,
    /// The first request that failed through the generator's own limits.
    generator_fault: Option<String>,
    postgres: Vec<Activity>,
    baselines: Vec<Baseline>,
    /// What each repeat shows. Its findings are among the run's.
    repeats: Vec<Evidence>,
}

impl Evidence {
    fn new(record: &Record) -> Self {
        let phases = if record.command == Command::Load { vec![] } else { record.timings() };
        Self {
            phases,
            verified: Verified::unanswered(record),
            generator_fault: None,
            postgres: vec![],
            baselines: vec![],
            repeats: vec![],
        }
    }

    /// Checks every answer in the history below `folder`, and in the repeats.
    fn read(folder: &Path, record: &Record) -> Result<Self> {
        let mut evidence = Self { postgres: Activity::read(folder)?, ..Self::new(record) };
        evidence.verified = Verified::read(folder, record, |row| evidence.add(row))?;
        for phase in &mut evidence.phases {
            phase.stopped_at = Entries::read(folder, &phase.plan.name)?.stopped_at;
            phase.excuse(evidence.verified.unsent.get(&phase.plan.name).map_or(&[], Vec::as_slice));
        }
        for (record, nth) in repeats::records(record).zip(1..) {
            let mut repeat = Self::read(&repeats::folder(folder, nth), &record)?;
            evidence.verified.findings.append(std::mem::take(&mut repeat.verified.findings));
            evidence.repeats.push(repeat);
        }
        Ok(evidence)
    }

    fn add(&mut self, row: &Exchange) -> Result<()> {
        let phase = self.phases.iter_mut().find(|phase| phase.plan.name == row.phase);
        let is_scheduled = phase.is_some_and(|phase| phase.add(row));
        ensure!(is_scheduled, "the history holds request {} of `{}` twice, or unplanned", row.query_index, row.phase);
        if row.error == Some(Failure::Generator) && self.generator_fault.is_none() {
            self.generator_fault.clone_from(&row.detail);
        }
        Ok(())
    }

    fn metrics(&self, record: &Record, clock: Clock) -> Metrics {
        let load = record.loaded.as_ref().map(|loaded| &loaded.seconds);
        let mut metrics = Metrics::of_database(&record.scenario, load, record.sizes.as_ref(), record.rewrite.as_ref());
        metrics.0.extend(self.of_phases(record, clock).0);
        metrics
    }

    fn of_phases(&self, record: &Record, clock: Clock) -> Metrics {
        let mut metrics = Metrics::default();
        for phase in &self.phases {
            phase.measure(clock, &mut metrics);
            phase.measure_mix(&record.scenario.phases[&phase.plan.name], clock, &mut metrics);
        }
        metrics.0.extend(self.verified.metrics.0.clone());
        self.activities().for_each(|(activity, phase)| activity.measure(&phase.plan, &mut metrics));
        metrics
    }

    fn hints(&self) -> Vec<String> {
        self.activities().flat_map(|(activity, phase)| activity.hints(phase)).collect()
    }

    fn activities(&self) -> impl Iterator<Item = (&Activity, &Timings)> {
        let phase_of = |name: &str| self.phases.iter().find(|phase| phase.plan.name == name);
        self.postgres.iter().filter_map(move |activity| Some((activity, phase_of(&activity.phase)?)))
    }
}

/// Checks every answer in the folder's history, computes the metrics and gives the verdict.
pub(crate) fn run_folder(run: &Path, record: &Record) -> Result<Results> {
    let mut evidence = Evidence { baselines: Baseline::kept(run)?, ..Evidence::read(run, record)? };
    curl::attach(run, &mut evidence.verified.findings)?;
    Ok(Results::new(record, evidence))
}

/// The results of a run whose history cannot be used: not yet, or not at all.
pub(crate) fn record_alone(record: &Record) -> Results {
    Results::new(record, Evidence::new(record))
}
