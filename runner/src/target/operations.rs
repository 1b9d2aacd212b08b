//! The keys of a target file's `operations`.

use schemars::JsonSchema;
use searchbench_shared::artifacts::Class;
use serde::{Deserialize, Serialize};

use super::{Request, Selector, Step};

/// What users ask of the server.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Operations {
    pub(crate) search: Search,
    /// Asks for the page of `search` that `cursor` names.
    pub(crate) next_page: Option<Request>,
    pub(crate) search_titles: Option<Search>,
    pub(crate) read_thread: Option<ReadThread>,
    pub(crate) list_messages: Option<ListMessages>,
    pub(crate) create_message: Option<CreateMessage>,
    pub(crate) create_post: Option<CreatePost>,
    /// Gives `message.id` the text `message.content`.
    pub(crate) edit_message: Option<Request>,
    /// Deletes `message.id`.
    pub(crate) delete_message: Option<Request>,
    /// Takes `space` from `user`. The steps of `seed.grant` give it back.
    #[serde(default)]
    pub(crate) revoke: Vec<Step>,
}

/// A search, and where its answer has what.
#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Search {
    #[serde(flatten)]
    pub(crate) request: Request,
    /// A JSON Schema for the answer: a file, and after `#` a pointer into it.
    pub(crate) schema: Option<String>,
    /// The ids of the hits, in order.
    pub(crate) hits: Selector,
    /// The most hits in one answer.
    pub(crate) page_size: std::num::NonZeroUsize,
    /// A flag that says that there were too many matches to rank.
    pub(crate) capped: Option<Selector>,
    /// The cursor of the next page.
    pub(crate) cursor: Option<Selector>,
    /// The number of all matches.
    pub(crate) total: Option<Selector>,
    /// Members that may differ between equal answers, such as a timing or the echoed query.
    #[serde(default)]
    pub(crate) volatile: Vec<Selector>,
    /// Whether the server may find more than the query's words.
    #[serde(default)]
    pub(crate) matching: Matching,
    /// The classes of query that the server has no syntax for. They are not sent.
    #[serde(default)]
    pub(crate) unsupported: Vec<Class>,
    /// The seconds after which a write or a revocation must show in a search.
    #[serde(default)]
    pub(crate) indexing_delay_s: f64,
}

/// How closely a server keeps to the words of a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Matching {
    /// A hit holds some form of each word.
    #[default]
    Exact,
    /// It forgives typos or completes words, so further hits only lower the precision.
    Loose,
}

/// Reads a thread's title and counters.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadThread {
    #[serde(flatten)]
    pub(crate) request: Request,
    pub(crate) title: Selector,
    pub(crate) last_message_seq: Selector,
    pub(crate) message_count: Selector,
}

/// Reads a page of a thread's messages, in order, after `after_seq`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListMessages {
    #[serde(flatten)]
    pub(crate) request: Request,
    /// The messages. The other paths start at one of them.
    pub(crate) messages: Selector,
    pub(crate) id: Selector,
    pub(crate) thread_seq: Selector,
    pub(crate) content: Selector,
}

/// Writes a message into a thread.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreateMessage {
    #[serde(flatten)]
    pub(crate) request: Request,
    pub(crate) id: Selector,
    pub(crate) thread_seq: Selector,
}

/// Opens a post in a forum channel.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreatePost {
    #[serde(flatten)]
    pub(crate) request: Request,
    pub(crate) id: Selector,
}
