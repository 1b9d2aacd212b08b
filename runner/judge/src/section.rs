//! The checks of one phase, and how a row reaches each of them.

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use searchbench_history::{Exchange, LAB, Record, Seen};

use crate::check::{Answer, Check, Conclusions, Context, Phase};
use crate::checks;
use crate::finding::Findings;
use crate::oracle::{Hit, Oracle};
use crate::schedule::Truth;

/// A phase with its own instance of every check.
pub(crate) struct Section {
    pub(crate) phase: Phase,
    checks: Vec<Box<dyn Check>>,
    /// Per query that is being paged through: the hits so far.
    paged: HashMap<u32, (Vec<String>, Vec<Hit>)>,
}

impl Section {
    fn new(phase: Phase) -> Self {
        Self { phase, checks: checks::all(), paged: HashMap::new() }
    }

    /// One for each phase that the target supports, in order, and then one for the lab.
    pub(crate) fn of_phases(record: &Record) -> Vec<Self> {
        let phases = record.planned_phases().map(|(plan, declared)| Phase {
            plan: Some(plan),
            declared: declared.clone(),
            ..Phase::new(&declared.name, &record.scenario)
        });
        let has_lab = !record.phases.is_empty() && record.scenario.tests_lab();
        phases.map(Self::new).chain(has_lab.then(|| Self::beside_phases(LAB, record))).collect()
    }

    /// The section of a check around the phases. A target declares the same of its searches in each of them.
    pub(crate) fn beside_phases(name: &str, record: &Record) -> Self {
        let declared = record.phases.first().cloned().unwrap_or_default();
        Self::new(Phase { declared, ..Phase::new(name, &record.scenario) })
    }

    pub(crate) fn request(
        &mut self,
        row: &Exchange,
        truth: &Truth,
        hits: &[Hit],
        oracle: &Oracle,
        findings: &mut Findings,
    ) -> Result<()> {
        let context = Context { phase: &self.phase, oracle };
        let mut answer = None;
        if row.is_search() {
            let declared = self.phase.declared.classes.get(&row.class);
            let declared =
                *declared.with_context(|| format!("request {} of `{}` was not planned", row.query_index, row.phase))?;
            // A query may be paged through more than once.
            if row.page == Some(1) {
                self.paged.remove(&row.query_index);
            }
            let (ids, hits) = match row.page {
                None => (row.hits.as_slice(), hits),
                Some(_) => with_earlier_pages(self.paged.entry(row.query_index).or_default(), &row.hits, hits),
            };
            answer = Some(Answer { row, ids, hits, truth, declared });
        }
        for check in &mut self.checks {
            check.request(row, &context, findings)?;
            if let Some(answer) = &answer {
                check.answer(answer, &context, findings)?;
            }
        }
        Ok(())
    }

    pub(crate) fn observation(&mut self, seen: &Seen, oracle: &Oracle, findings: &mut Findings) -> Result<()> {
        let context = Context { phase: &self.phase, oracle };
        self.checks.iter_mut().try_for_each(|check| check.observation(seen, &context, findings))
    }

    pub(crate) fn conclude(&self, oracle: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        self.checks.iter().try_for_each(|check| check.conclude(&self.phase, oracle, conclusions))
    }
}

fn with_earlier_pages<'a>(
    (all_ids, all_hits): &'a mut (Vec<String>, Vec<Hit>),
    ids: &[String],
    hits: &[Hit],
) -> (&'a [String], &'a [Hit]) {
    all_ids.extend_from_slice(ids);
    all_hits.extend_from_slice(hits);
    Hit::mark_repeats(all_hits);
    (all_ids, all_hits)
}
