//! How an untimed request waits for a rate limit to lift.

use std::time::Duration;

use super::answer::Answer;

/// How often a request that met a rate limit is sent again.
pub(crate) const LIMIT_RETRIES: u32 = 3;
/// The pause before that, if the server names none, and the longest that it may name.
const PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60);

impl Answer {
    /// Waits for as long as this answer of a rate limit asks.
    pub(crate) async fn wait_out(&self) {
        tokio::time::sleep(self.retry_after().unwrap_or(PAUSE).min(MAX_PAUSE)).await;
    }
}
