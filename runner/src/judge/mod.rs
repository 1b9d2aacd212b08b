//! From a run folder to its results: a pure function of files.

mod baseline;
mod budgets;
mod feasible;
mod regression;
mod results;
pub(crate) mod saved;
#[cfg(test)]
mod tests;
mod verdict;
#[cfg(test)]
pub(crate) mod written;

use std::path::Path;

use anyhow::{Result, ensure};
use searchbench_shared::scenario::Plan;

pub(crate) use baseline::{Baseline, dotted, kept_requests};
pub(crate) use budgets::{BudgetRow, Standing};
pub(crate) use feasible::check_budgets;
pub(crate) use regression::{Change, Outcome, median};
pub use results::Results;
pub(crate) use verdict::{Ground, Verdict};

use crate::history::{Exchange, Failure};
use crate::metrics::postgres::Activity;
use crate::metrics::{Clock, Metrics, Timings};
use crate::record::{Command, Record};
use crate::replay::Entries;
use crate::verify::Verified;

/// What a run folder shows.
struct Evidence {
    phases: Vec<Timings>,
    verified: Verified,
    /// The first request that failed through the generator's own limits.
    generator_fault: Option<String>,
    postgres: Vec<Activity>,
    baselines: Vec<Baseline>,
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
        }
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
        for phase in &self.phases {
            phase.measure(clock, &mut metrics);
            phase.measure_mix(&record.scenario.phases[&phase.plan.name], clock, &mut metrics);
        }
        metrics.0.extend(self.verified.metrics.0.clone());
        self.activities().for_each(|(activity, plan)| activity.measure(plan, &mut metrics));
        metrics
    }

    fn hints(&self) -> Vec<String> {
        self.activities().flat_map(|(activity, plan)| activity.hints(plan)).collect()
    }

    fn activities(&self) -> impl Iterator<Item = (&Activity, &Plan)> {
        let plan_of = |phase: &str| self.phases.iter().map(|phase| &phase.plan).find(|plan| plan.name == phase);
        self.postgres.iter().filter_map(move |activity| Some((activity, plan_of(&activity.phase)?)))
    }
}

/// Checks every answer in the folder's history, computes the metrics and gives the verdict.
pub(crate) fn run_folder(run: &Path, record: &Record) -> Result<Results> {
    let mut evidence =
        Evidence { postgres: Activity::read(run)?, baselines: Baseline::kept(run)?, ..Evidence::new(record) };
    evidence.verified = Verified::read(run, record, |row| evidence.add(row))?;
    for phase in &mut evidence.phases {
        phase.stopped_at = Entries::read(run, &phase.plan.name)?.stopped_at;
        phase.excuse(evidence.verified.unsent.get(&phase.plan.name).map_or(&[], Vec::as_slice));
    }
    Ok(Results::new(record, evidence))
}

/// The results of a run whose history cannot be used: not yet, or not at all.
pub(crate) fn record_alone(record: &Record) -> Results {
    Results::new(record, Evidence::new(record))
}
