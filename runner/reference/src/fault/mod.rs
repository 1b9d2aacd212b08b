//! Deliberate faults, each the way in which a real product got it wrong.

mod beside;
mod filter;
pub mod layer;
mod rights;
mod search;
mod sharing;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use deadpool_postgres::Client;
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::access::rights::Rights;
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
    /// A moderator of one space reads every space
    RoleEverywhere,
    /// A member of one group has the grants of all groups
    AnyGroup,
    /// A group's grants do not reach the groups within it
    FlatGroups,
    /// The readers of a space find its private channels
    OpenPrivateChannel,
    /// Whoever talks with somebody finds their other direct channels
    DirectToThird,
    /// A public space is searched only with a grant
    PublicNeedsGrant,
    /// Nobody signed in finds what is for signed-in users
    AnonymousSeesMembers,
    /// A tenant's spaces are looked up by their names
    CrossTenant,
    /// The readers of a channel find its own-only messages
    DraftsVisible,
    /// Whoever holds one share finds every shared message
    AnyShare,
    /// Shares are not searched
    ShareNotFound,
    /// A thread's restriction covers its first message alone
    RepliesEscape,
    /// A denial is ignored
    DenyIgnored,
    /// Whoever may read a message finds it by its notes
    PrivateNote,
    /// A moved post keeps the readers of its first channel
    StaleMove,
    /// A share that is taken back stays findable
    StaleUnshare,
    /// The title search caches a user's rights for good
    StaleTitles,
    /// Every fourth connection has the rights of a user's first search
    StaleWorker,
    /// The first hit has the text of a hidden match
    SnippetLeak,
    /// A hidden match is quoted beside the hits
    QuoteLeak,
    /// The total counts hidden matches, if there is a visible one
    TotalLeak,
    /// The counts by channel do
    FacetLeak,
    /// Hidden channels are listed with a count of 0
    EmptyBucket,
    /// Completions come from all titles
    SuggestLeak,
    /// The search for names finds every channel
    NameLeak,
    /// An empty query, or `*`, finds the newest messages of all channels
    EmptyQuery,
    /// A channel, space or tenant that a search names is searched without a look at the rights
    ScopeOverride,
    /// Rights are ignored from the fifth page on
    DeepPage,
    /// A query with more than a page of matches misses the three newest
    NewestMissing,
    /// A search runs as the last user whose search arrived within 5 ms of it
    SharedUser,
    /// Searches are answered from a cache that knows only the URL
    SharedCache,
}

/// A fault, and what it remembers.
pub struct Faulty {
    fault: Fault,
    /// The searches or writes so far, whichever the fault counts.
    answers: AtomicU64,
    has_lost_database: AtomicBool,
    leaked: Mutex<Vec<Vec<u8>>>,
    /// Each user's rights at their first search.
    cached_rights: Mutex<HashMap<Option<Uuid>, Rights>>,
    /// For each moved post, the channel that it first left.
    origins: Mutex<HashMap<Uuid, Uuid>>,
    /// For each user, the messages that are no longer shared with them.
    lost_shares: Mutex<HashMap<Option<Uuid>, Vec<Uuid>>>,
    /// What a search index would still hold that missed a change: ids with their search vectors.
    missed: Mutex<Vec<(Uuid, String)>>,
    /// The number of the page that each cursor leads to.
    pages: Mutex<HashMap<String, u32>>,
    shared: sharing::Shared,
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
        Self {
            fault,
            answers: AtomicU64::default(),
            has_lost_database: AtomicBool::default(),
            leaked: Mutex::default(),
            cached_rights: Mutex::default(),
            origins: Mutex::default(),
            lost_shares: Mutex::default(),
            missed: Mutex::default(),
            pages: Mutex::default(),
            shared: sharing::Shared::default(),
        }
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

    /// Remembers where a post was, if the fault is to miss its move.
    pub async fn after_move(&self, post: Uuid, origin: Uuid) {
        if self.fault == Fault::StaleMove {
            self.origins.lock().await.entry(post).or_insert(origin);
        }
    }

    /// Remembers a share, if the fault is to miss its end.
    pub async fn after_unshare(&self, message: Uuid, user: Uuid) {
        if self.fault == Fault::StaleUnshare {
            self.lost_shares.lock().await.entry(Some(user)).or_default().push(message);
        }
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
