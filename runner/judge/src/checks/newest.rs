//! Hits that are declared or asked to come newest first do so, and then even a full page can lack a match.

use anyhow::Result;
use searchbench_history::{Aim, Declared, Matching, Occasion, Order, Seen};
use searchbench_shared::index::MessageIndex;

use crate::check::{Answer, Check, Context};
use crate::finding::{Findings, Kind};
use crate::oracle::{Hit, Oracle};

/// A server may keep times in whole seconds, so messages that are closer may come in any order.
pub(super) const SLACK_US: i64 = 1_000_000;

#[derive(Default)]
pub(super) struct Newest;

impl Check for Newest {
    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        if answer.declared.order != Some(Order::Newest) || answer.row.error.is_some() {
            return Ok(());
        }
        // Earlier pages are judged already, apart from their last hit. So is what a page with room lacks.
        let hits = &answer.hits[answer.earlier().saturating_sub(1)..];
        let is_full = answer.row.hits.len() >= answer.declared.page_size;
        let must = if is_full && answer.earlier() == 0 { answer.truth.must.as_slice() } else { &[] };
        if let Some((kind, detail)) = wrong(hits, must, answer.declared, context.oracle) {
            answer.report(kind, detail, context.oracle, findings);
        }
        Ok(())
    }

    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let Occasion::Inquiry { inquiry, aim: Aim::Newest(phase), .. } = &search.occasion else { return Ok(()) };
        let row = &search.request;
        let must = context.oracle.scheduled(phase, row)?.must;
        let hits = context.oracle.hits_of_unscheduled(row)?;
        let wrong = wrong(&hits, &must, context.phase.declared_of(row.class), context.oracle);
        if let Some((kind, detail)) = wrong.filter(|_| row.error.is_none()) {
            context.report(kind, *inquiry, search, detail, findings);
        }
        Ok(())
    }
}

/// What is wrong with the order of `hits`, or else with their lacking one of the newest certain matches, `must`.
fn wrong(hits: &[Hit], must: &[u32], declared: Declared, oracle: &Oracle) -> Option<(Kind, String)> {
    let is_newer = |one: u32, other: u32| {
        oracle.ids.time_of(MessageIndex(one)).0 > oracle.ids.time_of(MessageIndex(other)).0 + SLACK_US
    };
    let id = |index| oracle.ids.of_message(MessageIndex(index));
    let shown = Vec::from_iter(hits.iter().filter_map(|hit| hit.index));
    if let Some(pair) = shown.windows(2).find(|pair| is_newer(pair[1], pair[0])) {
        return Some((Kind::WrongOrder, format!("{} comes before {}, which is newer", id(pair[0]), id(pair[1]))));
    }
    let last = shown.last().filter(|_| hits.len() >= declared.page_size);
    let is_due = |index: &&u32| !shown.contains(index) && last.is_none_or(|last| is_newer(**index, *last));
    let missing = Vec::from_iter(must.iter().filter(is_due));
    let newest = missing.first().filter(|_| declared.matching != Matching::Embedding)?;
    let detail = format!("{} of the newest certain matches are missing, such as {}", missing.len(), id(**newest));
    Some((Kind::MissingHit, detail))
}
