//! The verbs that read a saved run, and need no server.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use searchbench_shared::BadInput;

use super::measure::OutputArgs;
use crate::judge;
use crate::record::Record;

#[derive(Subcommand)]
pub(crate) enum SavedVerb {
    /// Check a saved run's answers again, and give its verdict. It changes no file
    Verify {
        /// The run's folder
        run: PathBuf,
        /// The folder that holds the run's corpus, if it has moved
        #[arg(long, value_name = "DIR")]
        artifacts: Option<PathBuf>,
        #[command(flatten)]
        output: OutputArgs,
    },
}

impl SavedVerb {
    pub(super) fn execute(self) -> Result<u8> {
        let Self::Verify { run, artifacts, output } = self;
        let mut record = Record::read(&run).map_err(|error| {
            BadInput(format!("{} is not a run folder that this searchbench reads: {error:#}", run.display()))
        })?;
        // A run that was copied along with its corpus lies two folders below that corpus's.
        let beside = std::path::absolute(run.join("../.."))?.canonicalize().ok();
        let holds_corpus =
            |root: &PathBuf| searchbench_shared::artifacts::corpus_folder(root, &record.scenario).exists();
        let recorded = Some(record.artifacts.clone()).filter(holds_corpus);
        if let Some(root) = artifacts.or(recorded).or(beside.filter(holds_corpus)) {
            record.artifacts = root;
        }
        let results = judge::run_folder(&run, &record)?;
        output.print(&results)?;
        Ok(results.verdict.exit_code())
    }
}
