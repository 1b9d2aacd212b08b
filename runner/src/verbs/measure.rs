//! The verbs that make a run folder: `run`, `load`, `replay` and `audit`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use searchbench_driver::{AuditJob, Job, Target, note, reclaim_loads};
use searchbench_history::files::{self, Readers};
use searchbench_history::{Command, Record, folder};
use searchbench_judge::{Baseline, check_budgets, record_alone};
use searchbench_report::{Format, Report};
use searchbench_shared::text::printable;

use crate::arguments::{AuditArgs, OutputArgs, RunArgs, for_target};
use crate::outcome::Outcome;
use crate::output::BAD_INPUT;
use crate::{audit, interrupt, run};

pub(super) async fn measure(command: Command, args: &RunArgs) -> Result<u8> {
    let interrupt = interrupt::listen()?;
    let (job, record) = prepare(command, args)?;
    in_new_folder(record, &args.output, async |record, folder| run::execute(job, record, folder, &interrupt).await)
        .await
}

pub(super) async fn audit(args: &AuditArgs) -> Result<u8> {
    let interrupt = interrupt::listen()?;
    let target = Target::open_for_audit(&args.target, &Vec::from_iter(for_target(&args.assignments)))?;
    let (scenario, document) = args.open_scenario(target.accounts())?;
    let job = AuditJob::new(scenario, &document, target, &args.url, args.trust.open()?, &args.folder.artifacts)?;
    let record = job.record();
    check_budgets(&record, &document, false, false)?;
    in_new_folder(record, &args.output, async |record, folder| audit::execute(job, record, folder, &interrupt).await)
        .await
}

/// Does `work` in a new run folder, and reports what came of it. Returns the exit code.
async fn in_new_folder(
    record: Record,
    output: &OutputArgs,
    work: impl AsyncFnOnce(Record, &Path) -> Result<Outcome>,
) -> Result<u8> {
    let baselines = Baseline::open_for(&output.baselines, &record_alone(&record)?)?;
    let folder = folder::create(&record)?;
    Baseline::keep(&baselines, &folder)?;
    let outcome = Box::pin(work(record, &folder)).await?;

    let report = Report::new(&outcome.judged, &folder, &baselines);
    // The verdict stands in results.json, whatever becomes of its display.
    let printed = output.format.print(&report);
    let page = write_page(&report);
    note(&format!("results: {}", outcome.results_file.display()));
    match printed.and(page) {
        Ok(page) => note(&format!("report: {}", page.display())),
        Err(error) => note(&format!("there is no report: {error:#}")),
    }
    if let Some(refusal) = &outcome.refusal {
        note(&format!("error: {}", printable(refusal)));
        return Ok(BAD_INPUT);
    }
    Ok(outcome.judged.results.verdict.exit_code())
}

/// Refuses all that can be refused before any work. Returns the job, and the record of a run that starts now.
fn prepare(command: Command, args: &RunArgs) -> Result<(Job, Record)> {
    let (mut scenario, document) = args.scenario.open()?;
    let target = Target::open(&args.server.target, &args.target_assignments()?)?;
    let may_rewrite = args.server.url.is_none() || args.allow_rewrite;
    let forgoes_rewrite = scenario.rewrite.enabled && !may_rewrite && target.has_search_index();
    scenario.rewrite.enabled &= may_rewrite;
    let artifacts = &args.scenario.folder.artifacts;
    reclaim_loads(artifacts)?;
    let job = Job::new(command, scenario, &document, target, args.server.whereabouts(artifacts)?)?;

    let mut record = job.record();
    record.target.fault = args.fault.map(|fault| fault.to_string());
    if forgoes_rewrite {
        record.left_out.push("the rewrite, as it would lock a running server out; --allow-rewrite asks for it".into());
    }
    check_budgets(&record, &document, job.target.has_search_index(), job.rewrites)?;
    Ok((job, record))
}

fn write_page(report: &Report) -> Result<PathBuf> {
    let path = report.folder.join("report.html");
    let page = report.render(Format::Html)?;
    files::replace(&path, Readers::Anyone, |mut file| Ok(writeln!(file, "{page}")?))?;
    Ok(path)
}
