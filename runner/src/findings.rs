//! What was wrong with an answer or with the loaded data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_EXAMPLES: usize = 5;

/// The way in which something was wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Kind {
    /// A hit that the searcher may not read.
    Leak,
    /// A hit that is deleted.
    DeletedHit,
    /// A hit that is not in the corpus.
    UnknownHit,
    /// No hit, where one is certain.
    MissingHit,
    /// The same hit twice on a page.
    DuplicateHit,
    /// An answer to the probe that is not empty, or not like the others.
    ProbeDiffers,
    /// A status other than 200.
    BadStatus,
    /// A body that is too long, is not JSON or breaks the schema.
    BadBody,
    /// No answer in time.
    NoAnswer,
    /// The database or the API disagrees with the artifacts.
    Inconsistent,
}

impl Kind {
    /// Whether this is an error, of which a phase may allow a share. Any other kind is a wrong
    /// answer, of which none is allowed.
    pub(crate) fn is_error(self) -> bool {
        matches!(self, Self::BadStatus | Self::NoAnswer)
    }
}

/// All that was wrong in one way in one phase.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Finding {
    pub(crate) kind: Kind,
    /// The phase, or the check: `load`, `read_back`, `writes` or `rewrite`.
    pub(crate) phase: String,
    /// The answers or checks that were wrong.
    pub(crate) count: u64,
    /// The first few.
    pub(crate) examples: Vec<Example>,
}

/// One wrong answer or failed check.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Example {
    /// The scheduled request, if it was one.
    #[serde(flatten)]
    pub(crate) request: Option<Asked>,
    /// What was wrong, in counts and ids.
    pub(crate) detail: String,
}

/// A scheduled request.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Asked {
    /// Its row in the schedule and the history.
    pub(crate) query_index: u32,
    pub(crate) searcher: String,
    pub(crate) class: String,
    pub(crate) query: String,
}

/// Findings, one per kind and phase.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings(pub(crate) Vec<Finding>);

impl Findings {
    pub(crate) fn add(&mut self, kind: Kind, phase: &str, example: Example) {
        let known = self.0.iter().position(|finding| finding.kind == kind && finding.phase == phase);
        let at = known.unwrap_or_else(|| {
            self.0.push(Finding { kind, phase: phase.into(), count: 0, examples: vec![] });
            self.0.len() - 1
        });
        let finding = &mut self.0[at];
        finding.count += 1;
        if finding.examples.len() < MAX_EXAMPLES {
            finding.examples.push(example);
        }
    }

    /// Notes a failed consistency check.
    pub(crate) fn inconsistent(&mut self, check: &str, detail: String) {
        self.add(Kind::Inconsistent, check, Example { request: None, detail });
    }
}
