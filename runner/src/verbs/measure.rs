//! The verbs that make a run folder: `run`, `load` and `replay`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{BAD_INPUT, print_whole};
use crate::cli::RunArgs;
use crate::judge::{self, Baseline};
use crate::pipeline::{self, Job};
use crate::record::Command;
use crate::report::{Format, Report, note, printable};
use crate::system::files::{self, Readers};
use crate::system::interrupt;

#[derive(Args)]
pub(crate) struct OutputArgs {
    /// Fail on a regression from this baseline file or run folder. Repeat it to allow for the spread between runs
    #[arg(long = "baseline", value_name = "RUN")]
    baselines: Vec<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
}

#[derive(Args)]
pub(crate) struct FormatArgs {
    /// What to print
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl FormatArgs {
    pub(super) fn get(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    pub(super) fn print(&self, report: &Report) -> Result<()> {
        print_whole(&report.render(self.get())?)
    }
}

pub(super) async fn measure(command: Command, args: &RunArgs) -> Result<u8> {
    let interrupt = interrupt::listen()?;
    let (job, record) = Job::new(command, args)?;
    let baselines = Baseline::open_for(&args.output.baselines, &judge::record_alone(&record))?;
    let folder = pipeline::create_run_folder(&record)?;
    Baseline::keep(&baselines, &folder)?;
    let outcome = pipeline::execute(job, record, folder.clone(), interrupt).await?;
    let report = Report { results: &outcome.results, folder: &folder, baselines: &baselines, earlier: &[] };
    // The verdict stands in results.json, whatever becomes of its display.
    let (printed, page) = (args.output.format.print(&report), write_page(&report));
    note(&format!("results: {}", outcome.results_file.display()));
    match printed.and(page) {
        Ok(page) => note(&format!("report: {}", page.display())),
        Err(error) => note(&format!("there is no report: {error:#}")),
    }
    if let Some(refusal) = &outcome.refusal {
        note(&format!("error: {}", printable(refusal)));
        return Ok(BAD_INPUT);
    }
    Ok(outcome.results.verdict.exit_code())
}

fn write_page(report: &Report) -> Result<PathBuf> {
    let (path, page) = (report.folder.join("report.html"), report.render(Format::Html)?);
    files::replace(&path, Readers::Anyone, |mut file| Ok(writeln!(file, "{page}")?))?;
    Ok(path)
}
