//! The keys that bring a user's own documents and queries, and their rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::{Phase, PhaseKind, Scenario};
use crate::document::{Check, Problem, require, within};
use crate::truth::PLANTED_START;

/// With a shorter stem, a real word could be within two typos of a planted one.
const MIN_PLANTED_LETTERS: u32 = 9;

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

impl Scenario {
    /// Whether its artifacts hold text that the user brought.
    pub fn has_own_text(&self) -> bool {
        self.corpus.file.is_some() || self.queries.file.is_some()
    }

    /// The requests and the seconds of a phase that keeps the rhythm of its log, once the log has been surveyed.
    pub(super) fn rhythm_of(&self, phase: &Phase) -> Option<(u32, f64)> {
        let survey = self.queries.survey.as_ref()?;
        Some((survey.queries, (survey.span_s? / phase.speed?).max(0.001)))
    }

    pub(super) fn validate_documents(&self) -> Check {
        let corpus = &self.corpus;
        if corpus.file.is_none() {
            return require(corpus.columns.is_none(), "corpus.columns", "these are columns of corpus.file; add that");
        }
        let remedy =
            "these vectors are made up, and say nothing about the documents of corpus.file; remove one of the two";
        require(corpus.embeddings.is_none(), "corpus.embeddings", remedy)?;
        let letters = corpus.stem_letters;
        within("corpus.stem_letters.min", letters.min, MIN_PLANTED_LETTERS..=letters.max.max(MIN_PLANTED_LETTERS))?;
        within(
            "queries.min_prefix_letters",
            self.queries.min_prefix_letters,
            PLANTED_START.len() as u32 + 1..=letters.min,
        )
    }

    pub(super) fn validate_log(&self) -> Check {
        let queries = &self.queries;
        if queries.file.is_none() {
            return require(
                queries.columns.is_none(),
                "queries.columns",
                "these are columns of queries.file; add that",
            );
        }
        let is_asked = self.phases.values().any(|phase| phase.kind == PhaseKind::Log);
        require(is_asked, "queries.file", "no phase asks these queries; add one with kind = \"log\"")
    }

    pub(super) fn validate_log_phase(&self, table: &str, phase: &Phase) -> Check {
        let is_of_log = phase.kind == PhaseKind::Log;
        let remedy = "this phase asks the queries of a file; name that in queries.file";
        require(!is_of_log || self.queries.file.is_some(), format!("{table}.kind"), remedy)?;
        let Some(speed) = phase.speed else { return Ok(()) };
        let key = format!("{table}.speed");
        let has_own_pace = phase.rate.or(phase.warmup_s).or(phase.window_s).is_some();
        let message = match &self.queries.survey {
            _ if !is_of_log => "only a phase with kind = \"log\" has this key",
            _ if has_own_pace => {
                "this replays the whole log in its own rhythm; remove the phase's rate, warmup_s and window_s"
            }
            Some(LogSurvey { span_s: None, .. }) => {
                "the queries have no times; name their column in queries.columns.time"
            }
            _ => return within(&key, speed, 0.001..=1e6),
        };
        Err(Problem::new(key, message))
    }
}
