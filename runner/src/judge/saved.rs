//! Opens the folder of an earlier run, and refuses one that is not as the run left it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use searchbench_shared::BadInput;
use searchbench_shared::artifacts::corpus_folder;

use super::{Baseline, Coverage, Results, Verdict, repeats};
use crate::history::Exchange;
use crate::metrics::{Timings, Values};
use crate::record::{Ending, Record};
use crate::{checksums, history};

/// A run folder whose files are whole.
pub(crate) struct SavedRun<'a> {
    folder: &'a Path,
    record: Record,
    /// The results that the run came to itself.
    pub(crate) results: Results,
}

impl<'a> SavedRun<'a> {
    /// `artifacts` names the folder that holds the corpus, if that has moved.
    pub(crate) fn open(folder: &'a Path, artifacts: Option<PathBuf>) -> Result<Self, BadInput> {
        let read = || {
            let mut record = Record::read(folder)?;
            let mut results = Results::read(folder)?;
            if record.has_checksums() || checksums::exist(folder) {
                checksums::check(folder)?;
            } else {
                results.coverage = Coverage::of(&record, &results);
            }
            if let Some(root) = artifacts.or_else(|| find_artifacts(folder, &record)) {
                record.artifacts = root;
            }
            Ok(Self { folder, record, results })
        };
        read().map_err(|error| unreadable(folder, &error))
    }

    /// Checks every answer again.
    pub(crate) fn verify(self) -> Result<Results> {
        let results = super::run_folder(self.folder, &self.record)?;
        if self.record.ending == Ending::Finished && !self.record.has_checksums() {
            require_agreement(&self.results, &results).map_err(|error| unreadable(self.folder, &error))?;
        }
        Ok(results)
    }

    /// The results to show. A run that was killed has not judged its own history, and one of format 1
    /// took an unclear comparison for a pass.
    pub(crate) fn judged(self) -> Result<Results> {
        if self.record.ending == Ending::Open {
            return self.verify();
        }
        if self.record.has_checksums() || self.results.baselines.is_none() {
            return Ok(self.results);
        }
        let baselines = Baseline::kept(self.folder)?;
        require_baselines(&self.results, !baselines.is_empty()).map_err(|error| unreadable(self.folder, &error))?;
        self.compare(&baselines)
    }

    /// The results as they would be with these baselines. No answer is checked again.
    pub(crate) fn compare(mut self, baselines: &[Baseline]) -> Result<Results> {
        let of_repeat = |(metrics, nth)| timings_in(&repeats::folder(self.folder, nth), &self.record, metrics);
        let repeats = self.results.repeats.iter().zip(1..).map(of_repeat).collect::<Result<Vec<_>>>();
        let repeats = repeats.map_err(|error| unreadable(self.folder, &error))?;
        self.results.decide(&timings(self.folder, &self.results)?, &repeats, baselines);
        self.results.coverage = Coverage::of(&self.record, &self.results);
        Ok(self.results)
    }
}

/// The error for a folder whose files cannot be used.
pub(crate) fn unreadable(run: &Path, error: &anyhow::Error) -> BadInput {
    BadInput(format!("{} is not a run folder that this searchbench reads: {error:#}", run.display()))
}

/// The timings that `results` were computed from.
pub(crate) fn timings(run: &Path, results: &Results) -> Result<Vec<Timings>> {
    let timings = Record::read(run).and_then(|record| timings_in(run, &record, &results.metrics));
    Ok(timings.map_err(|error| unreadable(run, &error))?)
}

/// The timings in the history below `folder`, from which `metrics` were computed.
fn timings_in(folder: &Path, record: &Record, metrics: &Values) -> Result<Vec<Timings>> {
    let mut phases = record.timings();
    let count = |phases: &mut Vec<Timings>, row: &Exchange| {
        if let Some(phase) = phases.iter_mut().find(|phase| row.is_scheduled() && phase.plan.name == row.phase) {
            phase.add(row);
        }
        Ok(())
    };
    history::in_order(&history::parts(folder)?, history::read_without_ids, &mut phases, |_, row| Ok(row), count)?;
    for phase in &phases {
        let name = &phase.plan.name;
        let judged = metrics.get(&format!("{name}.samples")).copied().unwrap_or_default();
        let found = phase.samples();
        ensure!(
            judged <= found as f64,
            "its history has {found} of the {judged} samples of {name}; copy the whole folder"
        );
    }
    Ok(phases)
}

/// Where the corpus is: where the run had it, or two folders above a run that was copied along with it.
fn find_artifacts(run: &Path, record: &Record) -> Option<PathBuf> {
    let beside = run.join("../..").canonicalize().ok();
    [record.artifacts.clone()].into_iter().chain(beside).find(|root| corpus_folder(root, &record.scenario).exists())
}

/// A folder of format 1 has no checksums, so only its own results can show that a file was removed or exchanged.
fn require_agreement(saved: &Results, now: &Results) -> Result<()> {
    require_baselines(saved, now.baselines.is_some())?;
    if now.verdict != Verdict::Pass {
        return Ok(());
    }
    let remedy = "so a file is missing or changed";
    if let Some(reason) = saved.reasons.first() {
        anyhow::bail!("results.json says `{reason}` and the other files do not, {remedy}");
    }
    for (metric, value) in saved.metrics.iter().filter(|(metric, _)| metric.ends_with("_ms")) {
        ensure!(
            now.metrics.get(metric) == Some(value),
            "the history gives another {metric} than results.json, {remedy}"
        );
    }
    Ok(())
}

fn require_baselines(saved: &Results, has_baselines: bool) -> Result<()> {
    ensure!(saved.baselines.is_none() || has_baselines, "baselines.json is missing");
    Ok(())
}
