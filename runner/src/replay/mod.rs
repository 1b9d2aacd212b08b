//! Replays a schedule open loop: each request goes out when it is due, whatever is still open.
//!
//! Four parties keep the timed path short. One thread renders requests ahead of time, the calling
//! thread waits for each due time, a task sends and reads, and one thread parses and records.

pub(crate) mod curl;
mod pages;
mod recorder;
mod scratch;
mod scribe;
mod send;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use searchbench_shared::artifacts::{Artifacts, Class, Query};
use searchbench_shared::scenario::{Plan, Replay};
use searchbench_shared::truth::Wording;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::recorder::Recorder;
use self::scribe::Scribe;
use self::send::Flight;
use crate::api::Api;
use crate::directory::Directory;
use crate::history;
use crate::report::Progress;
use crate::secrets::Secrets;
use crate::target::{Actor, Target};

const RENDERED_AHEAD: usize = 1024;
/// Bytes of answers that may wait for the recorder. Beyond that the generator falls behind, which
/// counts as its own lateness.
const MAX_BACKLOG: usize = 256 << 20;
/// The longest sleep, and so the longest wait for an interrupt to be noticed.
const NAP: Duration = Duration::from_millis(100);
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
    pub(crate) limits: &'a Replay,
    pub(crate) run_folder: &'a Path,
    pub(crate) secrets: &'a Secrets,
    pub(crate) interrupt: &'a CancellationToken,
}

impl Replayer<'_> {
    /// Replays one phase into the history. It blocks, so it must not run on a worker of the runtime.
    pub(crate) fn phase(&self, plan: &Plan) -> Result<()> {
        let progress = Progress::start(format!("phase {}", plan.name), Some(plan.requests().into()));
        let (backlog, stop) = (Arc::new(AtomicUsize::new(0)), self.interrupt.child_token());
        let writer = history::Writer::new(self.run_folder, &plan.name)?;
        let recorder = Recorder { scribe: self.scribe(plan), backlog: &backlog, writer };
        let (to_pacer, rendered) = mpsc::sync_channel(RENDERED_AHEAD);
        let (to_recorder, landed) = mpsc::channel();
        let start = std::thread::scope(|threads| {
            threads.spawn(move || {
                if let Err(error) = self.render(plan, &to_pacer) {
                    let _ = to_pacer.send(Err(error));
                }
            });
            let recording = threads.spawn(|| {
                let _stop_when_done = stop.clone().drop_guard();
                recorder.record(landed)
            });
            let mut rendered = rendered.into_iter().peekable();
            rendered.peek();
            let flight = Arc::new(Flight {
                transport: self.api.transport.clone(),
                start: Instant::now(),
                permits: Semaphore::new(self.limits.max_in_flight as usize),
                drained: CancellationToken::new(),
                stop: stop.clone(),
                backlog: backlog.clone(),
                to_recorder,
            });
            let (start, paced) = (flight.start, self.pace(rendered, flight, &progress));
            if paced.is_err() {
                stop.cancel();
            }
            recording.join().map_err(|_| anyhow!("the recorder panicked"))?.and(paced).map(|()| start)
        })?;
        ensure!(sleep_until(start + plan.duration(), self.interrupt), "interrupted");
        progress.finish();
        Ok(())
    }

    fn scribe<'a>(&'a self, plan: &'a Plan) -> Scribe<'a> {
        Scribe { phase: &plan.name, target: self.target, mask: self.secrets.mask() }
    }

    fn render(&self, plan: &Plan, to_pacer: &mpsc::SyncSender<Result<Rendered>>) -> Result<()> {
        let users = self.directory.world.users.iter().map(|user| self.directory.user(user.user_index).into());
        let (users, scope): (Vec<minijinja::Value>, _) = (users.collect(), self.directory.scope());
        for query in self.artifacts.schedule(&plan.name)? {
            let query = query?;
            let Some(reader) = self.target.search_for(query.class) else { continue };
            let scope = scope.clone().with("user", users[query.searcher_index.at()].clone());
            let scope = scope.with("query", query_value(query.class, &query.query));
            let request = self.api.render(&reader.operation.request, Actor::User, &scope)?;
            if to_pacer.send(Ok((query, request))).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Hands each request to the runtime at its due time. None is skipped, and none leaves early.
    fn pace(
        &self,
        rendered: impl Iterator<Item = Result<Rendered>>,
        flight: Arc<Flight>,
        progress: &Progress,
    ) -> Result<()> {
        for item in rendered {
            let (query, request) = item?;
            while flight.backlog.load(Ordering::Relaxed) > MAX_BACKLOG && !flight.stop.is_cancelled() {
                std::thread::sleep(Duration::from_millis(1));
            }
            ensure!(sleep_until(flight.start + query.due_us, &flight.stop), "interrupted");
            tokio::spawn(flight.clone().send(query, request));
            progress.advance(1);
        }
        let (drain, drained) = (Duration::from_secs_f64(self.limits.drain_s), flight.drained.clone());
        tokio::spawn(async move {
            tokio::time::sleep(drain).await;
            drained.cancel();
        });
        Ok(())
    }
}

type Rendered = (Query, reqwest::Request);

/// A query as templates know it.
pub(crate) fn query_value(class: Class, text: &str) -> minijinja::Value {
    let Wording { words, excluded } = Wording::of(text);
    let words = Vec::from_iter(words.into_iter().map(str::to_owned));
    minijinja::context! { text, class => class.label(), words, excluded => excluded.unwrap_or_default() }
}

/// Sleeps on the operating system's timer, since tokio's ticks in milliseconds. Returns whether it
/// got there without being stopped.
fn sleep_until(time: Instant, stop: &CancellationToken) -> bool {
    while !stop.is_cancelled() {
        match time.checked_duration_since(Instant::now()) {
            Some(left) if !left.is_zero() => std::thread::sleep(left.min(NAP)),
            _ => return true,
        }
    }
    false
}
