//! Stops a run for trouble that no stage would notice by itself.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

/// Tells a run to stop.
#[derive(Clone)]
pub struct Watchdog {
    /// Cancelled by trouble, and by an interrupt.
    pub(crate) stop: CancellationToken,
    cause: Arc<OnceLock<String>>,
}

impl Watchdog {
    /// A watchdog that also stops the run on `interrupt`.
    pub fn new(interrupt: &CancellationToken) -> Self {
        Self { stop: interrupt.child_token(), cause: Arc::default() }
    }

    /// Stops the run if `trouble` comes to an end, with the cause that it gives.
    pub(crate) fn watch(&self, trouble: impl Future<Output = String> + Send + 'static) {
        let Self { stop, cause } = self.clone();
        tokio::spawn(async move {
            if let Some(found) = stop.run_until_cancelled(trouble).await {
                cause.get_or_init(|| found);
                stop.cancel();
            }
        });
    }

    /// The outcome of `work`, or nothing if it is interrupted. Trouble is an error, however `work` ends.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome.map(Some),
            () = self.stop.cancelled() => Ok(None),
        };
        match (self.cause.get(), outcome) {
            (Some(cause), _) => bail!("{cause}"),
            (None, Err(_)) if self.stop.is_cancelled() => Ok(None),
            (None, outcome) => outcome,
        }
    }
}
