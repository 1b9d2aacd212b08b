//! The state that all requests share.

use std::sync::Arc;
use std::time::Instant;

use deadpool_postgres::Pool;

use crate::fault::Faulty;
use crate::rate_limit::RateLimit;
use crate::totals::Totals;

/// One running server.
pub struct App {
    /// A request holds one connection at a time, or a full pool would deadlock.
    pub pool: Pool,
    /// The digest of the owner's bearer token.
    pub owner_token_sha256: Vec<u8>,
    /// The numbers in a message's vector, if there is a semantic search.
    pub dimensions: Option<usize>,
    /// The limit that all searches share, unless it is switched off.
    pub search_limit: Option<RateLimit>,
    /// The deliberate fault, if there is one.
    pub faulty: Option<Faulty>,
    /// Counts of answered requests.
    pub totals: Totals,
    /// When the server became ready.
    pub started: Instant,
}

/// How a handler receives the [`App`].
pub type AppState = axum::extract::State<Arc<App>>;
