//! A page with room holds every certain match, and so do the pages of a query together.

use anyhow::Result;
use searchbench_history::Matching;
use searchbench_shared::artifacts::Class;

use crate::check::{Answer, Check, Context};
use crate::finding::{Findings, Kind};
use crate::oracle::Standing;

#[derive(Default)]
pub(super) struct Completeness;

impl Check for Completeness {
    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        // An approximate index may miss any neighbour. The recall says how many.
        if answer.row.error.is_some() || answer.row.class == Class::Semantic {
            return Ok(());
        }
        let Some(room) = room_for_more(answer) else { return Ok(()) };
        let must_count = answer.truth.must_count as usize;
        let certain = answer.hits.iter().filter(|hit| hit.standing == Standing::Must && !hit.is_repeat).count();
        if certain < must_count {
            let detail = format!("{} of {must_count} certain matches are missing, and {room}", must_count - certain);
            answer.report(Kind::MissingHit, detail, context.oracle, findings);
        }
        Ok(())
    }
}

/// Why the answer has no excuse for leaving a match out, if it has none.
fn room_for_more(answer: &Answer) -> Option<String> {
    let row = answer.row;
    let page_size = answer.declared.page_size;
    if row.hits.len() < page_size {
        Some(format!("the page has only {} of {page_size} hits", row.hits.len()))
    } else if !row.is_scheduled() && !row.cursor && !row.capped {
        Some("no page follows".into())
    } else {
        // A loose server may fill its page with near misses, but not with those alone.
        (answer.declared.matching == Matching::Loose && answer.matches() == 0).then(|| "no hit matches".into())
    }
}
