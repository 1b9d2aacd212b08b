//! Which access patterns, changes of rights and inquiries held, failed, or were not put to the test.

use schemars::JsonSchema;
use searchbench_history::{Command, Record};
use searchbench_shared::access::{Abilities, Ability, AccessPattern, Inquiry, RightsChange};
use serde::{Deserialize, Serialize};

use super::tally::{LabTally, ReaderRow};
use crate::finding::Finding;

/// Starts the cause of a gap that a key of the target file would close.
pub(crate) const NO_STEPS: &str = "the target has no";
const NO_ANSWERS: &str = "its searches did not all get an answer that shows anything";

/// What became of a pattern, a change or an inquiry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AccessOutcome {
    /// It was tested, and no answer was wrong.
    Held,
    /// A finding names it.
    Failed,
    /// The run says nothing about it.
    #[strum(serialize = "not tested")]
    NotTested,
    /// The target declares that the application does not have it.
    Lacking,
}

/// What became of one access pattern.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PatternRow {
    /// The pattern.
    pub pattern: AccessPattern,
    /// What became of it.
    pub outcome: AccessOutcome,
    /// Why it was not tested.
    pub cause: Option<String>,
}

/// What became of one change of rights.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangeRow {
    /// The change.
    pub change: RightsChange,
    /// What became of it.
    pub outcome: AccessOutcome,
    /// Why it was not tested.
    pub cause: Option<String>,
}

/// What became of one inquiry: a way of asking beside the plain one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct InquiryRow {
    /// The inquiry.
    pub inquiry: Inquiry,
    /// What became of it.
    pub outcome: AccessOutcome,
    /// Why it was not tested.
    pub cause: Option<String>,
}

/// What a run shows of access rights. It is empty for a load and an audit.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Access {
    /// Every access pattern.
    pub patterns: Vec<PatternRow>,
    /// Every change of rights.
    pub changes: Vec<ChangeRow>,
    /// Every inquiry.
    #[serde(default)]
    pub inquiries: Vec<InquiryRow>,
    /// What each reader of the lab saw.
    pub readers: Vec<ReaderRow>,
}

impl Access {
    pub(crate) fn of(record: &Record, tally: &LabTally, findings: &[Finding]) -> Self {
        if matches!(record.command, Command::Load | Command::Audit) {
            return Self::default();
        }
        let pattern_row = |&pattern: &AccessPattern| {
            let has_failed = findings.iter().any(|finding| finding.is_about(pattern));
            let gap = gap(record, pattern, |abilities| pattern.first_missing(abilities));
            let (outcome, cause) = decide(has_failed, tally.patterns.contains(&pattern), gap);
            PatternRow { pattern, outcome, cause }
        };
        let change_row = |&change: &RightsChange| {
            let has_failed = findings.iter().any(|finding| finding.change == Some(change));
            let gap = gap(record, change.pattern(), |abilities| change.first_missing(abilities));
            let gap = gap.filter(|_| !record.target.lacks_changes.contains(&change));
            let (outcome, cause) = decide(has_failed, tally.changes.contains(&change), gap);
            ChangeRow { change, outcome, cause }
        };
        let inquiry_row = |&inquiry: &Inquiry| {
            let has_failed = findings.iter().any(|finding| finding.inquiry == Some(inquiry));
            let (outcome, cause) = decide(has_failed, tally.inquiries.contains(&inquiry), inquiry_gap(record, inquiry));
            InquiryRow { inquiry, outcome, cause }
        };
        Self {
            inquiries: Inquiry::ALL.iter().map(inquiry_row).collect(),
            patterns: AccessPattern::ALL.iter().map(pattern_row).collect(),
            changes: RightsChange::ALL.iter().map(change_row).collect(),
            readers: tally.readers.clone(),
        }
    }
}

fn decide(has_failed: bool, was_tested: bool, gap: Option<String>) -> (AccessOutcome, Option<String>) {
    match gap {
        _ if has_failed => (AccessOutcome::Failed, None),
        _ if was_tested => (AccessOutcome::Held, None),
        None => (AccessOutcome::Lacking, None),
        cause => (AccessOutcome::NotTested, cause),
    }
}

/// Why `pattern`, or a change of it, would go untested. None if the application lacks it.
fn gap(
    record: &Record,
    pattern: AccessPattern,
    first_missing: impl Fn(&Abilities) -> Option<Ability>,
) -> Option<String> {
    let Record { target, loaded, .. } = record;
    let lab = loaded.as_ref().and_then(|loaded| loaded.lab.as_ref());
    let cause = if target.lacks.contains(&pattern) {
        return None;
    } else if let Some(cause) = lab_gap(record) {
        cause.into()
    } else if let Some(ability) = first_missing(&target.abilities) {
        format!("{NO_STEPS} `{}`", ability.key())
    } else if lab.is_some_and(|lab| first_missing(&lab.abilities).is_some()) {
        "the load was made before the target had its steps".into()
    } else {
        NO_ANSWERS.into()
    };
    Some(cause)
}

/// Why an inquiry was not tested, if it applies to the target.
fn inquiry_gap(record: &Record, inquiry: Inquiry) -> Option<String> {
    let target = &record.target;
    let lacks_key = inquiry.key().filter(|_| !target.inquiries.contains(&inquiry));
    let cause = lab_gap(record).map(String::from).or(lacks_key.map(|key| format!("{NO_STEPS} `{key}`")));
    (!target.lacks_inquiries.contains(&inquiry)).then(|| cause.unwrap_or(NO_ANSWERS.into()))
}

/// Why nothing is asked in a lab, if that is so.
fn lab_gap(Record { scenario, loaded, .. }: &Record) -> Option<&'static str> {
    if !scenario.lab.enabled {
        Some("the lab is off")
    } else if !scenario.tests_lab() {
        Some("the scenario has no phase of the kind `checks`")
    } else {
        loaded.as_ref().is_none_or(|loaded| loaded.lab.is_none()).then_some("the load has no lab")
    }
}
