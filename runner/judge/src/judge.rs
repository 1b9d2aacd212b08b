//! Follows a run folder: while its run goes on, or all at once afterwards.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use searchbench_history::{Command, Record, audit, curl, folder};

use crate::assessment;
use crate::audit::Trail;
use crate::baseline::Baseline;
use crate::evidence::Evidence;
use crate::finding::Findings;
use crate::metrics::Timings;
use crate::oracle::Oracle;
use crate::pass::Pass;
use crate::results::Results;

/// Reads each row of a run's history once, however often it is asked.
pub struct Judge {
    folder: PathBuf,
    oracle: OnceCell<Oracle>,
    /// The pass over the run itself, and then one for each of its repeats.
    passes: Vec<Pass>,
    /// In an audit: what all passes have read.
    trail: Option<Trail>,
}

impl Judge {
    /// A judge that has read nothing yet of the run in `folder`.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), oracle: OnceCell::new(), passes: vec![], trail: None }
    }

    /// All that is wrong in the history so far.
    pub fn findings(&mut self, record: &Record) -> Result<Findings> {
        // A pass that broke off in the middle of a file cannot go on.
        self.catch_up(record).inspect_err(|_| self.passes.clear())?;
        let mut findings = Findings::default();
        for pass in &self.passes {
            findings.append(pass.evidence.conclusions.findings.clone());
        }
        attach_commands(&self.folder, &mut findings)?;
        Ok(findings)
    }

    /// The findings, the metrics and the verdict of the history so far.
    pub fn results(&mut self, record: &Record) -> Result<Results> {
        let findings = self.findings(record)?;
        let repeats = Vec::from_iter(self.passes[1..].iter().map(|repeat| &repeat.evidence));
        assessment::results(record, findings, &self.passes[0].evidence, &repeats, &Baseline::kept(&self.folder)?)
    }

    /// What an audit has found and read so far.
    pub fn trail(&mut self, record: &Record) -> Result<&Trail> {
        self.findings(record)?;
        self.trail.as_ref().context("this is no audit")
    }

    /// The timings that the last results were computed from.
    pub fn into_timings(self) -> Vec<Timings> {
        self.passes.into_iter().next().map(|pass| pass.evidence.phases).unwrap_or_default()
    }

    fn catch_up(&mut self, record: &Record) -> Result<()> {
        if self.passes.is_empty() {
            self.passes.push(Pass::new(&self.folder, record)?);
            self.trail = (record.command == Command::Audit).then(|| Trail::new(record));
        }
        self.read_new_rows(0, record)?;
        for (names, nth) in record.repeats.iter().zip(1..) {
            let mut repeat = record.clone();
            repeat.phases.retain(|phase| names.contains(&phase.name));
            if nth == self.passes.len() {
                self.passes.push(Pass::new(&folder::of_repeat(&self.folder, nth), &repeat)?);
            }
            self.read_new_rows(nth, &repeat)?;
        }
        if let Some(trail) = &self.trail {
            let mut conclusions = trail.conclude();
            conclusions.findings.spell_logged(|| audit::read_queries(&self.folder))?;
            self.passes[0].evidence.conclusions = conclusions;
        }
        Ok(())
    }

    fn read_new_rows(&mut self, pass: usize, record: &Record) -> Result<()> {
        match &mut self.trail {
            Some(trail) => self.passes[pass].follow_audit(trail),
            None => self.passes[pass].catch_up(record, &self.oracle),
        }
    }
}

/// The results of a run whose history cannot be used: not yet, or not at all.
pub fn record_alone(record: &Record) -> Result<Results> {
    assessment::results(record, Findings::default(), &Evidence::before_any_row(record)?, &[], &[])
}

/// Gives the examples the commands that their run saved.
fn attach_commands(run: &Path, findings: &mut Findings) -> Result<()> {
    let commands = curl::read(run)?;
    for (phase, asked) in findings.searches() {
        let mut of_phase = commands.iter().filter(|own| own.phase.as_ref().is_none_or(|own| own == phase));
        let own =
            of_phase.find(|own| own.searcher == asked.searcher && own.class == asked.class && own.query == asked.query);
        asked.curl = own.map(|own| own.curl.clone());
    }
    Ok(())
}
