//! A page with room holds every certain match, and so do the pages of a query together.

use anyhow::Result;
use searchbench_history::{Declared, Matching};
use searchbench_shared::artifacts::Class;

use crate::check::{Answer, Check, Context};
use crate::finding::{Findings, Kind};
use crate::oracle::Standing;

#[derive(Default)]
pub(super) struct Completeness;

impl Check for Completeness {
    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        // An approximate index may miss any neighbour. The recall says how many.
        let is_approximate = answer.row.class == Class::Semantic || answer.declared.matching == Matching::Embedding;
        if answer.row.error.is_some() || is_approximate {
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
    let Declared { page_size, has_numbered_pages, matching, order, .. } = answer.declared;
    if answer.is_at_max_hits() {
        None
    } else if row.hits.len() < page_size {
        Some(format!("the page has only {} of {page_size} hits", row.hits.len()))
    } else if !row.is_scheduled() && !row.cursor && !row.capped && !has_numbered_pages {
        Some("no page follows".into())
    } else {
        // A server that ranks near misses may fill its page with them, but not with those alone.
        let ranks_near_misses = matches!(matching, Matching::Typos | Matching::Loose) && order.is_none();
        (ranks_near_misses && answer.matches() == 0).then(|| "no hit matches".into())
    }
}
