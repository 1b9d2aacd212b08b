//! The timed path: one request, from its due time to its last byte.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use searchbench_history::Exchange;
use searchbench_shared::artifacts::Query;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::answer_reader::Trip;
use crate::client::Client;
use crate::target_file::Rendered;

/// What the recorder gets.
pub(super) enum Landed {
    /// A search, whose answer is still to be read.
    Search(Query, Trip),
    Row(Exchange),
}

impl Landed {
    /// The memory that it holds while it waits for the recorder.
    pub(super) fn weight(&self) -> usize {
        let body = match self {
            Self::Search(_, Trip { outcome: Some(Ok(received)), .. }) => received.weight(),
            _ => 0,
        };
        size_of::<Self>() + body
    }
}

/// Where ended requests go.
pub(super) struct Landing {
    pub(super) to_recorder: mpsc::Sender<Landed>,
    pub(super) backlog: Arc<AtomicUsize>,
}

/// What the requests of one phase share. The recorder ends when the last of them lets go of it.
pub(super) struct Flight {
    client: Arc<dyn Client>,
    timeout: Duration,
    pub(super) start: Instant,
    /// One per request that may be open.
    permits: Semaphore,
    /// The searches that the pacer has let go, and that have not ended.
    pub(super) searches: AtomicUsize,
    /// Ends the open requests as unanswered.
    pub(super) drained: CancellationToken,
    /// Ends the open requests without a row, since the server is not to blame.
    pub(super) stop: CancellationToken,
    /// The bytes that wait for the recorder.
    pub(super) backlog: Arc<AtomicUsize>,
    to_recorder: mpsc::Sender<Landed>,
}

impl Flight {
    /// The flight of a phase that starts now.
    pub(super) fn start(
        client: Arc<dyn Client>,
        timeout: Duration,
        max_in_flight: usize,
        stop: CancellationToken,
        landing: Landing,
    ) -> Arc<Self> {
        Arc::new(Self {
            client,
            timeout,
            start: Instant::now(),
            permits: Semaphore::new(max_in_flight),
            searches: AtomicUsize::new(0),
            drained: CancellationToken::new(),
            stop,
            backlog: landing.backlog,
            to_recorder: landing.to_recorder,
        })
    }

    /// Starts a search that has already waited for `queued` behind others.
    pub(super) fn search(self: Arc<Self>, query: Query, request: Rendered, queued: Duration) {
        self.searches.fetch_add(1, Ordering::Relaxed);
        tokio::spawn(async move {
            if let Some(trip) = self.send(queued, request).await {
                self.land(Landed::Search(query, trip));
            }
            self.searches.fetch_sub(1, Ordering::Relaxed);
        });
    }

    /// Returns nothing if the phase is stopped first.
    pub(super) async fn send(&self, queued: Duration, request: Rendered) -> Option<Trip> {
        let woke = self.start.elapsed().saturating_sub(queued);
        let mut sent = None;
        let exchange = async {
            let _permit = self.permits.acquire().await;
            sent = Some(self.start.elapsed());
            self.client.send(request).await
        };
        // The timeout runs from waking, so that the generator's own lateness never fails a request.
        let outcome = tokio::select! {
            biased;
            outcome = exchange => Some(outcome),
            () = self.stop.cancelled() => return None,
            () = tokio::time::sleep(self.timeout.saturating_sub(queued)) => None,
            () = self.drained.cancelled() => None,
        };
        Some(Trip { finished: self.start.elapsed(), woke, sent, outcome })
    }

    pub(super) fn land(&self, landed: Landed) {
        self.backlog.fetch_add(landed.weight(), Ordering::Relaxed);
        // The recorder is gone only after an error of its own, which ends the run.
        let _ = self.to_recorder.send(landed);
    }
}
