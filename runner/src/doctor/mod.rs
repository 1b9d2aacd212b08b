//! Tries a target on a tiny world, one step after the other, and shows the first that fails.

mod access;
mod matching;
mod review;
mod searches;
mod witnesses;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use searchbench_driver::{
    Driver, Exchanged, Job, Mismatch, PacedUsers, Target, Unexpected, Watchdog, note, reclaim_loads,
};
use searchbench_history::Command;
use searchbench_judge::{Kind, Verdict};
use searchbench_shared::BadInput;
use searchbench_shared::document::Assignment;
use searchbench_shared::scenario::PhaseKind;
use searchbench_shared::text::{clipped, printable};
use tokio_util::sync::CancellationToken;

use self::matching::Traits;
use self::review::{Review, passed};
use self::searches::Examiner;
use crate::arguments::{self, DoctorArgs};
use crate::output::{BAD_INPUT, print};

/// What makes `smoke` tiny. Its long messages hold words that occur only once, and one that fills a page.
const TINY: [&str; 7] = [
    "world={spaces=2, text_channels=1, forum_channels=1, posts_per_forum=3, authors=2, searchers=2, spaces_per_searcher=1}",
    "corpus={messages=200, zipf_exponent=1.25, message_words={min=20, max=40}}",
    "read_back.threads=3",
    "rewrite.enabled=false",
    "budgets=false",
    "valid_for=false",
    "name=doctor",
];
const MAX_SEARCHABLE_S: u16 = 15;
const SHOWN_LETTERS: usize = 2000;

/// Returns the exit code.
pub(crate) async fn doctor(args: &DoctorArgs, interrupt: &CancellationToken) -> Result<u8> {
    let tiny = TINY.iter().map(|set| set.parse::<Assignment>().expect("these are assignments"));
    let assignments: Vec<_> = tiny.chain(arguments::for_scenario(&args.assignments)).collect();
    let (scenario, document) = searchbench_gen::open_scenario("smoke", &assignments)?;
    let mut target = Target::open(&args.server.target, &Vec::from_iter(arguments::for_target(&args.assignments)))?;
    passed("the file is valid");
    let interval = target.slow_down(args.server.url.is_some(), MAX_SEARCHABLE_S);

    reclaim_loads(&args.folder.artifacts)?;
    let folder = args.folder.artifacts.join("doctor");
    let job = Job::new(Command::Run, scenario, &document, target, args.server.whereabouts(&folder)?)?.as_trial();
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    // What doctor does is no run, so its history is not kept.
    let history = tempfile::tempdir_in(&folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    let watchdog = Watchdog::new(interrupt);
    let mut driver = Driver::new(&job, job.record(), history.path(), &folder, &watchdog, &|_| Ok(()));
    let code = match watchdog.guard(examine(&job, &mut driver, history.path(), interval)).await {
        Ok(None) => Verdict::NotProven.exit_code(),
        Ok(Some(())) => 0,
        Err(error) => show(&error, &job),
    };

    let (record, stopped) = driver.stop().await;
    if record.target.url.is_some() && !record.target.has_database && record.stage != "opening the database" {
        note("whatever was written stays on the server; empty it before the next command");
    }
    stopped.map_err(|error| anyhow::anyhow!(job.describe(&error)))?;
    if code != 0 && record.target.url.is_none() {
        note(&format!("logs: {}", folder.display()));
    }
    Ok(code)
}

async fn examine(job: &Job, driver: &mut Driver<'_>, history: &Path, interval: Duration) -> Result<()> {
    let site = driver.open().await?;
    driver.load(&site).await?;
    let mut review = Review::new(history, driver.record.clone());
    review.require_none()?;
    passed("the server starts, is seeded and takes the corpus");

    let session = driver.session(&site).await?;
    let mut users = PacedUsers::new(&session, interval);
    driver.count(&site).await?;
    review.require_none()?;
    users.read_back(|| review.require_none()).await?;
    users.first_search(Some(Duration::ZERO)).await?;
    review.require_none()?;
    passed("the load passes its checks, and is searchable");

    let mut examiner = Examiner::new(&job.target, site.artifacts(), session.offset(), &mut users, &mut review)?;
    examiner.searches().await?;
    examiner.semantic(&job.scenario).await?;
    let traits = Traits::observe(&mut examiner).await?;
    if job.target.can_write() {
        try_writes(job, driver, &mut users, &mut review).await?;
    }

    access::examine(job, driver, &session, interval, &mut review).await?;

    print(&format!("\n{}", traits.report(&job.target)));
    let left_out = job.target.not_supported(&job.scenario);
    if !left_out.is_empty() {
        print(&format!("\nnot declared, and so not run: {}", left_out.join(", ")));
    }
    Ok(())
}

/// Tries the operations that write. A search that lags behind one is the server's fault and not the
/// file's, so that is only noted, unless it leaks.
async fn try_writes(job: &Job, driver: &mut Driver<'_>, users: &mut PacedUsers<'_>, review: &mut Review) -> Result<()> {
    let checks = job.scenario.phases.iter().find(|(_, phase)| phase.kind == PhaseKind::Checks);
    let (phase, _) = checks.context("there is no phase of checks")?;
    let is_fatal = |kind| matches!(kind, Kind::Inconsistent | Kind::BadBody | Kind::Leak);
    driver.scratch_steps(users, phase).await?;
    review.require_none_of(is_fatal)?;
    driver.continue_threads(users).await?;
    review.require_none_of(is_fatal)?;
    passed("the server takes the target's writes");
    for finding in review.findings()? {
        for example in &finding.examples {
            print(&format!("note    a run will report {}: {}", finding.kind, example.detail));
        }
    }
    Ok(())
}

/// Prints a failure with the request behind it. Returns its exit code.
fn show(error: &anyhow::Error, job: &Job) -> u8 {
    // This comes first, as it learns the secrets that the error may quote.
    let exchanged = job.last_exchange();
    print(&format!("failed  {}", printable(&job.describe(error))));
    if let Some(Exchanged { origin, request, answer }) = exchanged {
        let heading = origin.map(|origin| format!(", from {origin}")).unwrap_or_default();
        for (heading, text) in [(format!("request{heading}"), Some(request)), ("answer".into(), answer)] {
            let text = clipped(text.as_deref().unwrap_or("none"), SHOWN_LETTERS);
            print(&format!("\n{}:", printable(&heading)));
            text.lines().for_each(|line| print(&format!("  {}", printable(line))));
        }
    }
    match error {
        _ if error.is::<BadInput>() => BAD_INPUT,
        _ if error.is::<Mismatch>() || error.is::<Unexpected>() => Verdict::Fail.exit_code(),
        _ => Verdict::Error.exit_code(),
    }
}
