//! What one measurement shows: the run itself, or one of its repeats.

use anyhow::{Result, ensure};
use searchbench_history::{Activity, Command, DEEP_PAGES, Exchange, Failure, Record};

use crate::audit::Trail;
use crate::check::Conclusions;
use crate::metrics::{Clock, Metrics, Timings, VisibleShares, hints, postgres};
use crate::section::Section;

/// The timings of a measurement, and what the checks made of it.
pub(crate) struct Evidence {
    pub(crate) phases: Vec<Timings>,
    pub(crate) conclusions: Conclusions,
    /// Known from the first request on, in a world with rules.
    pub(crate) visible_shares: VisibleShares,
    /// The first request that failed through the generator's own limits.
    pub(crate) generator_fault: Option<String>,
    pub(crate) postgres: Vec<Activity>,
    /// The highest number of a page that had hits, if any pages were followed.
    pub(crate) deepest_page: Option<u32>,
}

impl Evidence {
    pub(crate) fn new(record: &Record) -> Self {
        let phases = if record.command == Command::Load { vec![] } else { Timings::of_phases(record) };
        Self {
            phases,
            conclusions: Conclusions::default(),
            visible_shares: VisibleShares::default(),
            generator_fault: None,
            postgres: vec![],
            deepest_page: None,
        }
    }

    /// The evidence with the name of every metric of the checks, each without a value.
    pub(crate) fn before_any_row(record: &Record) -> Result<Self> {
        let mut evidence = Self::new(record);
        if record.command == Command::Audit {
            evidence.conclusions = Trail::new(record).conclude();
            return Ok(evidence);
        }
        for section in Section::of_phases(record) {
            section.conclude(None, &mut evidence.conclusions)?;
        }
        Ok(evidence)
    }

    /// Counts the row of a scheduled request.
    pub(crate) fn add(&mut self, row: &Exchange) -> Result<()> {
        let phase = self.phases.iter_mut().find(|phase| phase.plan.name == row.phase);
        let is_scheduled = phase.is_some_and(|phase| phase.add(row));
        ensure!(is_scheduled, "the history holds request {} of `{}` twice, or unplanned", row.query_index, row.phase);
        if row.error == Some(Failure::Generator) && self.generator_fault.is_none() {
            self.generator_fault.clone_from(&row.detail);
        }
        Ok(())
    }

    /// The metrics of the phases.
    pub(crate) fn metrics(&self, record: &Record, clock: Clock) -> Result<Metrics> {
        let mut metrics = Metrics::default();
        for phase in &self.phases {
            phase.measure(clock, &mut metrics)?;
            phase.measure_reach(&record.scenario, &self.visible_shares, clock, &mut metrics)?;
            phase.measure_mix(&record.scenario.phases[&phase.plan.name], clock, &mut metrics)?;
        }
        metrics.0.extend(self.conclusions.metrics.0.clone());
        for (activity, phase) in self.activities() {
            postgres::measure(activity, &phase.plan, &mut metrics);
        }
        Ok(metrics)
    }

    /// What some of the figures mean, and how far the pages went unless that was deep.
    pub(crate) fn notes(&self) -> Vec<String> {
        let shallow = self.deepest_page.filter(|page| *page <= DEEP_PAGES);
        let of_pages =
            shallow.map(|page| format!("No query had hits beyond page {page}, so deeper pages were not tested."));
        self.conclusions.notes.iter().cloned().chain(of_pages).chain(postgres::notes(&self.postgres)).collect()
    }

    /// Likely causes of slowness, in sentences.
    pub(crate) fn hints(&self) -> Vec<String> {
        self.activities().flat_map(|(activity, phase)| hints::of(activity, phase)).collect()
    }

    fn activities(&self) -> impl Iterator<Item = (&Activity, &Timings)> {
        let phase_of = |name: &str| self.phases.iter().find(|phase| phase.plan.name == name);
        self.postgres.iter().filter_map(move |activity| Some((activity, phase_of(&activity.phase)?)))
    }
}
