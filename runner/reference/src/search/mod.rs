//! The searches over messages and thread titles, and the limits that all run under.

mod candidates;
pub mod cursor;
pub mod lexemes;
pub mod messages;
pub mod page;
mod segments;
pub mod semantic;
pub mod syntax;
pub mod titles;
pub mod tsquery;
mod window;

use std::sync::Arc;
use std::time::Instant;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use deadpool_postgres::{Client, Transaction};
use tokio_postgres::IsolationLevel;

use crate::app::App;
use crate::auth::User;
use crate::problem::{Problem, Result};

/// A user whom the rate limit allows this search.
pub struct Searcher(User);

impl FromRequestParts<Arc<App>> for Searcher {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let user = User::from_request_parts(request, app).await?;
        if let Some(limit) = &app.search_limit {
            limit.take(user.id, Instant::now()).map_err(Problem::RateLimited)?;
        }
        Ok(Self(user))
    }
}

/// Compiling a plan would take longer than running it. Pages that are not cached are asked for many
/// at a time, except where `effective_io_concurrency` is 0: a system that cannot do so allows no other value.
const SETTINGS: &str = "
    SET LOCAL statement_timeout = '3s';
    SET LOCAL jit = off;
    SELECT set_config('effective_io_concurrency', '64', true) WHERE current_setting('effective_io_concurrency') <> '0'";

/// Opens the transaction of one search. It sees one state of the database, writes nothing, and ends
/// when it is dropped.
async fn begin(client: &mut Client) -> Result<Transaction<'_>> {
    let transaction = client.build_transaction().isolation_level(IsolationLevel::RepeatableRead).start().await?;
    transaction.batch_execute(SETTINGS).await?;
    Ok(transaction)
}
