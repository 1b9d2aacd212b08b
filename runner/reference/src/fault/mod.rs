//! Deliberate faults, each the way in which a real product got it wrong.

mod filter;
pub mod layer;
mod search;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use deadpool_postgres::Client;
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::problem::Result;

const LOST_WRITE_EVERY: u64 = 25;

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
    /// Every 25th new message is confirmed and not kept
    LostWrite,
    /// A message that is sent again is stored again
    DoubleWrite,
    /// A message that is sent again is announced again
    ExtraNotify,
    /// Every request leaves memory behind, up to 512 MiB
    MemoryLeak,
    /// Once the database has been lost, it stays lost
    NoReconnect,
    /// Every answer is right, and takes half as long again
    Slow,
}

/// A fault, and what it remembers.
pub struct Faulty {
    fault: Fault,
    /// The searches or writes so far, whichever the fault counts.
    answers: AtomicU64,
    has_lost_database: AtomicBool,
    leaked: Mutex<Vec<Vec<u8>>>,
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
        let (answers, has_lost_database, leaked, cached_channels, missed) = Default::default();
        Self { fault, answers, has_lost_database, leaked, cached_channels, missed }
    }

    /// Whether to roll a new message back, and confirm it all the same.
    pub fn loses_write(&self) -> bool {
        self.fault == Fault::LostWrite && self.is_every(LOST_WRITE_EVERY)
    }

    /// Whether to ignore a `client_msg_id`.
    pub fn doubles_writes(&self) -> bool {
        self.fault == Fault::DoubleWrite
    }

    /// Whether to announce a message that was sent again.
    pub fn announces_repeats(&self) -> bool {
        self.fault == Fault::ExtraNotify
    }

    fn is_every(&self, nth: u64) -> bool {
        (self.answers.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(nth)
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
