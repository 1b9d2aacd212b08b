//! Asks the judge after each step, so that the request which went wrong is still the last one.

use std::path::Path;

use anyhow::{Result, bail};
use searchbench_driver::Mismatch;
use searchbench_history::Record;
use searchbench_judge::{Finding, Judge, Kind, Results};

use crate::output::print;

/// The judge of a trial's history.
pub(super) struct Review {
    judge: Judge,
    record: Record,
}

impl Review {
    pub(super) fn new(history: &Path, record: Record) -> Self {
        Self { judge: Judge::new(history), record }
    }

    pub(super) fn findings(&mut self) -> Result<Vec<Finding>> {
        Ok(self.judge.findings(&self.record)?.0)
    }

    pub(super) fn results(&mut self) -> Result<Results> {
        self.judge.results(&self.record)
    }

    /// Fails with the first finding so far.
    pub(super) fn require_none(&mut self) -> Result<()> {
        self.require_none_of(|_| true)
    }

    /// Fails with the first finding so far whose kind `counts`.
    pub(super) fn require_none_of(&mut self, counts: impl Fn(Kind) -> bool) -> Result<()> {
        match self.findings()?.into_iter().find(|finding| counts(finding.kind)) {
            Some(finding) => bail!(Mismatch(sentence(&finding))),
            None => Ok(()),
        }
    }
}

/// A finding for somebody who is writing a target file.
fn sentence(finding: &Finding) -> String {
    let example = &finding.examples[0];
    let detail = &example.detail;
    match (finding.kind, &example.request) {
        (Kind::Leak, Some(asked)) => format!("leak: {} finds {detail}", asked.searcher),
        (Kind::Leak, None) => format!("leak: {detail}"),
        (Kind::UnknownHit, _) => format!("a hit was never loaded, so check the path in `hits`; {detail}"),
        (Kind::DeletedHit, _) => format!("a deleted message is found; {detail}"),
        (Kind::DuplicateHit, _) => format!("the page has a hit twice; {detail}"),
        (Kind::ProbeDiffers, Some(asked)) => format!("for `{}`, {detail}", asked.query),
        _ => detail.clone(),
    }
}

pub(super) fn passed(what: &str) {
    print(&format!("ok      {what}"));
}
