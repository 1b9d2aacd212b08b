//! A logged query has no known matches. But what one user finds, another who may read it finds on a page with room.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use searchbench_history::{Exchange, Matching, Occasion, Seen};
use searchbench_shared::artifacts::{Class, Query};
use searchbench_shared::index::{MessageIndex, UserIndex};

use crate::check::{Answer, Check, Conclusions, Context, Phase, Subject};
use crate::finding::{Asked, Findings, Kind, some_hits};
use crate::metrics::Metric;
use crate::oracle::{Hit, Oracle, Standing};

/// The queries whose answers are kept, the finds of each, and the pages of all.
const MAX_QUERIES: usize = 20_000;
const MAX_FINDS: usize = 200;
const MAX_PAGES: usize = 200_000;

#[derive(Default)]
pub(super) struct Agreement {
    /// By the name of the query.
    queries: BTreeMap<String, Finds>,
    pages: usize,
    answers: u64,
    declined: u64,
}

#[derive(Default)]
struct Finds {
    /// The messages that any user has rightly found.
    messages: BTreeSet<MessageIndex>,
    askers: BTreeSet<UserIndex>,
    /// For each user and each page with room that they got: the first request that got it, and how many did.
    pages: BTreeMap<(UserIndex, Vec<MessageIndex>), (u32, u64)>,
}

impl Check for Agreement {
    fn answer(&mut self, answer: &Answer, _: &Context, _: &mut Findings) -> Result<()> {
        let row = answer.row;
        if row.class != Class::Logged {
            return Ok(());
        }
        self.answers += 1;
        self.declined += u64::from(row.is_declined());
        let has_room = row.hits.len() < answer.declared.page_size && !row.capped;
        let is_kept = has_room && answer.declared.matching != Matching::Embedding && self.pages < MAX_PAGES;
        let Some(finds) = self.add_finds(row, answer.hits).filter(|_| is_kept) else { return Ok(()) };
        let page = (row.searcher_index, answer.hits.iter().filter_map(|hit| hit.index.map(MessageIndex)).collect());
        let (_, requests) = finds.pages.entry(page).or_insert((row.query_index, 0));
        *requests += 1;
        self.pages += usize::from(*requests == 1);
        Ok(())
    }

    fn observation(&mut self, seen: &Seen, context: &Context, _: &mut Findings) -> Result<()> {
        if let Seen::Search(search) = seen
            && matches!(search.occasion, Occasion::Witness)
        {
            self.add_finds(&search.request, &context.oracle.hits_of_unscheduled(&search.request)?);
        }
        Ok(())
    }

    fn conclude(&self, phase: &Phase, oracle: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        if phase.subject() != Some(Subject::Logged) {
            return Ok(());
        }
        let mut compared = 0;
        for (query, finds) in self.queries.iter().filter(|(_, finds)| finds.askers.len() > 1) {
            compared += finds.pages.values().map(|(_, requests)| requests).sum::<u64>();
            oracle
                .into_iter()
                .try_for_each(|oracle| finds.report_missing(query, phase, oracle, &mut conclusions.findings))?;
        }
        let share = |count: u64| {
            Metric::of_answers((self.answers > 0).then(|| count as f64 / self.answers as f64), self.answers)
        };
        conclusions.measure(phase, "compared_share", share(compared));
        conclusions.measure(phase, "declined_share", share(self.declined));
        if self.answers > 0 {
            conclusions.notes.push(format!(
                "In {}, {compared} of {} answers were held against what other users found. The server declined {} as \
                 malformed; the others had no room for more, failed, or had nobody to be compared with.",
                phase.name, self.answers, self.declined
            ));
        }
        Ok(())
    }
}

impl Agreement {
    /// Notes the right hits of a valid answer. Returns what is known of its query, unless that is not kept.
    fn add_finds(&mut self, row: &Exchange, hits: &[Hit]) -> Option<&mut Finds> {
        if row.error.is_some() || self.queries.len() >= MAX_QUERIES && !self.queries.contains_key(&row.query) {
            return None;
        }
        let finds = self.queries.entry(row.query.clone()).or_default();
        let right =
            hits.iter().filter(|hit| hit.standing == Standing::May).filter_map(|hit| hit.index.map(MessageIndex));
        finds.messages.extend(right.take(MAX_FINDS.saturating_sub(finds.messages.len())));
        finds.askers.insert(row.searcher_index);
        Some(finds)
    }
}

impl Finds {
    fn report_missing(&self, query: &str, phase: &Phase, oracle: &Oracle, findings: &mut Findings) -> Result<()> {
        let messages = Vec::from_iter(self.messages.iter().copied());
        let places = oracle.places_of(&messages)?;
        let id = |message: &MessageIndex| oracle.ids.of_message(*message).to_string();
        for ((user, hits), (query_index, _)) in &self.pages {
            let readable = messages.iter().zip(&places).filter(|(_, place)| oracle.rights.may_read_at(*user, **place));
            let missing =
                Vec::from_iter(readable.filter(|(message, _)| !hits.contains(message)).map(|(message, _)| id(message)));
            let named = Vec::from_iter(missing.iter().map(String::as_str));
            let what =
                "of other answers to this query may be read by this user and are missing, though the page has room";
            if let Some(detail) = some_hits(&named, messages.len(), what) {
                let row = Exchange::of(&phase.name, Query { class: Class::Logged, ..Query::of_word(*user, query) });
                let asked = Asked::of(&row, oracle.name(*user), &Vec::from_iter(hits.iter().map(id)));
                findings.wrong(
                    Kind::MissingHit,
                    &phase.name,
                    Asked { query_index: Some(*query_index), expected: missing, ..asked },
                    detail,
                );
            }
        }
        Ok(())
    }
}
