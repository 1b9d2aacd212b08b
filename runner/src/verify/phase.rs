//! Checks the answers of one phase against its schedule's truth.

use std::collections::HashMap;

use anyhow::{Context, Result};
use searchbench_shared::artifacts::{Artifacts, Class, GOLD, Language, Purpose};
use searchbench_shared::scenario::PhaseKind;

use super::declared::Declared;
use super::library::{Ids, Library, Standings};
use super::mixed::Mixed;
use super::page::Hits;
use super::probe::{self, Probe};
use super::ranking::{self, Ranking};
use super::recall::{self, Recall};
use super::{PhaseRecord, Verified};
use crate::findings::{Asked, Example, Findings, Kind};
use crate::history::{Exchange, Failure};
use crate::metrics::Metric;

/// What a row of the schedule knows beyond the history's. It is small, as there may be millions.
#[derive(Clone, Copy)]
struct Truth {
    must_count: u32,
    language: Option<Language>,
    purpose: Option<Purpose>,
}

pub(super) struct PhaseCheck<'a> {
    pub(super) record: &'a PhaseRecord,
    kind: PhaseKind,
    truths: Vec<Truth>,
    unsupported: Vec<u32>,
    /// Per query that is being paged through: the hits so far.
    paged: HashMap<u32, (Vec<String>, Standings)>,
    /// Over the window: the answers, their hits, and those of them that match.
    answers: u64,
    hits: usize,
    matches: usize,
    probe: Probe,
    ranking: Ranking,
    recall: Recall,
    pub(super) mixed: Option<Mixed<'a>>,
}

impl<'a> PhaseCheck<'a> {
    pub(super) fn new(record: &'a PhaseRecord, kind: PhaseKind, mixed: Option<Mixed<'a>>) -> Self {
        let (truths, unsupported, paged, probe, ranking, recall) = Default::default();
        Self {
            record,
            kind,
            truths,
            unsupported,
            paged,
            answers: 0,
            hits: 0,
            matches: 0,
            probe,
            ranking,
            recall,
            mixed,
        }
    }

    pub(super) fn read_truth(&mut self, artifacts: &Artifacts) -> Result<()> {
        for query in artifacts.schedule(&self.record.name)? {
            let query = query?;
            self.truths.push(Truth { must_count: query.must_count, language: query.language, purpose: query.purpose });
            if !self.record.sends(query.operation, query.class) {
                self.unsupported.push(query.query_index);
            }
            self.recall.neighbours.extend((self.kind == PhaseKind::Semantic).then_some(query.must));
        }
        if self.kind == PhaseKind::Relevance {
            self.ranking = Ranking::new(artifacts.corpus.read(GOLD)?);
        }
        Ok(())
    }

    /// What the hits of one answer are to its query. Answers can be judged side by side, and in any order.
    pub(super) fn judge(&self, row: &Exchange, library: &Library) -> Result<Standings> {
        if row.class == Class::NoQuery {
            return Ok(vec![]);
        }
        let query = (row.class, row.query.as_str(), self.planned(row)?.0.language);
        library.judge(row.searcher_index, query, &row.hits)
    }

    fn planned(&self, row: &Exchange) -> Result<(Truth, Declared)> {
        let planned =
            self.truths.get(row.query_index as usize).copied().zip(self.record.classes.get(&row.class).copied());
        planned.with_context(|| format!("request {} of `{}` was not planned", row.query_index, row.phase))
    }

    /// Adds what is wrong with the next answer to `findings`, each kind once.
    pub(super) fn check(
        &mut self,
        row: &Exchange,
        standings: &Standings,
        library: &Library,
        findings: &mut Findings,
    ) -> Result<()> {
        let unfound = self.mixed.as_mut().and_then(|mixed| mixed.add(row));
        if row.class == Class::NoQuery {
            if let Some((kind, detail)) = failure(row).or(unfound) {
                let (user, request) = (library.name(row.searcher_index), row.query_index);
                findings.failed(kind, &row.phase, format!("request {request}, {} by {user}: {detail}", row.operation));
            }
            return Ok(());
        }
        let (truth, declared) = self.planned(row)?;
        let so_far = (!row.is_scheduled()).then(|| self.paged.entry(row.query_index).or_default());
        let (ids, standings) = so_far.map_or((&row.hits, standings), |(ids, so_far)| {
            ids.extend_from_slice(&row.hits);
            so_far.extend(standings);
            (ids, so_far)
        });
        let hits = Hits { ids, standings, earlier: ids.len() - row.hits.len(), declared };

        let mut wrong = hits.wrong();
        wrong.extend(match row.error {
            Some(_) => failure(row),
            None if self.kind == PhaseKind::Probe => self.probe.add(row).map(|detail| (Kind::ProbeDiffers, detail)),
            None if truth.purpose == Some(Purpose::Outsider) && row.hits.is_empty() => {
                probe::signs_of_matches(row).map(|detail| (Kind::ProbeDiffers, detail))
            }
            // An approximate index may miss any neighbour. The recall says how many.
            None if self.kind == PhaseKind::Semantic => None,
            None => {
                let is_last = !row.is_scheduled() && !row.cursor && !row.capped;
                hits.missing(truth.must_count, is_last).map(|detail| (Kind::MissingHit, detail))
            }
        });
        if self.kind == PhaseKind::Probe && !ids.is_empty() {
            wrong.push((Kind::ProbeDiffers, "the answer must show no match, and has hits".into()));
        }
        if row.is_scheduled() && !row.warmup {
            // The hits beside an error are examined, but earn nothing.
            let standings = if row.is_error() { &[] } else { standings.as_slice() };
            let hits = Hits { standings, ..hits };
            (self.answers, self.hits, self.matches) =
                (self.answers + 1, self.hits + standings.len(), self.matches + hits.matches());
            let indexes = || Vec::from_iter(standings.iter().map(|(_, index)| *index));
            match self.kind {
                PhaseKind::Relevance => self.ranking.add(row.query_index, &indexes()),
                PhaseKind::Semantic => {
                    let hits = row.error.is_none().then(indexes);
                    self.recall.add(row.query_index, truth.must_count, declared.page_size, hits.as_deref());
                }
                _ => {}
            }
        }

        for (kind, detail) in wrong {
            let page = row.page.map(|page| format!("on page {page}, ")).unwrap_or_default();
            let request = Asked {
                query_index: Some(row.query_index),
                searcher: library.name(row.searcher_index).into(),
                class: row.class.to_string(),
                query: row.query.clone(),
                expected: vec![],
                returned: ids.clone(),
                curl: None,
            };
            findings.add(kind, &row.phase, Example { request: Some(request), detail: page + &detail });
        }
        Ok(())
    }

    /// Gives the examples of this phase the members of their *must*, those that are missing first.
    pub(super) fn name_expected(&self, artifacts: &Artifacts, ids: Ids, findings: &mut Findings) -> Result<()> {
        let mut examples = Vec::from_iter(findings.searches().filter(|(phase, _)| *phase == self.record.name));
        if examples.is_empty() {
            return Ok(());
        }
        for query in artifacts.schedule(&self.record.name)? {
            let query = query?;
            for (_, asked) in examples.iter_mut().filter(|(_, asked)| asked.query_index == Some(query.query_index)) {
                asked.expected = query.must.iter().map(|&index| ids.of_member(query.class, index)).collect();
                asked.expected.sort_by_key(|id| asked.returned.contains(id));
            }
        }
        Ok(())
    }

    /// Adds the phase's metrics. Their names do not depend on the answers.
    pub(super) fn conclude(mut self, verified: &mut Verified) {
        let phase = &self.record.name;
        let mut put = |name: &str, value, samples| {
            verified.metrics.0.insert(format!("{phase}.{name}"), Metric { value, samples: Some(samples), needs: 1 });
        };
        if self.kind == PhaseKind::Probe {
            let separation = self.probe.separation();
            let figures = separation.as_ref().map(|found| [found.auc, found.low, found.high]);
            for (at, name) in ["auc", "auc_low", "auc_high"].into_iter().enumerate() {
                put(name, figures.map(|figures| figures[at]), separation.as_ref().map_or(0, |found| found.samples));
            }
            verified.notes.extend(separation.map(|separation| separation.sentence(phase)));
        } else if self.kind == PhaseKind::Semantic {
            recall::METRICS.into_iter().zip(self.recall.means()).for_each(|(name, mean)| put(name, mean, self.answers));
        } else {
            put("precision", (self.hits > 0).then(|| self.matches as f64 / self.hits as f64), self.answers);
            let means = ranking::METRICS.into_iter().zip(self.ranking.means());
            means
                .filter(|_| self.kind == PhaseKind::Relevance)
                .for_each(|(name, mean)| put(name, mean, self.ranking.queries));
        }
        self.unsupported.extend(self.mixed.iter().flat_map(Mixed::unsent));
        verified.unsent.insert(phase.clone(), self.unsupported);
        self.mixed.into_iter().for_each(|mixed| mixed.conclude(verified));
    }
}

/// The finding of a request without a valid answer.
fn failure(row: &Exchange) -> Option<(Kind, String)> {
    let kind = match row.error.filter(|_| !row.excused)? {
        Failure::Timeout | Failure::Connection => Kind::NoAnswer,
        Failure::BadStatus => Kind::BadStatus,
        Failure::BadBody => Kind::BadBody,
        // That says nothing about the server. It makes the run an error.
        Failure::Generator => return None,
    };
    Some((kind, row.detail.clone().unwrap_or_default()))
}
