//! Checks every answer of a history against the artifacts.

mod comparison;
mod declared;
mod library;
mod mixed;
mod page;
mod phase;
mod probe;
mod ranking;
mod recall;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use rayon::prelude::*;
use searchbench_shared::artifacts::{Artifacts, Class};
use searchbench_shared::scenario::Plan;

pub(crate) use comparison::Comparison;
pub(crate) use declared::PhaseRecord;
pub(crate) use probe::signs_of_matches;

use self::library::{Ids, Library, Standings};
use self::mixed::Mixed;
use self::phase::PhaseCheck;
use crate::findings::Findings;
use crate::history::{self, Exchange};
use crate::metrics::Metrics;
use crate::record::Record;
use crate::watch::Trend;

/// What the answers of a run show, apart from their latency.
pub(crate) struct Verified {
    /// Those of the record, then those of the history.
    pub(crate) findings: Findings,
    /// Precision, ranking quality and the probe's area under the curve.
    pub(crate) metrics: Metrics,
    /// Whole sentences for every report, which explain some of those metrics.
    pub(crate) notes: Vec<String>,
    /// Per phase, the scheduled requests that were rightly not sent: the target cannot ask them, or a
    /// staircase had stopped.
    pub(crate) unsent: HashMap<String, Vec<u32>>,
    /// How the sampled values changed.
    pub(crate) trends: Vec<Trend>,
}

impl Verified {
    /// The state before any answer. It has the name of every metric, without a value.
    pub(crate) fn unanswered(record: &Record) -> Self {
        Self::new(record.findings.clone(), phases(record))
    }

    /// Checks a run's history, and hands the row of each scheduled request to `each`.
    pub(crate) fn read(run: &Path, record: &Record, mut each: impl FnMut(&Exchange) -> Result<()>) -> Result<Self> {
        let (mut findings, mut phases, parts) = (record.findings.clone(), phases(record), history::parts(run)?);
        phases.iter_mut().filter_map(|phase| phase.mixed.as_mut()).try_for_each(|mixed| mixed.read_files(run))?;
        let Some(loaded) = record.loaded.as_ref().filter(|_| !parts.is_empty()) else {
            return Ok(Self::new(findings, phases));
        };
        let artifacts = Artifacts::open(&record.artifacts, &record.scenario)?;
        let ids = Ids { timeline: artifacts.timeline, offset: loaded.offset_ms };
        let mut library = Library::read(&artifacts, ids, &named_messages(&parts, &artifacts, ids)?)?;
        for mixed in phases.iter().filter_map(|phase| phase.mixed.as_ref()) {
            library.written.extend(mixed.written(run)?);
        }
        phases.iter_mut().try_for_each(|phase| phase.read_truth(&artifacts))?;
        let judge = |phases: &Vec<_>, row| judge(row, phases, &library);
        let mut probes = BTreeMap::<usize, Comparison>::new();
        history::in_order(&parts, history::read, &mut phases, judge, |phases, (row, phase, standings)| {
            if row.is_scheduled() {
                each(row)?;
            }
            if matches!(row.class, Class::Hidden | Class::Absent) {
                probes.entry(*phase).or_default().add(row);
            }
            phases[*phase].check(row, standings, &library, &mut findings)
        })?;
        let conclude =
            |(phase, probe): (usize, Comparison)| probe.conclude(&phases[phase].record.name, &library, &mut findings);
        let noise = Vec::from_iter(probes.into_iter().filter_map(conclude));
        phases.iter().try_for_each(|phase| phase.name_expected(&artifacts, ids, &mut findings))?;
        let mut verified = Self::new(findings, phases);
        verified.notes.extend(noise);
        Ok(verified)
    }

    fn new(findings: Findings, phases: Vec<PhaseCheck>) -> Self {
        let mut verified =
            Self { findings, metrics: Metrics::default(), notes: vec![], unsent: HashMap::new(), trends: vec![] };
        phases.into_iter().for_each(|phase| phase.conclude(&mut verified));
        verified
    }
}

fn phases(record: &Record) -> Vec<PhaseCheck<'_>> {
    let plans = record.scenario.plans().into_iter();
    let with_record =
        plans.filter_map(|plan| Some((record.phases.iter().find(|phase| phase.name == plan.name)?, plan)));
    let check = |(phase, plan): (_, Plan)| {
        PhaseCheck::new(phase, plan.kind, plan.course.is_some().then(|| Mixed::new(&record.scenario, plan)))
    };
    with_record.map(check).collect()
}

/// Per message, whether any answer names it.
fn named_messages(parts: &[PathBuf], artifacts: &Artifacts, ids: Ids) -> Result<Vec<bool>> {
    let messages: u64 = artifacts.message_files().iter().map(|file| artifacts.corpus.manifest.files[*file].rows).sum();
    let is_named = Vec::from_iter((0..messages).map(|_| AtomicBool::new(false)));
    parts.par_iter().try_for_each(|part| {
        history::each_hit(part, |id| {
            // A write to what another thread has cached would cost far more than this read.
            let named = ids.message_index(id).and_then(|index| is_named.get(index.at()));
            named.filter(|named| !named.load(Relaxed)).inspect(|named| named.store(true, Relaxed));
        })
    })?;
    Ok(is_named.into_iter().map(AtomicBool::into_inner).collect())
}

/// A row with the position of its phase and the standings of its hits.
fn judge(row: Exchange, phases: &[PhaseCheck], library: &Library) -> Result<(Exchange, usize, Standings)> {
    let phase = phases.iter().position(|phase| phase.record.name == row.phase);
    let phase = phase.with_context(|| format!("the history holds the unplanned phase `{}`", row.phase))?;
    let standings = phases[phase].judge(&row, library)?;
    Ok((row, phase, standings))
}
