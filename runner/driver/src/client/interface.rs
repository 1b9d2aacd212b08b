//! What a client does. Only `send` is on the timed path.

use anyhow::Result;
use futures_util::future::BoxFuture;
use http::StatusCode;

use super::answer::{Answer, Headers};
use crate::target_file::{Rendered, Request, Scope, Templates};

/// A way to talk to a server.
pub(crate) trait Client: Send + Sync {
    /// Fills in a request of the target file, ahead of its time.
    fn prepare(&self, call: Call) -> Result<Rendered>;

    /// Sends a request once, and reads the answer to its last byte. The caller applies the timeout.
    fn send(&self, request: Rendered) -> BoxFuture<'_, Result<Received>>;

    /// Makes an answer of what came back.
    fn decode(&self, received: Received) -> Answer;
}

/// A request of the target file, with all that it takes to fill it in.
pub(crate) struct Call<'a> {
    pub(crate) request: &'a Request,
    /// The server's URL, without a closing slash.
    pub(crate) base: &'a str,
    /// The headers by which the sender identifies themselves.
    pub(crate) credentials: &'a Templates,
    pub(crate) scope: &'a Scope,
    /// Whether no later request may use its connection.
    pub(crate) closes_connection: bool,
}

/// An answer as it arrived. Decoding waits, so that it counts in no latency.
pub(crate) struct Received {
    pub(super) status: StatusCode,
    pub(super) headers: Headers,
    /// Absent if it was longer than the limit.
    pub(super) body: Option<Vec<u8>>,
}

impl Received {
    /// The memory that it holds.
    pub(crate) fn weight(&self) -> usize {
        self.body.as_ref().map_or(0, Vec::capacity) + self.headers.weight()
    }
}
