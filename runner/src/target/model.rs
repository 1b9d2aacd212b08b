//! The keys of a target file.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::template::{Selector, Template};
use super::{ColumnSpec, Operations, Request};

/// Names with the templates of their values.
pub(crate) type Templates = IndexMap<String, Template>;

/// How to start, seed, load and ask one server.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TargetFile {
    /// Names the target in results, and what `load` keeps.
    pub(crate) name: String,
    /// The environment variable behind each `secrets.NAME`.
    #[serde(default)]
    pub(crate) secrets: IndexMap<String, String>,
    /// How to start the server. Without it, `--url` names a running one.
    pub(crate) server: Option<Server>,
    /// The server's default limit for one user.
    pub(crate) rate_limit: Option<RateLimit>,
    /// The headers that each actor sends.
    #[serde(default)]
    pub(crate) headers: Headers,
    pub(crate) database: Database,
    pub(crate) seed: Seed,
    pub(crate) load: Load,
    pub(crate) checks: Checks,
    /// Where the search index is, for sizes and the rewrite.
    pub(crate) search_index: Option<SearchIndex>,
    pub(crate) operations: Operations,
}

/// How to start the server.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Server {
    /// The program and its arguments. No shell reads them.
    pub(crate) command: Vec<Template>,
    #[serde(default)]
    pub(crate) env: Templates,
    /// Added to `env` to raise the rate limits.
    #[serde(default)]
    pub(crate) seeding_env: Templates,
    /// A path that answers 200 once the server is ready.
    pub(crate) ready: String,
    /// How long the server may take to get ready.
    #[serde(default = "default_start_timeout_s")]
    pub(crate) start_timeout_s: u16,
}

fn default_start_timeout_s() -> u16 {
    60
}

/// The server's default limit for one user.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RateLimit {
    pub(crate) per_minute: f64,
}

/// The headers that each actor sends.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Headers {
    pub(crate) owner: Templates,
    pub(crate) user: Templates,
}

/// Who sends a request.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Actor {
    Owner,
    User,
    Anonymous,
}

/// The server's PostgreSQL database.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Database {
    /// The locale of a throwaway database, if not one that folds umlauts.
    pub(crate) locale: Option<String>,
    /// Each table with content, and the SQL condition that holds for searchbench's rows alone.
    pub(crate) content: IndexMap<String, String>,
}

/// The requests that build the world, per scope and in this order.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Seed {
    pub(crate) setup: Vec<Step>,
    pub(crate) space: Vec<Step>,
    pub(crate) channel: Vec<Step>,
    pub(crate) user: Vec<Step>,
    pub(crate) grant: Vec<Step>,
}

/// One request of the seeding.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Step {
    #[serde(flatten)]
    pub(crate) request: Request,
    #[serde(rename = "as")]
    pub(crate) actor: Actor,
    /// Values of the answer that become members of the step's entity.
    #[serde(default)]
    pub(crate) capture: IndexMap<String, Selector>,
}

/// A statement whose parameters are templates. The statement itself is never rendered.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Sql {
    pub(crate) sql: String,
    #[serde(default)]
    pub(crate) params: Vec<Template>,
}

/// How the corpus gets into the database.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Load {
    /// Runs before the first COPY.
    #[serde(default)]
    pub(crate) before: Vec<Sql>,
    pub(crate) copy: Copies,
    /// Runs for each main thread that got messages.
    pub(crate) main_thread: Option<Sql>,
    /// Runs after that, before indexes are built.
    #[serde(default)]
    pub(crate) after: Vec<Sql>,
}

/// The tables that COPY fills.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Copies {
    pub(crate) posts: Option<Copy>,
    pub(crate) messages: Copy,
}

/// One table that COPY fills.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Copy {
    pub(crate) table: String,
    /// What goes into each column.
    pub(crate) columns: IndexMap<String, ColumnSpec>,
}

/// Queries that check the database.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Checks {
    /// Counts the messages outside the scratch channel, deleted ones included.
    pub(crate) message_count: Sql,
    /// Counts the threads whose counters disagree with their messages.
    pub(crate) wrong_threads: Option<Sql>,
    /// The search language of the message `id`, as text.
    pub(crate) message_language: Option<Sql>,
    /// The search language of the post `id`, as text.
    pub(crate) post_language: Option<Sql>,
}

/// The column that search reads. Its indexes are found in the catalog.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SearchIndex {
    pub(crate) table: String,
    pub(crate) column: String,
    /// Selects the ids that hold `phrase`. With it, the rewrite is measured.
    pub(crate) find_phrase: Option<Sql>,
}
