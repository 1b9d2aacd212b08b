//! Replays a schedule open loop: each request goes out when it is due, whatever is still open.
//!
//! Four parties keep the timed path short. One thread renders searches ahead of time, one waits for
//! each due time, a task sends and reads, and one thread parses and records. Any other operation may
//! depend on earlier answers, so the calling thread renders it when it is due.

pub(crate) mod curl;
mod journal;
mod operations;
mod pacer;
mod pages;
mod queries;
mod recorder;
mod scratch;
mod scratch_searches;
mod scribe;
mod send;
mod settings;
mod spot_check;
mod staircase;
mod workflow;

use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use searchbench_shared::artifacts::{Artifacts, Operation};
use searchbench_shared::scenario::{Plan, Scenario};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::unbounded_channel;
use tokio_util::sync::CancellationToken;

pub(crate) use journal::{Entries, Journal, Outage};
pub(crate) use operations::Operator;
pub(crate) use queries::{query_value, vector_value};

use self::pacer::{MAX_QUEUE, Pacer, Rendered, sleep_until};
use self::queries::Queries;
use self::recorder::Recorder;
use self::scribe::Scribe;
use self::send::Flight;
use self::staircase::Staircase;
use crate::api::Api;
use crate::directory::Directory;
use crate::history;
use crate::report::Progress;
use crate::secrets::Secrets;
use crate::target::{Actor, Target};
use crate::verify::PhaseRecord;

const RENDERED_AHEAD: usize = 1024;
/// Files that the tool needs beside its connections to the server.
const OTHER_FILES: u64 = 64;

/// Makes sure that the generator may open a connection for each request in flight, and as many
/// again that are still being opened or closed.
pub(crate) fn reserve_files(max_in_flight: u32) -> Result<()> {
    let (needed, (soft, hard)) = (u64::from(max_in_flight) + OTHER_FILES, getrlimit(Resource::RLIMIT_NOFILE)?);
    ensure!(
        hard >= needed,
        "the load generator may open {hard} files and needs {needed}; raise `ulimit -n` or lower replay.max_in_flight"
    );
    Ok(setrlimit(Resource::RLIMIT_NOFILE, soft.max(2 * needed).min(hard), hard)?)
}

/// What all phases of a run share.
pub(crate) struct Replayer<'a> {
    pub(crate) api: &'a Api<'a>,
    pub(crate) target: &'a Target,
    pub(crate) directory: &'a Directory,
    pub(crate) artifacts: &'a Artifacts,
    pub(crate) scenario: &'a Scenario,
    pub(crate) run_folder: &'a Path,
    pub(crate) secrets: &'a Secrets,
    pub(crate) interrupt: &'a CancellationToken,
}

impl Replayer<'_> {
    /// Replays a phase of searches into the history.
    pub(crate) fn searches(&self, plan: &Plan) -> Result<()> {
        self.phase(plan, &self.journal(plan), None, async |_, _| Ok(()))
    }

    pub(crate) fn journal(&self, plan: &Plan) -> Journal {
        Journal::new(self.run_folder, &plan.name, Duration::from_secs_f64(self.scenario.replay.outage_grace_s))
    }

    /// Replays one phase into the history, and blocks until it is over. `beside` runs meanwhile: it
    /// gets the start of the phase, and a token that tells when the last request has gone out.
    pub(crate) fn phase(
        &self,
        plan: &Plan,
        journal: &Journal,
        operator: Option<&Operator>,
        beside: impl AsyncFnOnce(Instant, &CancellationToken) -> Result<()>,
    ) -> Result<()> {
        let progress = Progress::start(format!("phase {}", plan.name), Some(plan.requests().into()));
        let (backlog, stop) = (Arc::new(AtomicUsize::new(0)), self.interrupt.child_token());
        let (enough, runtime) = (stop.child_token(), Handle::current());
        let stage_budget = plan.course.as_ref().zip(self.scenario.phases[&plan.name].stage_budget);
        let recorder = Recorder {
            scribe: self.scribe(plan),
            backlog: &backlog,
            writer: history::Writer::new(self.run_folder, &plan.name)?,
            journal,
            staircase: stage_budget.map(|(course, budget)| Staircase::new(course, budget)),
            enough: &enough,
        };
        let (to_pacer, rendered) = mpsc::sync_channel(RENDERED_AHEAD);
        let ((to_recorder, landed), (to_operator, due)) = (mpsc::channel(), unbounded_channel());
        let (start, stopped_at) = std::thread::scope(|threads| {
            threads.spawn(move || {
                if let Err(error) = self.render(plan, &to_pacer) {
                    let _ = to_pacer.send(Err(error));
                }
            });
            let recording = threads.spawn(|| {
                let stop_unless_done = stop.clone().drop_guard();
                recorder.record(landed).map(|()| drop(stop_unless_done.disarm()))
            });
            let mut rendered = rendered.into_iter().peekable();
            rendered.peek();
            let max_in_flight = self.scenario.replay.max_in_flight as usize;
            let flight = Arc::new(Flight {
                transport: self.api.transport.clone(),
                start: Instant::now(),
                permits: Semaphore::new(max_in_flight),
                searches: AtomicUsize::new(0),
                drained: CancellationToken::new(),
                stop: stop.clone(),
                backlog: backlog.clone(),
                to_recorder,
            });
            let max_searches = max_in_flight + MAX_QUEUE;
            let pacer =
                Pacer { flight: flight.clone(), max_searches, to_operator, enough: &enough, progress: &progress };
            let pacing = threads.spawn(|| {
                let (_runtime, _enough_when_done) = (runtime.enter(), enough.clone().drop_guard());
                pacer
                    .pace(rendered, Duration::from_secs_f64(self.scenario.replay.drain_s))
                    .inspect_err(|_| stop.cancel())
            });
            let start = flight.start;
            let operating = async move {
                Option::transpose(OptionFuture::from(operator.map(|operator| operator.run(flight, due))).await)
            };
            let others = async {
                tokio::try_join!(operating, stop.run_until_cancelled(beside(start, &enough)).map(Option::transpose))
            };
            let others = tokio::task::block_in_place(|| runtime.block_on(others)).inspect_err(|_| stop.cancel());
            let paced = pacing.join().map_err(|_| anyhow!("the pacer panicked"))?;
            recording.join().map_err(|_| anyhow!("the recorder panicked"))??;
            others.and(paced).map(|stopped_at| (start, stopped_at))
        })?;
        match stopped_at {
            Some(_) => journal.note(|entries| entries.stopped_at = stopped_at)?,
            None => drop(sleep_until(start + plan.duration(), self.interrupt)),
        }
        ensure!(!self.interrupt.is_cancelled(), "interrupted");
        progress.finish();
        Ok(())
    }

    fn scribe<'a>(&'a self, plan: &'a Plan) -> Scribe<'a> {
        Scribe { phase: &plan.name, target: self.target, mask: self.secrets.mask() }
    }

    fn queries(&self, phase: &str) -> Result<Queries> {
        Queries::of(&self.scenario.phases[phase], self.scenario, self.artifacts)
    }

    fn render(&self, plan: &Plan, to_pacer: &mpsc::SyncSender<Result<Rendered>>) -> Result<()> {
        let users = self.directory.world.users.iter().map(|user| self.directory.user(user.user_index).into());
        let (users, scope): (Vec<minijinja::Value>, _) = (users.collect(), self.directory.scope());
        let (declared, queries) = (PhaseRecord::new(plan, self.target), self.queries(&plan.name)?);
        for query in self.artifacts.schedule(&plan.name)? {
            let query = query?;
            if !declared.sends(query.operation, query.class) {
                continue;
            }
            let search = self.target.search_for(query.class).filter(|_| query.operation == Operation::Search);
            let request = search.map(|search| {
                let scope = scope.clone().with("user", users[query.searcher_index.at()].clone());
                self.api.render(
                    &search.operation.request,
                    Actor::User,
                    &scope.with("query", queries.value(query.query_index, query.class, &query.query)),
                )
            });
            let request = request.transpose()?;
            if to_pacer.send(Ok((query, request))).is_err() {
                break;
            }
        }
        Ok(())
    }
}
