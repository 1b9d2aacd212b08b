//! Deliberate faults, each the way in which a real product got search wrong.

mod filter;
mod search;

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use deadpool_postgres::Client;
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::app::AppState;
use crate::problem::Result;

/// One way to be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    /// Search ignores rights
    Leak,
    /// Every 200th answer holds one hidden message
    RareLeak,
    /// An empty list of channels turns the filter off
    EmptyGrants,
    /// The cap flag counts hidden matches
    HiddenCount,
    /// Rights are applied after the page limit
    PostFilter,
    /// Text that is deleted through the API stays findable
    DeletedVisible,
    /// The text from before an edit stays findable
    StaleEdit,
    /// A user's channels are cached for good
    StaleGrant,
    /// An excluded word is ignored
    IgnoreNegation,
    /// Whole queries are OR-ed across languages, which lets an excluded word through
    OrNegation,
    /// A phrase matches from a message's last word to its first
    PhraseSeam,
    /// A phrase's words match anywhere
    PhraseAsAnd,
    /// Words are stemmed in the searcher's language alone
    OneLanguage,
    /// A page starts at the second hit
    DropHit,
    /// Every query finds nothing
    AlwaysEmpty,
    /// A page has its worst hit first
    WrongOrder,
    /// A word finds no other inflection
    NoStemming,
    /// Every answer is right, and takes half as long again
    Slow,
}

/// A fault, and what it remembers.
pub struct Faulty {
    fault: Fault,
    answers: AtomicU64,
    cached_channels: Mutex<HashMap<Uuid, Vec<Uuid>>>,
    /// What a search index would still hold that missed a change: ids with their search vectors.
    missed: Mutex<Vec<(Uuid, String)>>,
}

/// What is about to happen to a message.
#[derive(PartialEq)]
pub enum Change {
    /// It gets another text.
    Edit,
    /// It loses its text.
    Delete,
}

impl Faulty {
    /// The fault, with nothing remembered yet.
    pub fn new(fault: Fault) -> Self {
        Self { fault, answers: 0.into(), cached_channels: Mutex::default(), missed: Mutex::default() }
    }

    /// Keeps a message's present words findable, if the fault is to miss this change.
    pub async fn before(&self, change: Change, client: &Client, id: Uuid) -> Result<()> {
        if self.fault == if change == Change::Edit { Fault::StaleEdit } else { Fault::DeletedVisible } {
            let row = client.query_one("SELECT search_vector::text FROM messages WHERE id = $1", &[&id]).await?;
            self.missed.lock().await.push((id, row.get(0)));
        }
        Ok(())
    }
}

/// The middleware of [`Fault::Slow`].
pub async fn delay(app: AppState, request: Request, next: Next) -> Response {
    let start = Instant::now();
    let response = next.run(request).await;
    if app.faulty.as_ref().is_some_and(|faulty| faulty.fault == Fault::Slow) {
        // Tokio's own timer would round up to a millisecond.
        let extra = start.elapsed() / 2;
        tokio::task::spawn_blocking(move || std::thread::sleep(extra)).await.ok();
    }
    response
}
