//! Telling a pooler that hands one session to many clients. Settings, advisory locks and prepared
//! statements would pass to strangers there, so the test uses none of them.

use anyhow::{Context, Result};
use tokio_postgres::Client;

use crate::route::{Route, ask};

/// In a busy pool, two clients may each get the same session back by chance, but not this often.
const ROUNDS: usize = 8;

pub(crate) async fn require_own_sessions(route: &Route) -> Result<()> {
    let outcome = shares_sessions(route).await;
    if outcome.context("cannot use two connections to the database at once; if it has a pooler, enlarge the pool")? {
        refuse!(
            "--database-url leads to a pooler, such as PgBouncer, in transaction or statement mode, where settings \
             and locks pass to other clients; name PostgreSQL's own port, or a pool with `pool_mode = session`"
        );
    }
    Ok(())
}

/// A pool that reuses the session it got back last gives two clients the same one. A pool that takes
/// turns gives one client two in a row.
async fn shares_sessions(route: &Route) -> Result<bool> {
    let (one, other) = route.in_time(async { tokio::try_join!(route.connect(), route.connect()) }).await?;
    let mut known: [Option<String>; 2] = [None, None];
    for _ in 0..ROUNDS {
        for (at, client) in [(0, &one), (0, &one), (1, &other), (1, &other)] {
            let session = route.in_time(session_of(client)).await?;
            if *known[at].get_or_insert_with(|| session.clone()) != session || known[0] == known[1] {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

async fn session_of(client: &Client) -> Result<String> {
    ask(client, "SELECT pg_catalog.pg_backend_pid()").await
}
