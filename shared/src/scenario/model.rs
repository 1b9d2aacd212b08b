//! The keys of a scenario file.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::budget::{Budget, ValidFor};
use super::embeddings::Embeddings;
use super::mix::{Arrivals, Event, Soak, Stage, StageBudget, Writes};
use super::operation::Operation;
use super::own::{DocumentColumns, LogSurvey, QueryColumns, Text};
use super::world::World;

/// Every value in effect for a run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Scenario {
    /// The version of the scenario format.
    pub format: u32,
    /// Names the run folder. A file's own name by default.
    pub name: String,
    /// Keys every random choice.
    pub seed: u64,
    /// Whether the server keeps its rate limits while it is measured.
    pub rate_limits: RateLimits,
    /// The host for which the budgets hold.
    pub profile: Option<Profile>,
    /// Spaces, channels and users.
    pub world: World,
    /// The messages.
    pub corpus: Corpus,
    /// The query mix.
    pub queries: Queries,
    /// The throwaway PostgreSQL.
    pub postgres: Postgres,
    /// How the corpus gets into the database.
    pub load: Load,
    /// The comparison of loaded threads with what the API returns.
    pub read_back: ReadBack,
    /// The pace and limits of all phases.
    pub replay: Replay,
    /// Where mixed phases write.
    pub writes: Writes,
    /// The phases by name, in order.
    pub phases: IndexMap<String, Phase>,
    /// The test of access patterns and changes of rights.
    #[serde(default, skip_serializing_if = "Lab::is_enabled")]
    pub lab: Lab,
    /// The measurement of a maintenance window.
    pub rewrite: Rewrite,
    /// The limits that gate a run, by name.
    #[serde(default)]
    pub budgets: IndexMap<String, Budget>,
    /// The smallest run that can prove the budgets.
    pub valid_for: Option<ValidFor>,
}

/// The server's rate limits while it is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RateLimits {
    /// As the server ships.
    Default,
    /// Raised, as for seeding.
    Raised,
}

/// A class of host.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    /// Logical CPUs.
    pub cpus: u32,
    /// Memory in GiB.
    pub memory_gib: f64,
    /// The share of that memory which a host must report, since the kernel keeps some back.
    pub min_memory_share: f64,
}

/// The messages and their words.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Corpus {
    /// Messages, deleted ones included.
    pub messages: u32,
    /// Messages per Parquet part, and so per COPY.
    pub part_messages: u32,
    /// The time over which the messages are spread.
    pub days: u32,
    /// A small corpus gets at most one post for this many messages.
    pub min_messages_per_post: u32,
    /// Stems per language.
    pub stems: u32,
    /// Letters of a stem. Frequent ones are short.
    pub stem_letters: Span,
    /// How fast a word's frequency falls with its rank.
    pub zipf_exponent: f64,
    /// The share of words that are function words.
    pub function_word_share: f64,
    /// Words of a message.
    pub message_words: Span,
    /// Words of a title.
    pub title_words: Span,
    /// The share of messages that are deleted. A post's first never is.
    pub deleted_share: f64,
    /// The share of live messages in the probe space that carry the probe term.
    pub probe_share: f64,
    /// The queries for which graded answers are planted, for a relevance phase.
    pub gold_queries: u32,
    /// A vector for each message, for a semantic phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embeddings: Option<Embeddings>,
    /// What the messages hold.
    #[serde(default, skip_serializing_if = "Text::is_chat")]
    pub text: Text,
    /// Your own documents: CSV, JSON Lines, Parquet, or a folder of text files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The names of their columns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<DocumentColumns>,
    /// The SHA-256 of the documents, once they have been surveyed. No scenario file sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub sha256: Option<String>,
}

impl Corpus {
    /// The messages that are planted for one gold query.
    pub(crate) const MESSAGES_PER_GOLD_QUERY: u32 = 19;

    /// Whether each message is a source file.
    pub fn is_code(&self) -> bool {
        self.text == Text::Code
    }

    /// Whether a document follows the made-up words of a message: the user's own, or a source file.
    pub fn has_documents(&self) -> bool {
        self.file.is_some() || self.is_code()
    }
}

/// A range with both ends included.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    /// The least.
    pub min: u32,
    /// The most.
    pub max: u32,
}

/// What the searchers ask.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Queries {
    /// The share of message queries in German. The rest are English.
    pub german_share: f64,
    /// The shares of the query classes, which add up to 1.
    pub classes: Classes,
    /// The shares of the frequency bands, which add up to 1.
    pub bands: Bands,
    /// The rank at which the frequent band ends.
    pub last_frequent_rank: u32,
    /// The rank at which the medium band ends.
    pub last_medium_rank: u32,
    /// The share of title queries with two prefixes. The rest have one.
    pub two_prefix_share: f64,
    /// The letters of the shortest prefix.
    pub min_prefix_letters: u32,
    /// The share of message queries whose words come from one message that the searcher may read.
    pub from_message_share: f64,
    /// The directed queries that a checks phase asks for each purpose.
    pub per_purpose: u32,
    /// Your own queries: one a line, or a table in CSV, JSON Lines or Parquet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The names of the table's columns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<QueryColumns>,
    /// What that file holds, once it has been surveyed. No scenario file sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub survey: Option<LogSurvey>,
}

/// The shares of the classes of message queries.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Classes {
    /// `a`
    pub one_word: f64,
    /// `a b`
    pub two_words: f64,
    /// `a b c`
    pub three_words: f64,
    /// `"a b"`, from a message that the searcher may read.
    pub phrase: f64,
    /// `a -b`
    pub negation: f64,
}

impl Classes {
    /// The shares, in the order of the fields.
    pub fn shares(&self) -> [f64; 5] {
        [self.one_word, self.two_words, self.three_words, self.phrase, self.negation]
    }
}

/// The shares of the frequency bands from which a query's words come.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Bands {
    /// The most frequent stems.
    pub frequent: f64,
    /// Those in between.
    pub medium: f64,
    /// All the rest.
    pub rare: f64,
}

impl Bands {
    /// The shares, in the order of the fields.
    pub fn shares(&self) -> [f64; 3] {
        [self.frequent, self.medium, self.rare]
    }
}

/// The PostgreSQL that the tool starts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Postgres {
    /// Server settings that differ from PostgreSQL's defaults.
    #[serde(default)]
    pub settings: IndexMap<String, serde_json::Value>,
}

/// How the corpus gets into the database.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Load {
    /// What stays live during COPY.
    pub method: LoadMethod,
    /// COPY streams side by side, with the deferred method.
    pub streams: u32,
    /// The most memory that the build of a vector index gets.
    #[serde(default = "default_vector_memory_mib")]
    pub vector_memory_mib: u32,
}

fn default_vector_memory_mib() -> u32 {
    4096
}

/// What stays live during COPY.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LoadMethod {
    /// B-trees stay live. GIN and vector indexes are built and foreign keys validated afterwards.
    Deferred,
    /// One stream, with every index and key live.
    Plain,
}

/// The comparison of loaded threads with what the API returns.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReadBack {
    /// Random threads to read.
    pub threads: u32,
    /// A longer thread is compared up to here.
    pub max_messages_per_thread: u32,
}

/// The pace and limits of all phases.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Replay {
    /// Requests a second, all searchers together.
    pub rate: f64,
    /// Seconds that are checked but not measured.
    pub warmup_s: f64,
    /// Seconds that are measured.
    pub window_s: f64,
    /// Pairs of probe requests that are checked but not measured.
    pub warmup_pairs: u32,
    /// Pairs of probe requests that are measured.
    pub pairs: u32,
    /// Requests that a window must hold.
    pub min_samples: u32,
    /// Samples that must lie beyond a percentile before a budget may rest on it.
    pub min_tail_samples: u32,
    /// The share of requests that may fail or go unanswered.
    pub max_error_share: f64,
    /// Seconds after the end of an outage during which requests may still fail.
    pub outage_grace_s: f64,
    /// Seconds after which a request counts as unanswered.
    pub timeout_s: f64,
    /// Seconds that open requests get after the last one went out.
    pub drain_s: f64,
    /// Open requests, beyond which the next ones wait.
    pub max_in_flight: u32,
    /// The largest answer that is read.
    pub max_body_kib: u32,
    /// How often a phase may be measured in all, to settle an unclear comparison with a baseline.
    #[serde(default = "default_max_measurements")]
    pub max_measurements: u32,
}

fn default_max_measurements() -> u32 {
    5
}

/// One phase. What it leaves out comes from `replay`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Phase {
    /// What it asks.
    pub kind: PhaseKind,
    /// Replaces `replay.rate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
    /// Replaces `replay.warmup_s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warmup_s: Option<f64>,
    /// Replaces `replay.window_s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_s: Option<f64>,
    /// Replaces `replay.min_samples`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_samples: Option<u32>,
    /// Replaces `replay.max_error_share`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_error_share: Option<f64>,
    /// For a mixed phase: the weight of each operation.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub operations: IndexMap<Operation, f64>,
    /// For a mixed phase: how its requests are spread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrivals: Option<Arrivals>,
    /// For a mixed phase: its window, in place of one rate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<Stage>,
    /// For a mixed phase: it stops at the first stage that misses this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage_budget: Option<StageBudget>,
    /// For a mixed phase: what is done to the database meanwhile.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    /// For a mixed phase: the seconds between two samples of memory, sizes and counters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_s: Option<f64>,
    /// For a mixed phase: the rules of a soak.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak: Option<Soak>,
    /// For a semantic phase: only the searchers who may read this many spaces ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readable_spaces: Option<u32>,
    /// For a semantic phase: what the target's request gets as `query.settings`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub settings: IndexMap<String, serde_json::Value>,
    /// For a log phase: the whole log is replayed in its own rhythm, this many times as fast.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speed: Option<f64>,
}

/// What a phase asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PhaseKind {
    /// The query mix, of the message search.
    Messages,
    /// Word prefixes, of the title search.
    Prefix,
    /// A hidden term and an absent one in turn, of the message search.
    Probe,
    /// Directed queries, then pages, writes and a revocation.
    Checks,
    /// The gold queries, once each.
    Relevance,
    /// Searches, writes and reads by weight, with stages and events.
    Mixed,
    /// Query vectors, of the semantic search.
    Semantic,
    /// The queries of `queries.file`, of the message search.
    Log,
    /// Identifiers and their parts, of the message search.
    Code,
}

impl PhaseKind {
    /// Whether the phase is there for its latency, and not for its answers alone.
    pub fn is_timed(self) -> bool {
        !matches!(self, Self::Checks | Self::Relevance)
    }
}

/// The test of access patterns and changes of rights.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Lab {
    /// Whether a scenario with a checks phase, or one that changes rights, loads the lab.
    pub enabled: bool,
}

impl Default for Lab {
    fn default() -> Self {
        Self { enabled: true }
    }
}

impl Lab {
    fn is_enabled(&self) -> bool {
        self.enabled
    }
}

/// The measurement of a maintenance window.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rewrite {
    /// Whether to time a rewrite of the search column and its indexes.
    pub enabled: bool,
}
