//! The keys of a target file.

use std::num::NonZeroU8;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::Access;
use super::columns::ColumnSpec;
use super::operations::Operations;
use super::selector::Selector;
use super::step::Step;
use super::template::{JsonTemplate, Template, Templates};

/// How to start, seed, load and ask one server.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TargetFile {
    /// Names the target in results, and what `load` keeps.
    pub(crate) name: String,
    /// The environment variable behind each `secrets.NAME`.
    #[serde(default)]
    pub(crate) secrets: IndexMap<String, String>,
    /// For an audit: who asks, each with their members of `user`. An account without any is not signed in.
    #[serde(default)]
    pub(crate) accounts: IndexMap<String, Templates>,
    /// How to start the server. Without it, `--url` names a running one.
    pub(crate) server: Option<Server>,
    /// The server's default limit for one user.
    pub(crate) rate_limit: Option<RateLimit>,
    /// The headers that each actor sends.
    #[serde(default)]
    pub(crate) headers: Headers,
    /// The server's PostgreSQL database. Without it, none is started.
    pub(crate) database: Option<Database>,
    /// A step that succeeds only on a server without content. It runs before anything is written.
    pub(crate) empty: Option<Step>,
    #[serde(default)]
    pub(crate) seed: Seed,
    #[serde(default)]
    pub(crate) renew: Renew,
    #[serde(default)]
    pub(crate) access: Access,
    #[serde(default)]
    pub(crate) load: Load,
    #[serde(default)]
    pub(crate) checks: Checks,
    /// Where the search index is, for sizes and the rewrite.
    pub(crate) search_index: Option<SearchIndex>,
    pub(crate) operations: Operations,
    /// Where the server announces each change of a message.
    pub(crate) notifications: Option<Notifications>,
}

/// A channel of PostgreSQL's `NOTIFY`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Notifications {
    pub(crate) channel: String,
    /// Where a JSON payload has the message's id. Without it, the payload is the id.
    pub(crate) id: Option<Selector>,
}

/// How to start the server.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Server {
    /// The program and its arguments. No shell reads them.
    pub(crate) command: Vec<Template>,
    /// Commands that run once, before its first start.
    #[serde(default)]
    pub(crate) prepare: Vec<Vec<Template>>,
    /// Written into `data_folder` before each start: a string as text, a table as JSON.
    #[serde(default)]
    pub(crate) files: IndexMap<String, JsonTemplate>,
    /// Whether it runs as `nobody` when searchbench is root.
    #[serde(default)]
    pub(crate) unprivileged: bool,
    /// Its environment variables, beyond those of searchbench.
    #[serde(default)]
    pub(crate) env: Templates,
    /// Added to `env` to raise the rate limits.
    #[serde(default)]
    pub(crate) seeding_env: Templates,
    /// A path that answers with a 2xx status once the server is ready.
    pub(crate) ready: String,
    /// How long the server may take to get ready.
    #[serde(default = "default_timeout_s")]
    pub(crate) start_timeout_s: u16,
}

fn default_timeout_s() -> u16 {
    60
}

/// The server's default limit for one user.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RateLimit {
    /// Searches a minute.
    pub(crate) per_minute: f64,
}

/// The headers that each actor sends.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Headers {
    /// The headers of the account that builds the world.
    pub(crate) owner: Templates,
    /// The headers of each user of that world.
    pub(crate) user: Templates,
}

/// The server's PostgreSQL database.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Database {
    /// The locale of a throwaway database, if not one that folds umlauts.
    pub(crate) locale: Option<String>,
    /// Each table with content, and an SQL condition that a row which searchbench recorded must also meet to be removed.
    pub(crate) content: IndexMap<String, String>,
    /// Whether emptying those tables undoes a load, as it does by default. If not, no row is ever removed.
    #[serde(default = "default_removable")]
    pub(crate) removable: bool,
    /// Statements that run once the server has made its tables, such as one that adds a staging table.
    #[serde(default)]
    pub(crate) prepare: Vec<String>,
}

fn default_removable() -> bool {
    true
}

/// The steps that build the world, per scope and in this order.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Seed {
    /// How many entities of one scope are seeded side by side; 4 by default.
    pub(crate) concurrency: NonZeroU8,
    /// Run once.
    pub(crate) setup: Vec<Step>,
    /// Run for each space.
    pub(crate) space: Vec<Step>,
    /// Run for each channel.
    pub(crate) channel: Vec<Step>,
    /// Run for each user.
    pub(crate) user: Vec<Step>,
    /// Run for each space that a user may read.
    pub(crate) grant: Vec<Step>,
    /// Run once after the load, as part of its time.
    pub(crate) after_load: Vec<Step>,
}

impl Default for Seed {
    fn default() -> Self {
        let [setup, space, channel, user, grant, after_load] = Default::default();
        Self { concurrency: default_concurrency(), setup, space, channel, user, grant, after_load }
    }
}

fn default_concurrency() -> NonZeroU8 {
    NonZeroU8::new(4).expect("it is not zero")
}

/// The steps that replace tokens before each phase.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Renew {
    /// Run once, for the members of `setup`.
    pub(crate) setup: Vec<Step>,
    /// Run for each user.
    pub(crate) user: Vec<Step>,
}

/// A statement whose parameters are templates. The statement itself is never rendered.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Sql {
    /// One statement.
    pub(crate) sql: String,
    /// The values of `$1`, `$2` and so on.
    #[serde(default)]
    pub(crate) params: Vec<Template>,
}

/// How the corpus gets into the server.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Load {
    /// Runs before the first row.
    #[serde(default)]
    pub(crate) before: Vec<Sql>,
    pub(crate) copy: Option<Copies>,
    pub(crate) http: Option<Uploads>,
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
    /// A further row for each message, in a corpus with embeddings. Only there must its table exist.
    pub(crate) embeddings: Option<Copy>,
    /// Tables that `load.after` fills. Their GIN and vector indexes and foreign keys wait out the load too.
    #[serde(default)]
    pub(crate) also_fills: Vec<String>,
}

/// The steps that send the corpus through the API: for each row, or with `lines` for each batch.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Uploads {
    /// How many threads or batches are sent side by side; 4 by default.
    #[serde(default = "default_concurrency")]
    pub(crate) concurrency: NonZeroU8,
    /// How long the last message may take to become searchable; 60 by default.
    #[serde(default = "default_timeout_s")]
    pub(crate) searchable_timeout_s: u16,
    /// For the posts.
    #[serde(default)]
    pub(crate) posts: Vec<Step>,
    /// For the messages that are not deleted.
    pub(crate) messages: Vec<Step>,
}

/// One table that COPY fills.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Copy {
    pub(crate) table: String,
    /// What goes into each column.
    pub(crate) columns: IndexMap<String, ColumnSpec>,
}

impl Copy {
    /// Whether a column takes the message's vector.
    pub(crate) fn has_embedding(&self) -> bool {
        self.columns.values().any(ColumnSpec::is_embedding)
    }
}

impl Load {
    /// Whether the server is told when each message was written.
    pub(super) fn keeps_times(&self) -> bool {
        self.copy.iter().any(|copies| copies.messages.columns.values().any(ColumnSpec::is_time))
            || self.http.iter().flat_map(|uploads| &uploads.messages).any(Step::sends_time)
    }

    /// Whether COPY writes the vectors of a corpus that has them.
    pub(crate) fn copies_embeddings(&self) -> bool {
        let mut copies = self.copy.iter().flat_map(|copies| copies.embeddings.iter().chain([&copies.messages]));
        copies.any(Copy::has_embedding)
    }

    /// Whether a content table may be missing, as it is for embeddings alone.
    pub(crate) fn may_lack(&self, table: &str) -> bool {
        self.copy.iter().flat_map(|copies| &copies.embeddings).any(|copy| copy.table == table)
    }
}

/// Questions that check the load.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Checks {
    /// Counts the messages outside the scratch channel, deleted ones included.
    pub(crate) message_count: Option<Sql>,
    /// A step that captures as `count` the live messages outside the scratch channel.
    pub(crate) served_count: Option<Step>,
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
