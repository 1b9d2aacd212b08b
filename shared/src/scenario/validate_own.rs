//! The rules of a user's own documents and queries.

use super::model::{Phase, PhaseKind, Scenario};
use super::own::LogSurvey;
use crate::document::{Check, Problem, require, within};
use crate::planted::PLANTED_START;

/// With a shorter stem, a real word could be within two typos of a planted one.
const MIN_PLANTED_LETTERS: u32 = 9;

impl Scenario {
    /// Whether its artifacts hold text that the user brought.
    pub fn has_own_text(&self) -> bool {
        self.corpus.file.is_some() || self.queries.file.is_some()
    }

    pub(super) fn validate_documents(&self) -> Check {
        let corpus = &self.corpus;
        let remedy = "these are columns of corpus.file; add that";
        require(corpus.file.is_some() || corpus.columns.is_none(), "corpus.columns", remedy)?;
        let remedy = "the documents of corpus.file take the place of generated code; remove one of the two";
        require(corpus.file.is_none() || !corpus.is_code(), "corpus.text", remedy)?;
        for (name, _) in self.phases.iter().filter(|(_, phase)| phase.kind == PhaseKind::Code) {
            let remedy = "this phase asks for identifiers; set corpus.text = \"code\"";
            require(corpus.is_code(), format!("phases.{name}.kind"), remedy)?;
        }
        if !corpus.has_documents() {
            return Ok(());
        }
        let remedy = "these vectors are made up, and say nothing about documents or code; remove one of the two";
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
        let remedy = "this phase asks the queries of a file; name that in queries.file, or for an audit with --queries";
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
