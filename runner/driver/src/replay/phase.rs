//! Wires the parties of a replay together, for one phase.

use std::iter::Peekable;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, mpsc};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use searchbench_history::IncidentLog;
use searchbench_history::parts::PartWriter;
use searchbench_shared::artifacts::Query;
use searchbench_shared::scenario::{Plan, Scenario};
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use super::flight::{Flight, Landing};
use super::operations;
use super::operator::Operator;
use super::pacer::{Ahead, MAX_QUEUE, Pacer, sleep_until};
use super::recorder::Recorder;
use super::script::{Requests, RowMaker, Script};
use super::staircase::Staircase;
use crate::client::Client;
use crate::progress::Progress;

const RENDERED_AHEAD: usize = 1024;
/// Files that the tool needs beside its connections to the server.
const OTHER_FILES: u64 = 64;

/// Makes sure that the generator may open a connection for each request in flight, and as many
/// again that are still being opened or closed.
pub(crate) fn reserve_files(max_in_flight: u32) -> Result<()> {
    let needed = u64::from(max_in_flight) + OTHER_FILES;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    ensure!(
        hard >= needed,
        "the load generator may open {hard} files and needs {needed}; raise `ulimit -n` or lower replay.max_in_flight"
    );
    Ok(setrlimit(Resource::RLIMIT_NOFILE, soft.max(2 * needed).min(hard), hard)?)
}

/// Replays one phase into the history, and blocks until it is over. `beside` runs meanwhile: it gets the start of the
/// phase, and a token that tells when the last request has gone out.
pub(crate) fn replay(
    script: Script,
    incidents: &IncidentLog,
    operator: Option<&Operator>,
    beside: impl AsyncFnOnce(Instant, &CancellationToken) -> Result<()>,
) -> Result<()> {
    let Script { scenario, plan, client, folder, interrupt, requests, row_of } = script;
    let stop = interrupt.child_token();
    let replay = Replay {
        scenario,
        client,
        folder,
        plan,
        incidents,
        progress: Progress::start(format!("phase {}", plan.name), Some(plan.requests().into())),
        backlog: Arc::default(),
        enough: stop.child_token(),
        stop,
    };
    let (start, stopped_at) = std::thread::scope(|threads| replay.run(threads, requests, row_of, operator, beside))?;
    match stopped_at {
        Some(_) => incidents.note(|incidents| incidents.stopped_at = stopped_at)?,
        None => drop(sleep_until(start + plan.duration(), interrupt)),
    }
    ensure!(!interrupt.is_cancelled(), "interrupted");
    replay.progress.finish();
    Ok(())
}

/// What the parties share.
struct Replay<'a> {
    scenario: &'a Scenario,
    client: Arc<dyn Client>,
    folder: &'a Path,
    plan: &'a Plan,
    incidents: &'a IncidentLog,
    progress: Progress,
    backlog: Arc<AtomicUsize>,
    /// Ends all parties, as one of them has failed or the run is interrupted.
    stop: CancellationToken,
    /// Tells that no more requests go out.
    enough: CancellationToken,
}

type Rendering = Peekable<mpsc::IntoIter<Result<Ahead>>>;

impl Replay<'_> {
    /// Returns the start of the phase, and the first request that a staircase did not send.
    fn run<'s>(
        &'s self,
        threads: &'s Scope<'s, '_>,
        requests: Requests<'s>,
        row_of: RowMaker<'s>,
        operator: Option<&Operator>,
        beside: impl AsyncFnOnce(Instant, &CancellationToken) -> Result<()>,
    ) -> Result<(Instant, Option<u32>)> {
        let (recording, landing) = self.start_recording(threads, row_of)?;
        let rendered = start_rendering(threads, requests);
        let timeout = Duration::from_secs_f64(self.scenario.replay.timeout_s);
        let flight = Flight::start(self.client.clone(), timeout, self.max_in_flight(), self.stop.clone(), landing);
        let start = flight.start;
        let (to_operator, due) = unbounded_channel();
        let pacing = self.start_pacing(threads, flight.clone(), rendered, to_operator);

        let operating = async move {
            let Some(operator) = operator else { return Ok(()) };
            operations::run(operator, flight, due).await
        };
        let watching = async { self.stop.run_until_cancelled(beside(start, &self.enough)).await.transpose() };
        let both = async { tokio::try_join!(operating, watching) };
        let operated = tokio::task::block_in_place(|| Handle::current().block_on(both));
        let operated = operated.inspect_err(|_| self.stop.cancel());

        let paced = pacing.join().map_err(|_| anyhow!("the pacer panicked"))?;
        recording.join().map_err(|_| anyhow!("the recorder panicked"))??;
        operated?;
        Ok((start, paced?))
    }

    fn max_in_flight(&self) -> usize {
        self.scenario.replay.max_in_flight as usize
    }

    fn start_recording<'s>(
        &'s self,
        threads: &'s Scope<'s, '_>,
        row_of_search: RowMaker<'s>,
    ) -> Result<(ScopedJoinHandle<'s, Result<()>>, Landing)> {
        let Self { scenario, plan, .. } = self;
        let stage_budget = plan.course.as_ref().zip(scenario.phases[&plan.name].stage_budget);
        let recorder = Recorder {
            row_of_search,
            backlog: &self.backlog,
            writer: PartWriter::new(self.folder, &plan.name)?,
            incidents: self.incidents,
            staircase: stage_budget.map(|(course, budget)| Staircase::new(course, budget)),
            enough: &self.enough,
        };
        let (to_recorder, landed) = mpsc::channel();
        let recording = threads.spawn(|| {
            let stop_unless_done = self.stop.clone().drop_guard();
            recorder.record(landed).map(|()| drop(stop_unless_done.disarm()))
        });
        Ok((recording, Landing { to_recorder, backlog: self.backlog.clone() }))
    }

    fn start_pacing<'s>(
        &'s self,
        threads: &'s Scope<'s, '_>,
        flight: Arc<Flight>,
        rendered: Rendering,
        to_operator: UnboundedSender<(Query, Duration)>,
    ) -> ScopedJoinHandle<'s, Result<Option<u32>>> {
        let max_searches = self.max_in_flight() + MAX_QUEUE;
        let pacer = Pacer { flight, max_searches, to_operator, enough: &self.enough, progress: &self.progress };
        let drain = Duration::from_secs_f64(self.scenario.replay.drain_s);
        let runtime = Handle::current();
        threads.spawn(move || {
            let _runtime = runtime.enter();
            let _enough_when_done = self.enough.clone().drop_guard();
            pacer.pace(rendered, drain).inspect_err(|_| self.stop.cancel())
        })
    }
}

/// Returns once the first request is ready, so that it is not late.
fn start_rendering<'s>(threads: &'s Scope<'s, '_>, mut requests: Requests<'s>) -> Rendering {
    let (to_pacer, rendered) = mpsc::sync_channel(RENDERED_AHEAD);
    // The pacer takes no more after an error.
    threads.spawn(move || requests.try_for_each(|request| to_pacer.send(request).ok()));
    let mut rendered = rendered.into_iter().peekable();
    rendered.peek();
    rendered
}
