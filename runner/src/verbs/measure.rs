//! The verbs that make a run folder: `run`, `load` and `replay`.

use anyhow::Result;
use clap::Args;

use super::{BAD_INPUT, print};
use crate::cli::RunArgs;
use crate::judge::Results;
use crate::pipeline::{self, Job};
use crate::record::Command;
use crate::report::{self, note, printable};
use crate::system::interrupt;

#[derive(Args)]
pub(crate) struct OutputArgs {
    /// Print results.json instead of the table
    #[arg(long)]
    json: bool,
}

impl OutputArgs {
    pub(super) fn print(&self, results: &Results) -> Result<()> {
        print(&if self.json { serde_json::to_string_pretty(results)? } else { report::table(results) });
        Ok(())
    }
}

pub(super) async fn measure(command: Command, args: &RunArgs) -> Result<u8> {
    let interrupt = interrupt::listen()?;
    let (job, record) = Job::new(command, args)?;
    let folder = pipeline::create_run_folder(&record)?;
    let outcome = pipeline::execute(job, record, folder, interrupt).await?;
    args.output.print(&outcome.results)?;
    note(&format!("results: {}", outcome.results_file.display()));
    if let Some(refusal) = &outcome.refusal {
        note(&format!("error: {}", printable(refusal)));
        return Ok(BAD_INPUT);
    }
    Ok(outcome.results.verdict.exit_code())
}
