//! A logged query has no known matches. But what one user finds, another who may read it finds on a page with room.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use searchbench_history::{Exchange, Occasion, Seen};
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::{MessageIndex, UserIndex};

use crate::check::{Answer, Check, Conclusions, Context, Phase, Subject};
use crate::finding::{Asked, Findings, Kind, some_hits};
use crate::metrics::Metric;
use crate::oracle::{Hit, Oracle, Standing};

pub(crate) const DECLINED_AT_TIMES: &str =
    "the server declined this query as malformed, and answered it at another time";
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
    /// The users who got a valid answer.
    askers: BTreeSet<UserIndex>,
    /// For each user to whom the server declined the query: the first such request.
    declined: BTreeMap<UserIndex, u32>,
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
        if row.is_declined() {
            self.declined += 1;
            if let Some(finds) = self.finds_of(&row.query) {
                finds.declined.entry(row.searcher_index).or_insert(row.query_index);
            }
        }
        let has_room = row.hits.len() < answer.declared.page_size && !row.capped;
        let is_kept = has_room && answer.declared.matching.is_alike_for_all() && self.pages < MAX_PAGES;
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
        if let Some(oracle) = oracle {
            for (query, finds) in &self.queries {
                finds.report_declined(query, phase, oracle, &mut conclusions.findings);
                finds.report_missing(query, phase, oracle, &mut conclusions.findings)?;
            }
        }
        let compared: u64 =
            self.queries.values().flat_map(Finds::compared_pages).map(|(_, (_, requests))| requests).sum();
        let share = |count: u64| {
            Metric::of_answers((self.answers > 0).then(|| count as f64 / self.answers as f64), self.answers)
        };
        conclusions.measure(phase, "compared_share", share(compared));
        conclusions.measure(phase, "declined_share", share(self.declined));
        if self.answers > 0 {
            conclusions.notes.push(format!(
                "In {}, {compared} of {} answers were held against what other users found. The server declined {} as \
                 malformed; the others had no room for more, failed, had nobody to be compared with, or may be near misses.",
                phase.name, self.answers, self.declined
            ));
        }
        Ok(())
    }
}

impl Agreement {
    /// What is known of a query, unless too many others are kept already.
    fn finds_of(&mut self, query: &str) -> Option<&mut Finds> {
        let is_kept = self.queries.len() < MAX_QUERIES || self.queries.contains_key(query);
        is_kept.then(|| self.queries.entry(query.into()).or_default())
    }

    /// Notes the right hits of a valid answer. Returns what is known of its query, unless that is not kept.
    fn add_finds(&mut self, row: &Exchange, hits: &[Hit]) -> Option<&mut Finds> {
        let finds = self.finds_of(&row.query).filter(|_| row.error.is_none())?;
        let right =
            hits.iter().filter(|hit| hit.standing == Standing::May).filter_map(|hit| hit.index.map(MessageIndex));
        finds.messages.extend(right.take(MAX_FINDS.saturating_sub(finds.messages.len())));
        finds.askers.insert(row.searcher_index);
        Some(finds)
    }
}

impl Finds {
    /// The pages with room, if there is another user to hold them against.
    fn compared_pages(&self) -> impl Iterator<Item = (&(UserIndex, Vec<MessageIndex>), &(u32, u64))> {
        self.pages.iter().filter(|_| self.askers.len() > 1)
    }

    fn report_declined(&self, query: &str, phase: &Phase, oracle: &Oracle, findings: &mut Findings) {
        for (user, query_index) in self.declined.iter().filter(|_| !self.askers.is_empty()) {
            let detail = DECLINED_AT_TIMES.into();
            findings.wrong(Kind::Inconsistent, &phase.name, asked(query, *query_index, oracle.name(*user)), detail);
        }
    }

    fn report_missing(&self, query: &str, phase: &Phase, oracle: &Oracle, findings: &mut Findings) -> Result<()> {
        let messages = Vec::from_iter(self.messages.iter().copied());
        let places = oracle.places_of(&messages)?;
        let id = |message: &MessageIndex| oracle.ids.of_message(*message).to_string();
        for ((user, hits), (query_index, _)) in self.compared_pages() {
            let readable = messages.iter().zip(&places).filter(|(_, place)| oracle.rights.may_read_at(*user, **place));
            let missing =
                Vec::from_iter(readable.filter(|(message, _)| !hits.contains(message)).map(|(message, _)| id(message)));
            let named = Vec::from_iter(missing.iter().map(String::as_str));
            let what =
                "of other answers to this query may be read by this user and are missing, though the page has room";
            if let Some(detail) = some_hits(&named, messages.len(), what) {
                let returned = hits.iter().map(id).collect();
                let asked = Asked { expected: missing, returned, ..asked(query, *query_index, oracle.name(*user)) };
                findings.wrong(Kind::MissingHit, &phase.name, asked, detail);
            }
        }
        Ok(())
    }
}

/// A request for a logged query, without its answer.
fn asked(query: &str, query_index: u32, searcher: &str) -> Asked {
    Asked {
        query_index: Some(query_index),
        searcher: searcher.into(),
        class: Class::Logged.to_string(),
        query: query.into(),
        expected: vec![],
        returned: vec![],
        curl: None,
    }
}
