//! Lets each request go at its due time. None is skipped, and none leaves early.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use searchbench_shared::artifacts::Query;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use super::flight::Flight;
use crate::progress::Progress;
use crate::target_file::Rendered;

/// Bytes of answers that may wait for the recorder. Beyond that the generator falls behind, which
/// counts as its own lateness.
const MAX_BACKLOG: usize = 256 << 20;
/// Searches that wait in memory at `max_in_flight`. Further ones wait in the schedule, on the same terms.
pub(super) const MAX_QUEUE: usize = 8192;
/// The longest sleep, and so the longest wait for an interrupt to be noticed.
const NAP: Duration = Duration::from_millis(100);
/// The most requests that go out at once when the pacer is behind.
const BURST: u32 = 16;

/// A row of the schedule, with its request if it is a plain search.
pub(crate) type Ahead = (Query, Option<Rendered>);

pub(super) struct Pacer<'a> {
    pub(super) flight: Arc<Flight>,
    /// How many searches may be open or queued.
    pub(super) max_searches: usize,
    /// Takes the other operations when they are due, each with its wait behind a full queue.
    pub(super) to_operator: UnboundedSender<(Query, Duration)>,
    /// Ends the pacing early.
    pub(super) enough: &'a CancellationToken,
    pub(super) progress: &'a Progress,
}

impl Pacer<'_> {
    /// Gives open requests `drain` after the last one has gone. Returns the first request that was
    /// not sent, if a staircase had enough.
    pub(super) fn pace(self, rendered: impl Iterator<Item = Result<Ahead>>, drain: Duration) -> Result<Option<u32>> {
        let flight = &self.flight;
        let mut stopped_at = None;
        let mut overdue = 0;
        // The part of the pacer's delay that a full queue caused, and that is therefore no lateness.
        let mut queued = Duration::ZERO;
        for item in rendered {
            let (query, request) = item?;
            self.wait_while(|| flight.backlog.load(Ordering::Relaxed) > MAX_BACKLOG);
            let delay = flight.start.elapsed().saturating_sub(query.due_us);
            overdue = if delay.is_zero() { 0 } else { overdue + 1 };
            if overdue == BURST {
                let_runtime_catch_up()?;
                overdue = 0;
            }
            let is_due = sleep_until(flight.start + query.due_us, self.enough);
            queued =
                queued.min(delay) + self.wait_while(|| flight.searches.load(Ordering::Relaxed) >= self.max_searches);
            if !is_due {
                stopped_at = Some(query.query_index);
                break;
            }
            match request {
                Some(request) => flight.clone().search(query, request, queued),
                None => self.to_operator.send((query, queued))?,
            }
            self.progress.advance(1);
        }
        ensure!(!flight.stop.is_cancelled(), "interrupted");
        let drained = flight.drained.clone();
        tokio::spawn(async move {
            tokio::time::sleep(drain.saturating_sub(queued)).await;
            drained.cancel();
        });
        Ok(stopped_at)
    }

    /// Returns how long it waited.
    fn wait_while(&self, is_full: impl Fn() -> bool) -> Duration {
        let mut since = None;
        while is_full() && !self.enough.is_cancelled() {
            since.get_or_insert_with(Instant::now);
            std::thread::sleep(Duration::from_millis(1));
        }
        since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

/// Waits until the runtime has looked at its sockets. A pacer that outran it would fill the queue at
/// `max_in_flight`, and the server would get the blame for the wait.
fn let_runtime_catch_up() -> Result<()> {
    Ok(Handle::current().block_on(tokio::spawn(tokio::task::yield_now()))?)
}

/// Sleeps on the operating system's timer, since tokio's ticks in milliseconds. Returns whether it
/// got there without being stopped.
pub(super) fn sleep_until(time: Instant, stop: &CancellationToken) -> bool {
    while !stop.is_cancelled() {
        match time.checked_duration_since(Instant::now()) {
            Some(left) if !left.is_zero() => std::thread::sleep(left.min(NAP)),
            _ => return true,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use searchbench_shared::index::UserIndex;
    use searchbench_shared::scenario::Scenario;

    use super::super::flight::{Landed, Landing};
    use super::*;
    use crate::client::Http;
    use crate::tls::Trust;

    const TIMEOUT: Duration = Duration::from_secs(2);
    const MAX_SEARCHES: usize = 4;

    /// Paces `searches` searches and then one other operation, all due at once. Returns what became of the
    /// searches, and how long the operation has waited.
    fn pace_into_a_full_queue(searches: usize) -> (Vec<Landed>, Duration) {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _context = runtime.enter();
        let limits = Scenario::open("smoke", &[]).unwrap().0.replay;
        let client = Arc::new(Http::new(&limits, Trust::default().client(false).unwrap()).unwrap());
        let (to_recorder, landed) = mpsc::channel();
        let landing = Landing { to_recorder, backlog: Default::default() };
        // Without a permit nothing is sent, as if a server held every connection.
        let flight = Flight::start(client, TIMEOUT, 0, CancellationToken::new(), landing);
        let rendered = (0..=searches).map(|nth| {
            assert!(flight.searches.load(Ordering::Relaxed) <= MAX_SEARCHES);
            let request = Rendered::new(http::Method::GET, "http://127.0.0.1/".parse()?);
            Ok((Query::of_word(UserIndex(0), "word"), (nth < searches).then_some(request)))
        });
        let (to_operator, mut due) = tokio::sync::mpsc::unbounded_channel();
        let enough = &CancellationToken::new();
        let progress = &Progress::start("pacing", None);
        let pacer = Pacer { flight: flight.clone(), max_searches: MAX_SEARCHES, to_operator, enough, progress };
        assert_eq!(pacer.pace(rendered, 10 * TIMEOUT).unwrap(), None);
        (landed.iter().take(searches).collect(), due.try_recv().unwrap().1)
    }

    #[test]
    fn a_full_queue_holds_searches_back_and_their_wait_is_no_lateness() {
        for landed in pace_into_a_full_queue(40).0 {
            let Landed::Search(_, trip) = landed else { panic!("only searches land") };
            assert!(trip.sent.is_none() && trip.outcome.is_none());
            assert!(trip.woke < TIMEOUT && (TIMEOUT..2 * TIMEOUT).contains(&(trip.finished - trip.woke)));
        }
    }

    #[test]
    fn another_operation_goes_on_with_its_wait_behind_a_full_queue_and_with_none_otherwise() {
        assert!((TIMEOUT / 2..2 * TIMEOUT).contains(&pace_into_a_full_queue(MAX_SEARCHES).1));
        assert_eq!(pace_into_a_full_queue(MAX_SEARCHES - 1).1, Duration::ZERO);
    }
}
