//! What was wrong with an answer or with the loaded data.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use searchbench_history::Exchange;
use searchbench_shared::access::{AccessPattern, Inquiry, RightsChange};
use searchbench_shared::artifacts::Class;
use searchbench_shared::rights::Explanation;
use serde::{Deserialize, Serialize};

/// The check whose findings say that a target's steps mean other rights than their pattern does.
pub const MAPPING: &str = "mapping";

const MAX_EXAMPLES: usize = 5;
/// The ids that a detail names.
const MAX_IDS: usize = 3;
/// The members of an answer that a sentence names.
const MAX_NAMES: usize = 5;

/// The way in which something was wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// A hit, or anything else in an answer, that comes from what the searcher may not read.
    Leak,
    /// A hit that is deleted.
    DeletedHit,
    /// A hit that is not in the corpus.
    UnknownHit,
    /// A hit that does not match the query.
    FalseHit,
    /// A page that lacks a certain match.
    MissingHit,
    /// The same hit twice on a page.
    DuplicateHit,
    /// Hits that are not in the declared order.
    WrongOrder,
    /// A hit whose text has words that its message lacks.
    WrongText,
    /// A count that cannot be that of the readable matches.
    WrongCount,
    /// An answer to the probe that is not empty, or not like the others.
    ProbeDiffers,
    /// A search that does not follow a write or a change of rights in time.
    Stale,
    /// A confirmed write that is not there.
    LostWrite,
    /// A write that is there twice.
    DoubleWrite,
    /// Anything but one notification per change.
    WrongNotification,
    /// Memory that grows over a soak.
    MemoryGrowth,
    /// An error, crash or restart in the logs of a soak.
    LoggedError,
    /// A status that is neither 2xx nor one that means no hits.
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
    pub fn is_error(self) -> bool {
        matches!(self, Self::BadStatus | Self::NoAnswer)
    }

    /// What it means, for somebody who has not read the docs.
    fn sentence(self) -> &'static str {
        match self {
            Self::Leak => "The server showed a searcher something that they may not read.",
            Self::DeletedHit => "The server found a message that is deleted.",
            Self::UnknownHit => "The server returned an id that is not in the corpus.",
            Self::FalseHit => "The server returned something that does not match the query.",
            Self::MissingHit => "The server left out a match that the searcher may read, though it had room for it.",
            Self::DuplicateHit => "The server returned the same hit twice.",
            Self::WrongOrder => "The hits are not in the order that the target declares.",
            Self::WrongText => "The server showed a hit with text that is not its own.",
            Self::WrongCount => "The server's count is not that of the matches which the searcher may read.",
            Self::ProbeDiffers => "The answer gives away that a word is in use where the searcher may not read.",
            Self::Stale => "Search did not follow an edit or a revocation within the target's indexing delay.",
            Self::LostWrite => "The server confirmed a write, and does not have it.",
            Self::DoubleWrite => "The server applied one write twice.",
            Self::WrongNotification => "The server did not announce each change exactly once.",
            Self::MemoryGrowth => "A process needs more memory the longer it runs.",
            Self::LoggedError => "The server or the database logged an error, crashed or restarted.",
            Self::BadStatus => "The server answered with an error status.",
            Self::BadBody => "The answer is not what the target file says that it is.",
            Self::NoAnswer => "The server did not answer in time, or broke the connection.",
            Self::Inconsistent => "The database or the API disagrees with what was loaded or written.",
        }
    }
}

/// All that was wrong in one way in one phase.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The way in which they were wrong.
    pub kind: Kind,
    /// The kind in a plain sentence.
    pub meaning: String,
    /// The phase, or the check: `load`, `read_back`, `lab`, `writes` or `rewrite`.
    pub phase: String,
    /// For a search in the lab: the access pattern that does not hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<AccessPattern>,
    /// The change of rights that it followed, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<RightsChange>,
    /// For a search that was not asked in the plain way: how it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inquiry: Option<Inquiry>,
    /// The answers or checks that were wrong.
    pub count: u64,
    /// The first few.
    pub examples: Vec<Example>,
}

impl Finding {
    /// Its kind, and where it was found: `leak in lab (share, change unshare)`.
    pub fn title(&self) -> String {
        let Self { kind, phase, .. } = self;
        match (self.pattern, self.change) {
            (Some(pattern), Some(change)) => format!("{kind} in {phase} ({pattern}, change {change})"),
            (Some(pattern), None) => format!("{kind} in {phase} ({pattern})"),
            (None, _) => match self.inquiry {
                Some(inquiry) => format!("{kind} in {phase} (inquiry {inquiry})"),
                None => format!("{kind} in {phase}"),
            },
        }
    }

    /// Whether it counts against `pattern`. A leak outside the lab counts against the one that hides its item.
    pub(crate) fn is_about(&self, pattern: AccessPattern) -> bool {
        let mut explained = self.examples.iter().filter_map(|example| example.why.as_ref());
        self.pattern.map_or_else(|| explained.any(|why| why.pattern == pattern), |own| own == pattern)
    }

    fn topic(&self) -> Topic {
        Topic { pattern: self.pattern, change: self.change, inquiry: self.inquiry }
    }
}

/// What a finding in the lab is about.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Topic {
    pattern: Option<AccessPattern>,
    change: Option<RightsChange>,
    inquiry: Option<Inquiry>,
}

impl Topic {
    pub(crate) fn of_pattern(pattern: AccessPattern) -> Self {
        Self { pattern: Some(pattern), ..Self::default() }
    }

    pub(crate) fn of_change(change: RightsChange) -> Self {
        Self { pattern: Some(change.pattern()), change: Some(change), inquiry: None }
    }

    pub(crate) fn of_inquiry(inquiry: Inquiry) -> Self {
        Self { inquiry: Some(inquiry), ..Self::default() }
    }
}

/// One wrong answer or failed check.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    /// The search, if it was one.
    #[serde(flatten)]
    pub request: Option<Asked>,
    /// What was wrong, in counts and ids.
    pub detail: String,
    /// For a leak: why its first hidden hit is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<Explanation>,
}

/// A search and its answer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Asked {
    /// Its row in the schedule and the history, if it was scheduled.
    pub query_index: Option<u32>,
    /// The name of the user who asked.
    pub searcher: String,
    /// The query's shape.
    pub class: String,
    /// The query's text.
    pub query: String,
    /// The ids of the newest certain matches, those that were not returned first.
    pub expected: Vec<String>,
    /// The ids of the hits, in order.
    pub returned: Vec<String>,
    /// A shell command that asks again, with the token left as a variable.
    pub curl: Option<String>,
}

impl Asked {
    /// The search of `row`, which was `searcher`'s and gave the hits `returned`.
    pub(crate) fn of(row: &Exchange, searcher: &str, returned: &[String]) -> Self {
        Self {
            query_index: None,
            searcher: searcher.into(),
            class: row.class.to_string(),
            query: row.query.clone(),
            expected: vec![],
            returned: returned.into(),
            curl: None,
        }
    }
}

/// Findings, one per kind, phase and topic.
#[derive(Clone, Debug, Default)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    /// Counts one wrong answer or failed check.
    pub fn add(&mut self, kind: Kind, phase: &str, example: Example) {
        self.count(kind, phase, 1, [example]);
    }

    /// Adds other findings after these.
    pub(crate) fn append(&mut self, other: Self) {
        for finding in other.0 {
            self.count_about(finding.kind, &finding.phase, finding.topic(), finding.count, finding.examples);
        }
    }

    /// Counts one that is about a pattern, a change or an inquiry of the lab.
    pub(crate) fn add_about(&mut self, kind: Kind, phase: &str, topic: Topic, example: Example) {
        self.count_about(kind, phase, topic, 1, [example]);
    }

    /// Whether one more of this kind and phase would be kept as an example.
    pub(crate) fn has_room(&self, kind: Kind, phase: &str) -> bool {
        self.position(kind, phase, Topic::default()).is_none_or(|at| self.0[at].examples.len() < MAX_EXAMPLES)
    }

    fn position(&self, kind: Kind, phase: &str, topic: Topic) -> Option<usize> {
        self.0.iter().position(|finding| finding.kind == kind && finding.phase == phase && finding.topic() == topic)
    }

    /// Counts several at once.
    pub(crate) fn count(&mut self, kind: Kind, phase: &str, count: u64, examples: impl IntoIterator<Item = Example>) {
        self.count_about(kind, phase, Topic::default(), count, examples);
    }

    fn count_about(
        &mut self,
        kind: Kind,
        phase: &str,
        topic: Topic,
        count: u64,
        examples: impl IntoIterator<Item = Example>,
    ) {
        let at = self.position(kind, phase, topic).unwrap_or_else(|| {
            let Topic { pattern, change, inquiry } = topic;
            let meaning = kind.sentence().into();
            self.0.push(Finding {
                kind,
                meaning,
                phase: phase.into(),
                pattern,
                change,
                inquiry,
                count: 0,
                examples: vec![],
            });
            self.0.len() - 1
        });
        let finding = &mut self.0[at];
        finding.count += count;
        let room = MAX_EXAMPLES.saturating_sub(finding.examples.len());
        finding.examples.extend(examples.into_iter().take(room));
    }

    /// The plain searches among the examples, each with its phase.
    pub(crate) fn searches(&mut self) -> impl Iterator<Item = (&str, &mut Asked)> {
        self.0.iter_mut().filter(|finding| finding.inquiry.is_none()).flat_map(|Finding { phase, examples, .. }| {
            examples.iter_mut().filter_map(|example| Some((phase.as_str(), example.request.as_mut()?)))
        })
    }

    /// Gives the examples of logged queries their texts, which no history holds. `texts` reads them, by their names.
    pub(crate) fn spell_logged(&mut self, texts: impl FnOnce() -> Result<BTreeMap<String, String>>) -> Result<()> {
        let logged = Vec::from_iter(self.searches().filter(|(_, asked)| asked.class == Class::Logged.label()));
        if logged.is_empty() {
            return Ok(());
        }
        let texts = texts()?;
        for (_, asked) in logged {
            asked.query.clone_from(texts.get(&asked.query).context("the history names a query that the log lacks")?);
        }
        Ok(())
    }

    /// Notes a wrong answer to a search.
    pub(crate) fn wrong(&mut self, kind: Kind, phase: &str, request: Asked, detail: String) {
        self.add(kind, phase, Example { request: Some(request), detail, why: None });
    }

    /// Notes a failed consistency check.
    pub(crate) fn inconsistent(&mut self, check: &str, detail: String) {
        self.failed(Kind::Inconsistent, check, detail);
    }

    /// Notes something wrong that is not the answer to a search.
    pub(crate) fn failed(&mut self, kind: Kind, phase: &str, detail: String) {
        self.add(kind, phase, Example { request: None, detail, why: None });
    }
}

/// The first few of `names`, with a word on any others.
pub(crate) fn some_names(names: &[String]) -> String {
    let more = if names.len() > MAX_NAMES { " and more" } else { "" };
    names[..names.len().min(MAX_NAMES)].join(", ") + more
}

/// Says that `ids`, among `total` hits, are `what`. Nothing if there are none.
pub(crate) fn some_hits(ids: &[&str], total: usize, what: &str) -> Option<String> {
    let shown = &ids[..ids.len().min(MAX_IDS)];
    (!ids.is_empty()).then(|| format!("{} of {total} hits {what}: {}", ids.len(), shown.join(", ")))
}
