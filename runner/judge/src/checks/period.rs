//! A search within some days gives the matches of those days, and no other.

use anyhow::Result;
use searchbench_history::{Aim, Matching, Occasion, Seen};
use searchbench_shared::index::MessageIndex;

use super::newest::SLACK_US;
use crate::check::{Check, Context};
use crate::finding::{Findings, Kind, some_hits};

#[derive(Default)]
pub(super) struct Period;

impl Check for Period {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let Occasion::Inquiry { inquiry, aim: Aim::Period { phase, since_us, until_us }, .. } = &search.occasion else {
            return Ok(());
        };
        let row = &search.request;
        let ids = context.oracle.ids;
        let is_within = |message, slack| (since_us - slack..until_us + slack).contains(&ids.time_of(message).0);

        let is_outside = |hit: &&String| ids.message(hit).is_some_and(|message| !is_within(message, SLACK_US));
        let outside = Vec::from_iter(row.hits.iter().filter(is_outside).map(String::as_str));
        if let Some(detail) = some_hits(&outside, row.hits.len(), "are not from the period that was asked for") {
            context.report(Kind::FalseHit, *inquiry, search, detail, findings);
        }

        let declared = context.phase.declared_of(row.class);
        if row.error.is_some() || row.hits.len() >= declared.page_size || declared.matching == Matching::Embedding {
            return Ok(());
        }
        let is_shown = |message| row.hits.iter().any(|hit| ids.message(hit) == Some(message));
        let must = context.oracle.scheduled(phase, row)?.must.into_iter().map(MessageIndex);
        let missing = must.filter(|message| is_within(*message, -SLACK_US) && !is_shown(*message)).count();
        if missing > 0 {
            let detail = format!("{missing} certain matches of the period are missing, and the page has room");
            context.report(Kind::MissingHit, *inquiry, search, detail, findings);
        }
        Ok(())
    }
}
