//! The verbs that read a saved run, and need no server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use searchbench_driver::note;
use searchbench_history::Command;
use searchbench_judge::saved::SavedRun;
use searchbench_judge::{Baseline, Verdict};
use searchbench_report::Report;
use searchbench_shared::scenario::Scenario;
use searchbench_shared::{BadInput, refuse};

use crate::arguments::FormatArgs;
use crate::cli::SavedVerb;
use crate::output::print_whole;

/// Returns the exit code.
pub(super) fn execute(verb: SavedVerb) -> Result<u8> {
    match verb {
        SavedVerb::Verify { run, artifacts, format } => return verify(&run, artifacts, &format),
        SavedVerb::Compare { baselines, run, format } => return compare(&baselines, &run, &format),
        SavedVerb::Report { budgets: Some(scenario), .. } => {
            print_whole(&searchbench_report::budgets(&Scenario::open(&scenario, &[])?.0))?
        }
        SavedVerb::Report { runs, format, .. } => print_report(&runs, &format)?,
        SavedVerb::Baseline { run, output } => {
            Baseline::of_run(&run)?.write(&output).map_err(|error| BadInput(format!("{error:#}")))?;
            note(&format!("baseline: {}", output.display()));
        }
    }
    Ok(0)
}

fn verify(run: &Path, artifacts: Option<PathBuf>, format: &FormatArgs) -> Result<u8> {
    let judged = SavedRun::open(run, artifacts)?.verify()?;
    format.print(&Report::new(&judged, run, &Baseline::kept(run)?))?;
    Ok(judged.results.verdict.exit_code())
}

fn compare(baselines: &[PathBuf], run: &Path, format: &FormatArgs) -> Result<u8> {
    let saved = SavedRun::open(run, None)?;
    let baselines = Baseline::open_for(baselines, &saved.results)?;
    let judged = saved.compare(&baselines)?;
    format.print(&Report::new(&judged, run, &baselines))?;
    Ok(judged.results.verdict.exit_code())
}

fn print_report(folders: &[PathBuf], format: &FormatArgs) -> Result<()> {
    let open = |folder| SavedRun::open(folder, None)?.judged();
    let mut runs = folders.iter().map(|folder| Ok((folder, open(folder)?))).collect::<Result<Vec<_>>>()?;
    // So that `artifacts/runs/*` works after `load` and `replay`.
    if runs.iter().any(|(_, run)| run.results.command != Command::Load) {
        runs.retain(|(_, run)| run.results.command != Command::Load || run.results.verdict != Verdict::Pass);
    }
    runs.sort_by_key(|(_, run)| run.results.started_at.parse::<jiff::Timestamp>().ok());
    runs.dedup_by(|(_, one), (_, other)| one.results.started_at == other.results.started_at);
    let Some((folder, newest)) = runs.pop() else { refuse!("name a run folder") };
    if !runs.is_empty() && !format.get().has_trend() {
        refuse!("this format holds one run; name one folder, or use table, markdown or html for a trend");
    }
    let earlier = Vec::from_iter(runs.into_iter().map(|(_, run)| run.results));
    format.print(&Report { earlier: &earlier, ..Report::new(&newest, folder, &Baseline::kept(folder)?) })
}
