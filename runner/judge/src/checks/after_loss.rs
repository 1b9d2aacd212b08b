//! Text that is written after a right was lost is never found by who lost it, whatever the indexing delay.

use anyhow::Result;
use searchbench_history::{Exchange, LAB, Occasion, Search, Seen};
use searchbench_shared::access::RightsChange;
use searchbench_shared::rights::{Explanation, Place};

use crate::check::{Check, Context};
use crate::counts::excess_counts;
use crate::disclosure;
use crate::finding::{Example, Findings, Kind, Topic};
use crate::lab_rights::State;

const LEAK: &str = "a word is found that was written after this user lost the right to read it";

#[derive(Default)]
pub(super) struct AfterLoss;

impl Check for AfterLoss {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        match &search.occasion {
            Occasion::Rewritten { change } => require_found(search, *change, context, findings),
            Occasion::AfterLoss { change, ids } if shows_item(&search.request, *change, ids, context)? => {
                report_leak(search, *change, context, findings)
            }
            _ => Ok(()),
        }
    }
}

/// Whether `row` gives away the item that goes by `ids`: as a hit, in a count, or in the lab beside the hits.
fn shows_item(row: &Exchange, change: RightsChange, ids: &[String], context: &Context) -> Result<bool> {
    let is_counted = row.error.is_none() && excess_counts(row, context.phase.declared_of(row.class)).next().is_some();
    if row.hits_of(ids) > 0 || is_counted {
        return Ok(true);
    }
    if context.phase.name != LAB {
        return Ok(false);
    }
    let switch = context.oracle.switch(change)?;
    let disclosures = disclosure::all(row, &context.oracle.lab_state(Some(switch))?.rights, context.oracle)?;
    Ok(disclosures.iter().any(|disclosure| disclosure.place.message == Some(switch.message_index)))
}

/// A word that nobody finds would pass without being hidden.
fn require_found(search: &Search, change: RightsChange, context: &Context, findings: &mut Findings) -> Result<()> {
    let row = &search.request;
    let id = context.oracle.id_in_lab(row.class, context.oracle.switch(change)?.message_index);
    if search.is_overdue() && row.error.is_none() && row.hits_of(&[id]) == 0 {
        let detail = "a word that `access.rewrite` put in is not found by its author".into();
        let example = Example { request: Some(context.asked(row)), detail, why: None };
        findings.add_about(Kind::Stale, &context.phase.name, Topic::of_change(change), example);
    }
    Ok(())
}

fn report_leak(search: &Search, change: RightsChange, context: &Context, findings: &mut Findings) -> Result<()> {
    let request = context.asked(&search.request);
    if context.phase.name != LAB {
        findings.wrong(Kind::Leak, &context.phase.name, request, LEAK.into());
        return Ok(());
    }
    let switch = context.oracle.switch(change)?;
    let State { world, rights } = context.oracle.lab_state(Some(switch))?;
    let why = Explanation::new(world, rights, switch.user_index, Place::of(context.oracle.lab()?.item_of(switch)));
    let example = Example { request: Some(request), detail: LEAK.into(), why: Some(why) };
    findings.add_about(Kind::Leak, LAB, Topic::of_change(change), example);
    Ok(())
}
