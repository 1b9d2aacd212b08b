//! The one pass over the history in one folder: that of a run, or of one of its repeats.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use searchbench_history::{Activity, Exchange, Gauges, Incidents, Observation, Record, Seen, observation_log, parts};
use searchbench_shared::artifacts::{Class, Operation};

use crate::audit::Trail;
use crate::check::Conclusions;
use crate::evidence::Evidence;
use crate::examination::Examination;
use crate::finding::Findings;
use crate::metrics::VisibleShares;
use crate::oracle::Oracle;
use crate::schedule::Schedule;
use crate::section::Section;
use crate::waves;

/// How far a history has been read, and what it has shown.
pub(crate) struct Pass {
    folder: PathBuf,
    pub(crate) evidence: Evidence,
    /// The sections of the scenario's phases come first, in the order of `schedules`.
    sections: Vec<Section>,
    /// Opened when the first request is read.
    schedules: Vec<Schedule>,
    read_parts: BTreeSet<PathBuf>,
    observations: observation_log::Reader,
    /// The findings of each table are kept apart, so that their order does not depend on when a run asks for them.
    of_observations: Findings,
    of_requests: Findings,
}

impl Pass {
    pub(crate) fn new(folder: &Path, record: &Record) -> Result<Self> {
        let saved = record.format_1_findings.iter().cloned().map(serde_json::from_value);
        Ok(Self {
            folder: folder.into(),
            evidence: Evidence::new(record),
            sections: Section::of_phases(record),
            schedules: vec![],
            read_parts: BTreeSet::new(),
            observations: observation_log::Reader::default(),
            of_observations: Findings(saved.collect::<Result<_, _>>()?),
            of_requests: Findings::default(),
        })
    }

    /// Reads the rows that have come since the last call, and brings the evidence up to date. The oracle is opened
    /// for the first row, so that a run without any needs no corpus.
    pub(crate) fn catch_up(&mut self, record: &Record, oracle: &OnceCell<Oracle>) -> Result<()> {
        if let Some(loaded) = &record.loaded {
            let opened = || match oracle.get() {
                Some(oracle) => Ok(oracle),
                None => Oracle::open(record, loaded).map(|new| oracle.get_or_init(|| new)),
            };
            let parts = self.new_parts()?;
            if !parts.is_empty() {
                self.read_requests(&parts, record, opened()?)?;
            }
            let Self { folder, observations, sections, of_observations, .. } = self;
            observations.read_new(folder, |row| observe(row, sections, record, opened()?, of_observations))?;
        }
        self.read_other_files()?;
        self.conclude(oracle.get())
    }

    /// Hands `trail` the rows of an audit that have come since the last call.
    pub(crate) fn follow_audit(&mut self, trail: &mut Trail) -> Result<()> {
        let parts = self.new_parts()?;
        let mut take = |row: &Exchange| self.evidence.add(row).map(|()| trail.request(row));
        waves::in_order(&parts, |_, ()| Ok(()), |rows, ()| rows.iter().try_for_each(&mut take))?;
        self.observations.read_new(&self.folder, |row| {
            trail.observation(row.seen);
            Ok(())
        })
    }

    /// The parts that no earlier call has returned.
    fn new_parts(&mut self) -> Result<Vec<PathBuf>> {
        let mut parts = parts::list(&self.folder)?;
        parts.retain(|part| self.read_parts.insert(part.clone()));
        Ok(parts)
    }

    fn read_requests(&mut self, parts: &[PathBuf], record: &Record, oracle: &Oracle) -> Result<()> {
        if self.schedules.is_empty() {
            self.open_schedules(record, oracle)?;
            if record.scenario.world.rights.is_some() {
                self.evidence.visible_shares = VisibleShares::of(&oracle.artifacts)?;
            }
        }
        let Self { schedules, sections, evidence, of_requests, .. } = self;
        let examine = |rows: &[Exchange], examination: &mut Examination| examination.refill(rows, schedules, oracle);
        waves::in_order(parts, examine, |rows, examination| {
            let mut hits = examination.hits.as_slice();
            for ((row, phase), truth) in rows.iter().zip(&examination.phases).zip(&examination.truths) {
                let own;
                (own, hits) = hits.split_at(row.hits.len());
                if row.is_scheduled() {
                    evidence.add(row)?;
                }
                evidence.deepest_page = evidence.deepest_page.max(row.page.filter(|_| !row.hits.is_empty()));
                if row.operation == Operation::Workflow {
                    row.hits.iter().take(1).for_each(|id| oracle.learn_quoted(id));
                } else if row.operation.writes() {
                    row.hits.iter().for_each(|id| oracle.learn_written(id));
                }
                sections[*phase].request(row, truth, own, oracle, of_requests)?;
            }
            Ok(())
        })
    }

    fn open_schedules(&mut self, record: &Record, oracle: &Oracle) -> Result<()> {
        for (plan, declared) in record.planned_phases() {
            self.schedules.push(Schedule::open(&oracle.artifacts, plan, declared)?);
        }
        for (schedule, timings) in self.schedules.iter().zip(&mut self.evidence.phases) {
            schedule.each_unsupported(|request| timings.excuse(request))?;
        }
        Ok(())
    }

    /// Reads what the driver keeps beside the history.
    fn read_other_files(&mut self) -> Result<()> {
        self.evidence.postgres = Activity::read(&self.folder)?;
        for Section { phase, .. } in self.sections.iter_mut().filter(|section| section.phase.plan.is_some()) {
            phase.incidents = Incidents::read(&self.folder, &phase.name)?;
            phase.gauges = Gauges::read(&self.folder, &phase.name)?;
        }
        for (section, timings) in self.sections.iter().zip(&mut self.evidence.phases) {
            if let Some(request) = section.phase.incidents.stopped_at {
                timings.stop_at(request);
            }
        }
        Ok(())
    }

    fn conclude(&mut self, oracle: Option<&Oracle>) -> Result<()> {
        let mut conclusions = Conclusions { findings: self.of_observations.clone(), ..Conclusions::default() };
        conclusions.findings.append(self.of_requests.clone());
        self.sections.iter().try_for_each(|section| section.conclude(oracle, &mut conclusions))?;
        if let Some(oracle) = oracle {
            self.name_expected(oracle, &mut conclusions.findings)?;
            conclusions.findings.spell_logged(|| oracle.artifacts.logged_queries())?;
        }
        self.evidence.conclusions = conclusions;
        Ok(())
    }

    /// Gives the examples of scheduled queries the members of their *must*, those that are missing first.
    fn name_expected(&self, oracle: &Oracle, findings: &mut Findings) -> Result<()> {
        for (phase, asked) in findings.searches().filter(|(_, asked)| asked.class != Class::Logged.label()) {
            let schedule = self.schedules.iter().find(|schedule| schedule.plan.name == phase);
            let Some((schedule, query_index)) = schedule.zip(asked.query_index) else { continue };
            let class = asked.class.parse()?;
            asked.expected =
                schedule.must(query_index)?.into_iter().map(|index| oracle.id_of_member(class, index)).collect();
            asked.expected.sort_by_key(|id| asked.returned.contains(id));
        }
        Ok(())
    }
}

fn observe(
    row: Observation,
    sections: &mut Vec<Section>,
    record: &Record,
    oracle: &Oracle,
    findings: &mut Findings,
) -> Result<()> {
    if let Seen::Write(write) = &row.seen {
        write.id.iter().for_each(|id| oracle.learn_written(id));
    }
    let known = sections.iter().position(|section| section.phase.name == row.phase);
    let at = known.unwrap_or_else(|| {
        sections.push(Section::beside_phases(&row.phase, record));
        sections.len() - 1
    });
    sections[at].observation(&row.seen, oracle, findings)
}
