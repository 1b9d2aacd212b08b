//! Checks every answer of a history against the artifacts.

mod access;
mod declared;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use searchbench_shared::artifacts::{Artifacts, Class};
use searchbench_shared::index::UserIndex;
use searchbench_shared::timeline::Offset;

pub(crate) use declared::PhaseRecord;

use self::access::Access;
use crate::findings::{Asked, Example, Findings, Kind};
use crate::history::{self, Exchange, Failure};
use crate::metrics::Metrics;
use crate::record::Record;

/// The ids that an example names.
const MAX_IDS: usize = 3;

/// What the answers of a run show, apart from their latency.
pub(crate) struct Verified {
    /// Those of the record, then those of the history.
    pub(crate) findings: Findings,
    /// Precision, ranking quality and the probe's area under the curve.
    pub(crate) metrics: Metrics,
    /// Whole sentences for every report, which explain some of those metrics.
    pub(crate) notes: Vec<String>,
    /// Per phase, the scheduled requests that were not sent since the target lacks their class.
    pub(crate) unsupported: HashMap<String, Vec<u32>>,
}

impl Verified {
    /// The state before any answer. It has the name of every metric, without a value.
    pub(crate) fn unanswered(record: &Record) -> Self {
        Self {
            findings: record.findings.clone(),
            metrics: Metrics::default(),
            notes: vec![],
            unsupported: HashMap::new(),
        }
    }

    /// Checks a run's history, and hands the row of each scheduled request to `each`.
    pub(crate) fn read(
        run: &std::path::Path,
        record: &Record,
        mut each: impl FnMut(&Exchange) -> Result<()>,
    ) -> Result<Self> {
        let (mut verified, parts) = (Self::unanswered(record), history::parts(run)?);
        if let Some(loaded) = record.loaded.as_ref().filter(|_| !parts.is_empty()) {
            let mut verifier = Verifier::new(&Artifacts::open(&record.artifacts, &record.scenario)?, loaded.offset_ms)?;
            for part in parts {
                for row in history::read(&part)? {
                    each(&row)?;
                    verifier.check(&row, &mut verified.findings);
                }
            }
        }
        Ok(verified)
    }
}

/// Checks rows one by one.
pub(crate) struct Verifier {
    access: Access,
    /// The first empty answer that each searcher got to the probe, and the class it was for.
    probe_answers: HashMap<UserIndex, (String, Class)>,
}

impl Verifier {
    pub(crate) fn new(artifacts: &Artifacts, offset: Offset) -> Result<Self> {
        Ok(Self { access: Access::read(artifacts, offset)?, probe_answers: HashMap::new() })
    }

    /// Adds what is wrong with one answer to `findings`, each kind once.
    pub(crate) fn check(&mut self, row: &Exchange, findings: &mut Findings) {
        let detail = || row.detail.clone().unwrap_or_default();
        let mut wrong = self.wrong_hits(row);
        wrong.extend(match row.error {
            Some(Failure::Timeout | Failure::Connection) => Some((Kind::NoAnswer, detail())),
            Some(Failure::BadStatus) => Some((Kind::BadStatus, detail())),
            Some(Failure::BadBody) => Some((Kind::BadBody, detail())),
            // That says nothing about the server. It makes the run an error.
            Some(Failure::Generator) => None,
            None => self.wrong_page(row),
        });
        for (kind, detail) in wrong {
            let request = Asked {
                query_index: Some(row.query_index),
                searcher: self.access.name(row.searcher_index).into(),
                class: row.class.to_string(),
                query: row.query.clone(),
                expected: vec![],
                returned: row.hits.clone(),
                curl: None,
            };
            findings.add(kind, &row.phase, Example { request: Some(request), detail });
        }
    }

    fn wrong_hits(&self, row: &Exchange) -> Vec<(Kind, String)> {
        let (mut seen, mut wrong) = (HashSet::new(), Vec::new());
        for id in &row.hits {
            let hit = match row.class {
                Class::OnePrefix | Class::TwoPrefixes => self.access.post(id),
                _ => self.access.message(id),
            };
            let kind = match hit {
                None => Kind::UnknownHit,
                Some(hit) if !self.access.may_read(row.searcher_index, hit.space) => Kind::Leak,
                Some(hit) if hit.deleted => Kind::DeletedHit,
                Some(hit) if !seen.insert(hit.index) => Kind::DuplicateHit,
                Some(_) => continue,
            };
            wrong.push((kind, id.as_str()));
        }
        let kinds = [
            (Kind::Leak, "in a space that the searcher may not read"),
            (Kind::DeletedHit, "deleted"),
            (Kind::UnknownHit, "not in the corpus"),
            (Kind::DuplicateHit, "on the page twice"),
        ];
        let describe = |(kind, what)| {
            let ids: Vec<_> = wrong.iter().filter(|(of, _)| *of == kind).map(|(_, id)| *id).collect();
            let (count, hits, shown) = (ids.len(), row.hits.len(), &ids[..ids.len().min(MAX_IDS)]);
            (count > 0).then(|| (kind, format!("{count} of {hits} hits {what}: {}", shown.join(", "))))
        };
        kinds.into_iter().filter_map(describe).collect()
    }

    fn wrong_page(&mut self, row: &Exchange) -> Option<(Kind, String)> {
        match row.class {
            Class::Phrase | Class::OnePrefix | Class::TwoPrefixes if row.hits.is_empty() => {
                Some((Kind::MissingHit, "no hit, though the query quotes what the searcher may read".into()))
            }
            Class::Hidden | Class::Absent => self.probe_difference(row).map(|detail| (Kind::ProbeDiffers, detail)),
            _ => None,
        }
    }

    fn probe_difference(&mut self, row: &Exchange) -> Option<String> {
        let signs = [
            (!row.hits.is_empty(), "hits"),
            (row.capped, "the cap flag"),
            (row.cursor, "a cursor"),
            (row.total.is_some_and(|total| total != 0), "a count"),
        ];
        let signs: Vec<_> = signs.into_iter().filter_map(|(shows, sign)| shows.then_some(sign)).collect();
        if !signs.is_empty() {
            return Some(format!("the answer must be empty, and has {}", signs.join(", ")));
        }
        let digest = row.digest.as_ref()?;
        let (first, class) =
            self.probe_answers.entry(row.searcher_index).or_insert_with(|| (digest.clone(), row.class));
        (first != digest).then(|| {
            format!(
                "the body differs from the first for the {class} term; if a member such as a timing varies by \
                 itself, list it in the target's `volatile`"
            )
        })
    }
}
