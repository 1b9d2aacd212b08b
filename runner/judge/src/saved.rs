//! Opens the folder of an earlier run, and refuses one that is not as the run left it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use searchbench_history::folder::{self, unreadable};
use searchbench_history::{Command, Ending, Exchange, Record, checksums, files, parts};
use searchbench_shared::artifacts::corpus_folder;
use searchbench_shared::{BadInput, refuse};

use crate::baseline::{self, Baseline};
use crate::judge::Judge;
use crate::metrics::{Timings, Values};
use crate::results::Results;
use crate::verdict::Verdict;
use crate::waves;

/// The results of a run.
pub struct Judged {
    /// The findings, the metrics and the verdict.
    pub results: Results,
    /// The timings behind them, if its history has been read.
    pub timings: Option<Vec<Timings>>,
}

/// A run folder whose files are whole.
pub struct SavedRun<'a> {
    folder: &'a Path,
    record: Record,
    /// The results that the run came to itself.
    pub results: Results,
}

impl<'a> SavedRun<'a> {
    /// `artifacts` names the folder that holds the corpus, if that has moved.
    pub fn open(folder: &'a Path, artifacts: Option<PathBuf>) -> Result<Self, BadInput> {
        let read = || {
            let mut record = Record::read(folder)?;
            let mut results = Results::read(folder)?;
            if record.has_checksums() || checksums::exist(folder) {
                checksums::check(folder)?;
            } else {
                results.cover(&record);
            }
            if let Some(root) = artifacts.or_else(|| find_artifacts(folder, &record)) {
                record.artifacts = root;
            }
            Ok(Self { folder, record, results })
        };
        read().map_err(|error| unreadable(folder, &error))
    }

    /// Checks every answer again.
    pub fn verify(self) -> Result<Judged> {
        let mut judge = Judge::new(self.folder);
        let results = judge.results(&self.record)?;
        if self.record.ending == Ending::Finished && !self.record.has_checksums() {
            require_agreement(&self.results, &results).map_err(|error| unreadable(self.folder, &error))?;
        }
        Ok(Judged { results, timings: Some(judge.into_timings()) })
    }

    /// The results to show. A run that was killed has not judged its own history, and one of format 1
    /// took an unclear comparison for a pass.
    pub fn judged(self) -> Result<Judged> {
        if self.record.ending == Ending::Open {
            return self.verify();
        }
        if self.record.has_checksums() || self.results.baselines.is_none() {
            return Ok(Judged { results: self.results, timings: None });
        }
        let baselines = Baseline::kept(self.folder)?;
        require_baselines(&self.results, !baselines.is_empty()).map_err(|error| unreadable(self.folder, &error))?;
        self.compare(&baselines)
    }

    /// The results as they would be with these baselines. No answer is checked again.
    pub fn compare(mut self, baselines: &[Baseline]) -> Result<Judged> {
        let of_repeat = |(metrics, nth)| timings_in(&folder::of_repeat(self.folder, nth), &self.record, metrics);
        let repeats = self.results.repeats.iter().zip(1..).map(of_repeat).collect::<Result<Vec<_>>>();
        let repeats = repeats.map_err(|error| unreadable(self.folder, &error))?;
        let timings = timings(self.folder, &self.results)?;
        self.results.decide(&timings, &Vec::from_iter(repeats.iter().map(Vec::as_slice)), baselines);
        self.results.cover(&self.record);
        Ok(Judged { results: self.results, timings: Some(timings) })
    }
}

impl Baseline {
    /// Reads a baseline file, or makes a baseline of a run folder.
    fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Self::of_run(path);
        }
        let remedy = "name a run folder, or a file that `searchbench baseline RUN` wrote";
        Ok(files::read_json(path, baseline::FORMAT)
            .map_err(|error| BadInput(format!("bad baseline: {error:#}; {remedy}")))?)
    }

    /// Refuses a run whose figures are not those of a whole run of a working server.
    pub fn of_run(run: &Path) -> Result<Self> {
        let results = SavedRun::open(run, None)?.results;
        if results.command == Command::Load {
            refuse!("{} cannot be a baseline: `load` measures no search; name a run or a replay", run.display());
        }
        if let Some((_, reason)) = results.grounds().find(|(ground, _)| ground.spoils_figures()) {
            refuse!("{} cannot be a baseline, as its figures mislead: {reason}", run.display());
        }
        Ok(Self::new(&results, &timings(run, &results)?))
    }

    /// Reads baselines, and refuses one that the run of `results` cannot be held against.
    pub fn open_for(paths: &[impl AsRef<Path>], results: &Results) -> Result<Vec<Self>> {
        let open = |path: &Path| {
            let baseline = Self::open(path)?;
            match baseline.misfit(results) {
                Some(cause) => refuse!("cannot compare with {}: {cause}", path.display()),
                None => Ok(baseline),
            }
        };
        paths.iter().map(|path| open(path.as_ref())).collect()
    }
}

/// The timings that `results` were computed from.
pub fn timings(run: &Path, results: &Results) -> Result<Vec<Timings>> {
    let timings = Record::read(run).and_then(|record| timings_in(run, &record, &results.metrics));
    Ok(timings.map_err(|error| unreadable(run, &error))?)
}

/// The timings in the history below `folder`, from which `metrics` were computed.
fn timings_in(folder: &Path, record: &Record, metrics: &Values) -> Result<Vec<Timings>> {
    let mut phases = Timings::of_phases(record);
    let count = |rows: &[Exchange], (): &()| {
        for row in rows.iter().filter(|row| row.is_scheduled()) {
            if let Some(phase) = phases.iter_mut().find(|phase| phase.plan.name == row.phase) {
                phase.add(row);
            }
        }
        Ok(())
    };
    waves::in_order(&parts::list(folder)?, |_, ()| Ok(()), count)?;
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
