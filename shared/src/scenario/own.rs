//! The keys that bring a user's own documents and queries, or ask for source files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What generated messages hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Text {
    /// A line of words.
    #[default]
    Chat,
    /// A source file in Rust.
    Code,
}

impl Text {
    pub(super) fn is_chat(&self) -> bool {
        *self == Self::Chat
    }
}

/// The columns of a file of documents. An empty name leaves a column out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DocumentColumns {
    /// The text; `content` by default.
    pub content: Option<String>,
    /// The title; `title` by default.
    pub title: Option<String>,
    /// What puts the documents in order; `time`, `created_at`, `timestamp` or `date` by default.
    pub time: Option<String>,
    /// What keeps documents in one thread; `group` by default.
    pub group: Option<String>,
}

/// The columns of a table of queries. An empty name leaves a column out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct QueryColumns {
    /// The text; `query` or `q` by default.
    pub query: Option<String>,
    /// How often it is asked beside the others; `weight` or `count` by default.
    pub weight: Option<String>,
    /// When it was asked; `time`, `created_at`, `timestamp` or `date` by default.
    pub time: Option<String>,
}

/// What a file of queries was found to hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogSurvey {
    /// The SHA-256 of its bytes.
    pub sha256: String,
    /// Its queries, equal ones included.
    pub queries: u32,
    /// The seconds from the first to the last, if they have times.
    pub span_s: Option<f64>,
}
