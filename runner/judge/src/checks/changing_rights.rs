//! Every search follows each change of rights in the lab. An answer is held to the changes that had ended before it was
//! sent. One that overlaps a change or its indexing delay may go either way.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use searchbench_history::{LAB, Occasion, Search, Seen, Turn};
use searchbench_shared::access::RightsChange;
use searchbench_shared::artifacts::Class;

use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::{Findings, Kind, Topic};
use crate::lab::answer::LabAnswer;
use crate::metrics::Metric;
use crate::oracle::Oracle;

#[derive(Default)]
pub(super) struct ChangingRights {
    /// Per right: its changes, in order.
    courses: BTreeMap<RightsChange, Vec<Change>>,
}

/// One loss of a right, or its return.
struct Change {
    is_loss: bool,
    began: Duration,
    confirmed: Option<Duration>,
    /// When the first right answer ended that no wrong one followed.
    shown: Option<Duration>,
}

/// What a search can expect of the right that it is about.
enum Expectation<'a> {
    /// It has not changed yet.
    Unchanged,
    /// A change was under way, or has failed.
    Unknown,
    /// This change had been confirmed so long before.
    After(&'a mut Change, Duration),
}

impl Check for ChangingRights {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        match seen {
            Seen::Turn(turn) => self.note(turn),
            Seen::Search(search) => {
                if let Occasion::Switch { change } = search.occasion {
                    self.hold(change, search, context, findings)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        if phase.name != LAB && phase.keys().is_none_or(|keys| !keys.changes_rights()) {
            return Ok(());
        }
        for (right, course) in &self.courses {
            let has_shown = |is_loss| course.iter().any(|change| change.is_loss == is_loss && change.shown.is_some());
            conclusions.lab.changes.extend((has_shown(true) && has_shown(false)).then_some(right));
        }
        let changes = || self.courses.values().flatten();
        let confirmed = changes().filter(|change| change.confirmed.is_some()).count();
        conclusions.measure(phase, "rights_changes", Metric::plain((confirmed > 0).then_some(confirmed as f64)));

        let mut rising = Vec::from_iter(changes().filter_map(|change| change.shown?.checked_sub(change.confirmed?)));
        rising.sort_unstable();
        for (name, percent) in [("p50", 50), ("p95", 95), ("max", 100)] {
            let metric = Metric::percentile(&rising, percent, phase.scenario.replay.min_tail_samples);
            conclusions.measure(phase, &format!("rights_shown_{name}_ms"), metric);
        }
        Ok(())
    }
}

impl ChangingRights {
    fn note(&mut self, turn: &Turn) {
        let course = self.courses.entry(turn.change).or_default();
        match course.last_mut().filter(|_| turn.is_confirmed) {
            Some(last) => last.confirmed = Some(turn.at_us),
            None => course.push(Change { is_loss: turn.is_loss, began: turn.at_us, confirmed: None, shown: None }),
        }
    }

    fn expectation(&mut self, right: RightsChange, search: &Search) -> Expectation<'_> {
        let course = self.courses.entry(right).or_default();
        let begun = course.partition_point(|change| change.began <= search.request.finished_us);
        let Some(last) = course[..begun].last_mut() else { return Expectation::Unchanged };
        match last.confirmed.and_then(|confirmed| search.request.woke_us.checked_sub(confirmed)) {
            Some(age) => Expectation::After(last, age),
            None => Expectation::Unknown,
        }
    }

    fn hold(&mut self, right: RightsChange, search: &Search, context: &Context, findings: &mut Findings) -> Result<()> {
        let row = &search.request;
        let switch = context.oracle.switch(right)?;
        let item = switch.message_index;
        let topic = Topic::of_change(right);
        let delay = search.deadline.map_or(Duration::ZERO, |deadline| deadline.limit_us);
        let expectation = self.expectation(right, search);
        let binding = match &expectation {
            Expectation::After(change, age) if *age >= delay => Some((change.is_loss, lateness(*age, delay))),
            _ => None,
        };

        let lost = binding.as_ref().filter(|(is_loss, _)| *is_loss);
        let answer = LabAnswer::new(search, &switch.word, context.oracle.lab_state(lost.map(|_| switch))?, context)?;
        answer.report_leaks(topic, lost.map_or("", |(_, lateness)| lateness), findings);
        answer.report_strangers(topic, findings);
        if row.error.is_some() {
            return Ok(());
        }
        for message in answer.missing() {
            let (kind, detail) = match &binding {
                _ if message != item || matches!(expectation, Expectation::Unchanged) => {
                    (Kind::MissingHit, "an item that this user has never lost is not found".into())
                }
                Some((_, lateness)) => (Kind::Stale, format!("{lateness}an item that was given back is not found")),
                None => continue,
            };
            answer.report(kind, topic, detail, findings);
        }
        // An approximate search may miss what was given back.
        if let Expectation::After(change, _) = expectation
            && (change.is_loss || row.class != Class::Semantic)
        {
            let is_right = answer.shows(item) != change.is_loss;
            change.shown = change.shown.or(Some(row.finished_us)).filter(|_| is_right);
        }
        Ok(())
    }
}

fn lateness(age: Duration, delay: Duration) -> String {
    format!("{:.2} s after the change, with an indexing_delay_s of {}, ", age.as_secs_f64(), delay.as_secs_f64())
}
