//! Tries a target on a tiny world, one step after the other, and shows the first that fails.

mod matching;
mod operations;
mod semantic;

use std::num::NonZeroU8;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use searchbench_shared::BadInput;
use searchbench_shared::document::Assignment;
use searchbench_shared::scenario::Scenario;
use tokio_util::sync::CancellationToken;

use super::kept::Shelf;
use super::loading::Fresh;
use super::stages::{Opened, Stages};
use super::{Job, Services, Watchdog};
use crate::api::{Exchanged, Mismatch, Trace};
use crate::checks::{self, Visitor};
use crate::cli::{self, DoctorArgs};
use crate::findings::{Findings, Kind};
use crate::judge::Verdict;
use crate::record::Command;
use crate::report::words::clipped;
use crate::report::{note, printable};
use crate::secrets::Secrets;
use crate::steps::{Stepper, Unexpected};
use crate::target::Target;
use crate::verbs::{BAD_INPUT, print};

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
    let assignments: Vec<_> = tiny.chain(cli::for_scenario(&args.assignments)).collect();
    let (scenario, document) = Scenario::open("smoke", &assignments)?;
    let mut target = Target::open(&args.server.target, &Vec::from_iter(cli::for_target(&args.assignments)))?;
    passed("the file is valid");
    let interval = slow_down(&mut target, args.server.url.is_some());

    Shelf::reclaim_all(&args.folder.artifacts)?;
    let folder = args.folder.artifacts.join("doctor");
    let (mut job, mut record) = Job::of(Command::Run, scenario, &document, target, &args.server, &folder)?;
    job.trace = Some(Trace::default());
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Services::forget_logs(&folder);
    let watchdog = Watchdog::new(interrupt);
    let (mut services, interrupt) = (Services::new(&job, &folder, &watchdog), &watchdog.stop);
    let mut stages = Stages { job: &job, folder: &folder, record: &mut record, services: &mut services, interrupt };
    let code = match watchdog.guard(stages.examine(interval)).await {
        Ok(None) => Verdict::NotProven.exit_code(),
        Ok(Some(())) => 0,
        Err(error) => show(&error, &job),
    };
    // The tiny world is of no further use, so it leaves a user's database like a half-made load.
    services.loading |= record.stage == EXAMINING;
    if job.url.is_some() && !job.has_database && record.stage != "opening the database" {
        note("whatever was written stays on the server; empty it before the next command");
    }
    services.stop().await.map_err(|error| anyhow::anyhow!(job.secrets.describe(&error)))?;
    if code != 0 && job.url.is_none() {
        note(&format!("logs: {}", folder.display()));
    }
    Ok(code)
}

/// Has the target send one request at a time, so that the last one is the one that failed. Returns
/// the time between two searches of a user.
fn slow_down(target: &mut Target, is_running: bool) -> Duration {
    let is_limited = is_running || !target.can_raise_limits();
    let file = &mut target.file;
    file.seed.concurrency = NonZeroU8::MIN;
    if let Some(http) = &mut file.load.http {
        (http.concurrency, http.searchable_timeout_s) =
            (NonZeroU8::MIN, http.searchable_timeout_s.min(MAX_SEARCHABLE_S));
    }
    let limit = file.rate_limit.take().filter(|_| is_limited);
    limit.and_then(|limit| Duration::try_from_secs_f64(60.0 / limit.per_minute).ok()).unwrap_or_default()
}

const EXAMINING: &str = "examining";

impl Stages<'_, '_> {
    async fn examine(&mut self, interval: Duration) -> Result<()> {
        let Job { scenario, target, secrets, .. } = self.job;
        let Opened { artifacts, database, directory } = &self.open().await?;
        let database = database.as_deref();
        let Fresh { offset, .. } = self.load(database, artifacts, directory).await?;
        let loaded = none_in(&self.record.findings);
        self.record.stage = EXAMINING.into();
        loaded?;
        passed("the server starts, is seeded and takes the corpus");

        let (api, mut findings) = (self.serve(directory).await?, Findings::default());
        let stepper = Stepper { api: &api, secrets };
        checks::counts(database, Some(stepper), &target.file, directory, artifacts, &mut findings).await?;
        let mut visitor = Visitor::new(&api, directory, offset, interval);
        if findings.0.is_empty() {
            checks::read_back(&mut visitor, &target.file.operations, scenario, artifacts, &mut findings).await?;
        }
        none_in(&findings)?;
        let unfound =
            checks::first_search(&api, target, directory, artifacts, offset, Duration::ZERO, &mut findings).await?;
        none_in(&findings)?;
        if let Some(failure) = unfound {
            bail!(Mismatch(failure));
        }
        passed("the load passes its checks, and is searchable");

        let mut examiner = operations::Examiner::new(target, artifacts, &mut visitor)?;
        examiner.searches().await?;
        examiner.semantic(scenario).await?;
        let traits = matching::Traits::observe(&mut examiner).await?;
        self.services.recorder.writes(self.writes(&mut visitor, database, artifacts)).await?;

        print(&format!("\n{}", traits.report(&target.file.operations.search)));
        let left_out = target.not_supported();
        if !left_out.is_empty() {
            print(&format!("\nnot declared, and so not run: {}", left_out.join(", ")));
        }
        Ok(())
    }
}

fn passed(what: &str) {
    print(&format!("ok      {what}"));
}

fn none_in(findings: &Findings) -> Result<()> {
    let Some(finding) = findings.0.first() else { return Ok(()) };
    let name = if finding.kind == Kind::Leak { "leak: " } else { "" };
    bail!(Mismatch(format!("{name}{}", finding.examples[0].detail)))
}

/// Prints a failure with the request behind it. Returns its exit code.
fn show(error: &anyhow::Error, job: &Job) -> u8 {
    let exchanged = job.trace.as_ref().and_then(Trace::take);
    exchanged.iter().for_each(|exchanged| learn_credentials(exchanged, &job.secrets));
    print(&format!("failed  {}", printable(&job.secrets.describe(error))));
    if let Some(Exchanged { origin, request, answer }) = exchanged {
        let mask = job.secrets.mask();
        let heading = origin.map(|origin| format!(", from {origin}")).unwrap_or_default();
        for (heading, text) in [(format!("request{heading}"), Some(request)), ("answer".into(), answer)] {
            let text = clipped(&mask.exchange(text.as_deref().unwrap_or("none")), SHOWN_LETTERS);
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

/// A request may carry credentials that a template put together, and its answer some that no step captured.
fn learn_credentials(Exchanged { request, answer, .. }: &Exchanged, secrets: &Secrets) {
    secrets.add_named_in(request);
    let Some((_status, body)) = answer.as_deref().and_then(|answer| answer.split_once('\n')) else { return };
    match serde_json::from_str(body) {
        Ok(json) => secrets.add_credentials_in(&json),
        Err(_) => secrets.add_named_in(body),
    }
}
