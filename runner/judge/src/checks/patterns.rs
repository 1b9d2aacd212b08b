//! Each reader of the lab finds what their access pattern lets them read, and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};
use searchbench_history::{Exchange, Failure, Occasion, Search, Seen};
use searchbench_shared::access::AccessPattern;
use searchbench_shared::artifacts::{Case, Lab, Reader, Role};
use searchbench_shared::index::{MessageIndex, UserIndex};

use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::{Findings, Kind, Topic};
use crate::lab::answer::LabAnswer;
use crate::lab::tally::{ReaderRow, Sight};
use crate::oracle::Oracle;

#[derive(Default)]
pub(super) struct Patterns {
    sights: BTreeMap<UserIndex, BTreeMap<AccessPattern, Sight>>,
    /// The cases that have a valid answer.
    answered: BTreeSet<u32>,
}

impl Check for Patterns {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let Occasion::Case { case_index } = search.occasion else { return Ok(()) };
        let lab = context.oracle.lab()?;
        let case = lab.cases.get(case_index as usize).with_context(|| format!("the lab has no case {case_index}"))?;
        let reader = lab.readers.iter().find(|reader| reader.user_index == case.user_index);
        let reader = reader.context("a case of the lab has no reader")?;
        let answer = LabAnswer::new(search, &case.word, context.oracle.lab_state(None)?, context)?;

        // What a reader alone is shown, their own right has opened. So a leak counts against their pattern.
        let topic = Topic::of_pattern(reader.pattern);
        answer.report_leaks(topic, &format!("as {}, ", reader.kind), findings);
        answer.report_strangers(topic, findings);
        if let Some((kind, detail)) = failure(&search.request, context) {
            answer.report(kind, topic, detail, findings);
            return Ok(());
        }
        self.answered.insert(case_index);
        self.note_sights(search, &answer, reader, lab, findings);
        Ok(())
    }

    fn conclude(&self, phase: &Phase, oracle: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        let Some(oracle) = oracle.filter(|_| !self.sights.is_empty()) else { return Ok(()) };
        let lab = oracle.lab()?;
        for Reader { user_index, pattern, kind } in &lab.readers {
            let sights = self.sights.get(user_index).cloned().unwrap_or_default();
            let user = oracle.name(*user_index).into();
            conclusions.lab.readers.push(ReaderRow { user, kind: kind.clone(), pattern: *pattern, sights });
        }
        let tested = AccessPattern::ALL.iter().filter(|pattern| self.has_tested(**pattern, lab, phase));
        conclusions.lab.patterns.extend(tested);
        Ok(())
    }
}

impl Patterns {
    /// Notes what one answer shows of each item that has its word, and reports those that are missing.
    fn note_sights(
        &mut self,
        search: &Search,
        answer: &LabAnswer,
        reader: &Reader,
        lab: &Lab,
        findings: &mut Findings,
    ) {
        let missing = if search.is_overdue() { answer.missing() } else { vec![] };
        let sights = self.sights.entry(reader.user_index).or_default();
        let mut missing_by_pattern = BTreeMap::<_, usize>::new();
        for exhibit in &lab.exhibits {
            let message = exhibit.message_index;
            let Some(sight) = sight_of(message, answer, &missing) else { continue };
            sights.entry(exhibit.pattern).and_modify(|worst| *worst = sight.max(*worst)).or_insert(sight);
            if sight == Sight::Missing {
                *missing_by_pattern.entry(exhibit.pattern).or_default() += 1;
            }
        }
        for (pattern, count) in missing_by_pattern {
            let detail = format!("as {}, {count} of the items that this user may read are not found", reader.kind);
            answer.report(Kind::MissingHit, Topic::of_pattern(pattern), detail, findings);
        }
    }

    /// Whether the readers of `pattern` have had an answer to every case that the target can ask, and found an item.
    fn has_tested(&self, pattern: AccessPattern, lab: &Lab, phase: &Phase) -> bool {
        let readers = lab.readers.iter().filter(|reader| reader.pattern == pattern);
        let readers = Vec::from_iter(readers.map(|reader| reader.user_index));
        let is_due =
            |case: &&Case| readers.contains(&case.user_index) && phase.declared.classes.contains_key(&case.class);
        let has_found = |user| self.sights.get(user).is_some_and(|sights| sights.get(&pattern) == Some(&Sight::Finds));
        lab.cases.iter().filter(is_due).all(|case| self.answered.contains(&case.case_index))
            && readers.iter().any(has_found)
    }
}

fn sight_of(message: MessageIndex, answer: &LabAnswer, missing: &[MessageIndex]) -> Option<Sight> {
    if answer.discloses(message) {
        Some(Sight::Leak)
    } else if answer.matches.hidden.contains(&message) {
        Some(if answer.shows(message) { Sight::Leak } else { Sight::Hidden })
    } else if missing.contains(&message) {
        Some(Sight::Missing)
    } else {
        (answer.matches.must.contains(&message) && answer.shows(message)).then_some(Sight::Finds)
    }
}

/// The finding of an answer that is not valid. A server may turn away somebody who is not signed in.
fn failure(row: &Exchange, context: &Context) -> Option<(Kind, String)> {
    let detail = row.detail.clone().unwrap_or_default();
    let is_turned_away = row.status.is_some_and(|status| matches!(status, 300..=399 | 401 | 403 | 404));
    match row.error? {
        Failure::BadStatus if is_turned_away && context.oracle.role(row.searcher_index) == Some(Role::Anonymous) => {
            None
        }
        Failure::BadBody => Some((Kind::BadBody, detail)),
        // No share of errors covers a request that is not scheduled.
        _ => Some((Kind::Inconsistent, format!("the search failed: {detail}"))),
    }
}
