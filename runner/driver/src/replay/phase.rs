//! Wires the parties of a replay together, for one phase.

use std::iter::Peekable;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, mpsc};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use searchbench_history::IncidentLog;
use searchbench_history::parts::PartWriter;
use searchbench_shared::artifacts::{Operation, Query};
use searchbench_shared::scenario::{PhaseKind, Plan};
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use super::flight::{Flight, Landing};
use super::operations;
use super::operator::Operator;
use super::pacer::{Ahead, MAX_QUEUE, Pacer, sleep_until};
use super::recorder::Recorder;
use super::staircase::Staircase;
use crate::answer_reader::AnswerReader;
use crate::progress::Progress;
use crate::question::Questions;
use crate::session::Session;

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
    session: &Session,
    plan: &Plan,
    incidents: &IncidentLog,
    operator: Option<&Operator>,
    beside: impl AsyncFnOnce(Instant, &CancellationToken) -> Result<()>,
) -> Result<()> {
    let stop = session.interrupt.child_token();
    let replay = Replay {
        session,
        plan,
        incidents,
        progress: Progress::start(format!("phase {}", plan.name), Some(plan.requests().into())),
        backlog: Arc::default(),
        enough: stop.child_token(),
        stop,
    };
    let (start, stopped_at) = std::thread::scope(|threads| replay.run(threads, operator, beside))?;
    match stopped_at {
        Some(_) => incidents.note(|incidents| incidents.stopped_at = stopped_at)?,
        None => drop(sleep_until(start + plan.duration(), session.interrupt)),
    }
    ensure!(!session.interrupt.is_cancelled(), "interrupted");
    replay.progress.finish();
    Ok(())
}

/// What the parties share.
struct Replay<'a> {
    session: &'a Session<'a>,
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
        operator: Option<&Operator>,
        beside: impl AsyncFnOnce(Instant, &CancellationToken) -> Result<()>,
    ) -> Result<(Instant, Option<u32>)> {
        let (recording, landing) = self.start_recording(threads)?;
        let rendered = self.start_rendering(threads);
        let api = &self.session.api;
        let flight = Flight::start(api.client.clone(), api.timeout, self.max_in_flight(), self.stop.clone(), landing);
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
        self.session.scenario.replay.max_in_flight as usize
    }

    fn start_recording<'s>(
        &'s self,
        threads: &'s Scope<'s, '_>,
    ) -> Result<(ScopedJoinHandle<'s, Result<()>>, Landing)> {
        let Self { session, plan, .. } = self;
        let stage_budget = plan.course.as_ref().zip(session.scenario.phases[&plan.name].stage_budget);
        let recorder = Recorder {
            reader: AnswerReader {
                timed: (plan.kind != PhaseKind::Checks).then_some(plan),
                ..session.reader(&plan.name)
            },
            backlog: &self.backlog,
            writer: PartWriter::new(session.folder, &plan.name)?,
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

    /// Returns once the first request is ready, so that it is not late.
    fn start_rendering<'s>(&'s self, threads: &'s Scope<'s, '_>) -> Rendering {
        let (to_pacer, rendered) = mpsc::sync_channel(RENDERED_AHEAD);
        threads.spawn(move || {
            if let Err(error) = self.render(&to_pacer) {
                to_pacer.send(Err(error)).ok();
            }
        });
        let mut rendered = rendered.into_iter().peekable();
        rendered.peek();
        rendered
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
        let drain = Duration::from_secs_f64(self.session.scenario.replay.drain_s);
        let runtime = Handle::current();
        threads.spawn(move || {
            let _runtime = runtime.enter();
            let _enough_when_done = self.enough.clone().drop_guard();
            pacer.pace(rendered, drain).inspect_err(|_| self.stop.cancel())
        })
    }

    /// Hands the pacer each row of the schedule that the target can send, until it takes no more.
    fn render(&self, to_pacer: &mpsc::SyncSender<Result<Ahead>>) -> Result<()> {
        let session @ Session { target, scenario, artifacts, entities, .. } = self.session;
        let users = entities.world.users.iter().map(|user| entities.user(user.user_index).into());
        let users: Vec<minijinja::Value> = users.collect();
        let scope = entities.scope();
        let declared = target.declare(self.plan);
        let questions = Questions::of(&scenario.phases[&self.plan.name], scenario, artifacts)?;
        for query in artifacts.schedule(&self.plan.name)? {
            let query = query?;
            let ahead = match query.operation {
                _ if !declared.sends(query.operation, query.class) => continue,
                Operation::Search => {
                    let scope = scope.clone().with("user", users[query.searcher_index.at()].clone());
                    let question = questions.ask(query);
                    let request = session.prepare_search(&question, scope)?;
                    (question.query, Some(request))
                }
                _ => (query, None),
            };
            if to_pacer.send(Ok(ahead)).is_err() {
                break;
            }
        }
        Ok(())
    }
}
