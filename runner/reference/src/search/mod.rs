//! The searches over messages, thread titles and channels, and the limits that all run under.

pub mod candidates;
pub mod completions;
pub mod counts;
pub mod cursor;
pub mod filter;
pub mod lexemes;
pub mod messages;
pub mod names;
pub mod page;
mod segments;
pub mod semantic;
mod similar;
pub mod syntax;
pub mod titles;
pub mod tsquery;
mod window;

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use deadpool_postgres::{Client, Transaction};
use tokio_postgres::IsolationLevel;
use uuid::Uuid;

use crate::access;
use crate::access::rights::Rights;
use crate::app::App;
use crate::auth::User;
use crate::connection::Connection;
use crate::problem::{Problem, Result};

/// Somebody whom the rate limit allows this search.
pub struct Searcher {
    /// The user, unless the request has no `Authorization` header.
    pub user: Option<User>,
    /// The connection that the request came on.
    pub connection: Connection,
}

impl Searcher {
    /// The user's id, unless nobody is signed in.
    pub fn id(&self) -> Option<Uuid> {
        self.user.as_ref().map(|user| user.id)
    }

    /// What they may read of `subject`, as the server's fault has it if there is one.
    async fn rights_on(&self, subject: Subject, app: &App, transaction: &Transaction<'_>) -> Result<Rights> {
        match &app.faulty {
            Some(faulty) => faulty.rights_on(subject, transaction, self).await,
            None => access::rights(transaction, self.id()).await,
        }
    }
}

/// What a search looks through.
#[derive(Clone, Copy)]
pub enum Subject {
    /// The words or vectors of messages.
    Messages,
    /// The titles of posts.
    Titles,
    /// The names of channels.
    Names,
    /// The words that complete a prefix.
    Completions,
}

impl FromRequestParts<Arc<App>> for Searcher {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let ConnectInfo(connection) = *request.extensions.get().ok_or(Problem::Internal)?;
        let has_token = request.headers.contains_key(AUTHORIZATION);
        let user = if has_token { Some(User::from_request_parts(request, app).await?) } else { None };
        let searcher = Self { user, connection };
        if let Some(limit) = &app.search_limit {
            // All who are not signed in share one bucket.
            limit.take(searcher.id().unwrap_or(Uuid::nil()), Instant::now()).map_err(Problem::RateLimited)?;
        }
        Ok(searcher)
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
