//! The verbs that read a saved run, and need no server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;
use searchbench_shared::scenario::Scenario;
use searchbench_shared::{BadInput, refuse};

use super::measure::FormatArgs;
use super::print_whole;
use crate::judge::{self, Baseline, SavedRun};
use crate::record::Command;
use crate::report::{self, Format, Report, note};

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
        format: FormatArgs,
    },
    /// Print a saved run's results. It exits 0 whatever the verdict
    Report {
        /// The run's folder. Several give the newest run, with a trend
        #[arg(value_name = "RUN", required_unless_present = "budgets")]
        runs: Vec<PathBuf>,
        /// Print the budgets of a scenario instead, as a Markdown table
        #[arg(long, value_name = "SCENARIO", conflicts_with_all = ["runs", "format", "json"])]
        budgets: Option<String>,
        #[command(flatten)]
        format: FormatArgs,
    },
    /// Hold a saved run against baselines, and give its verdict. It changes no file
    Compare {
        /// A baseline file or a run folder. Several allow for the spread between runs
        #[arg(value_name = "BASELINE", required = true)]
        baselines: Vec<PathBuf>,
        /// The folder of the run to judge
        run: PathBuf,
        #[command(flatten)]
        format: FormatArgs,
    },
    /// Save a run as a baseline: a small file to commit
    Baseline {
        /// The run's folder
        run: PathBuf,
        /// The file to write or replace
        #[arg(long, value_name = "FILE", default_value = "baseline.json")]
        output: PathBuf,
    },
}

impl SavedVerb {
    pub(super) fn execute(self) -> Result<u8> {
        match self {
            Self::Verify { run, artifacts, format } => return verify(&run, artifacts, &format),
            Self::Compare { baselines, run, format } => return compare(&baselines, &run, &format),
            Self::Report { budgets: Some(scenario), .. } => {
                print_whole(&report::budgets(&Scenario::open(&scenario, &[])?.0))?
            }
            Self::Report { runs, format, .. } => print_report(&runs, &format)?,
            Self::Baseline { run, output } => {
                Baseline::of_run(&run)?.write(&output).map_err(|error| BadInput(format!("{error:#}")))?;
                note(&format!("baseline: {}", output.display()));
            }
        }
        Ok(0)
    }
}

fn verify(run: &Path, artifacts: Option<PathBuf>, format: &FormatArgs) -> Result<u8> {
    let results = SavedRun::open(run, artifacts)?.verify()?;
    format.print(&Report { results: &results, folder: run, baselines: &Baseline::kept(run)?, earlier: &[] })?;
    Ok(results.verdict.exit_code())
}

fn compare(baselines: &[PathBuf], run: &Path, format: &FormatArgs) -> Result<u8> {
    let saved = SavedRun::open(run, None)?;
    let baselines = Baseline::open_for(baselines, &saved.results)?;
    let results = saved.compare(&baselines)?;
    format.print(&Report { results: &results, folder: run, baselines: &baselines, earlier: &[] })?;
    Ok(results.verdict.exit_code())
}

fn print_report(folders: &[PathBuf], format: &FormatArgs) -> Result<()> {
    let open = |folder| SavedRun::open(folder, None)?.judged();
    let mut runs = folders.iter().map(|folder| Ok((folder, open(folder)?))).collect::<Result<Vec<_>>>()?;
    // So that `artifacts/runs/*` works after `load` and `replay`.
    if runs.iter().any(|(_, results)| results.command != Command::Load) {
        runs.retain(|(_, results)| results.command != Command::Load || results.verdict != judge::Verdict::Pass);
    }
    runs.sort_by_key(|(_, results)| results.started_at.parse::<jiff::Timestamp>().ok());
    runs.dedup_by(|(_, one), (_, other)| one.started_at == other.started_at);
    let Some((folder, results)) = runs.pop() else { refuse!("name a run folder") };
    if !runs.is_empty() && !matches!(format.get(), Format::Table | Format::Markdown | Format::Html) {
        refuse!("this format holds one run; name one folder, or use table, markdown or html for a trend");
    }
    let earlier = Vec::from_iter(runs.into_iter().map(|(_, results)| results));
    format.print(&Report { results: &results, folder, baselines: &Baseline::kept(folder)?, earlier: &earlier })
}
