//! An exact count is no less than the certain matches, and no more than a page with room shows.

use anyhow::Result;
use searchbench_shared::artifacts::{Class, Purpose};

use crate::check::{Answer, Check, Context};
use crate::counts::{TOTAL, counts};
use crate::finding::{Findings, Kind};

/// A server may stop counting here. Meilisearch does, and OpenSearch later.
const COUNTED_AT_LEAST: u32 = 1000;

#[derive(Default)]
pub(super) struct Totals;

impl Check for Totals {
    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        let row = answer.row;
        // A later page may count what is left, and the answers that must show no match have a check of their own.
        let must_be_empty = row.is_probe() || answer.truth.purpose == Some(Purpose::Outsider);
        if row.error.is_some() || !row.is_scheduled() || must_be_empty || row.class == Class::Semantic {
            return Ok(());
        }
        if let Some(detail) = counts(row, answer.declared).find_map(|(name, count)| miscount(name, count, answer)) {
            answer.report(Kind::WrongCount, detail, context.oracle, findings);
        }
        Ok(())
    }
}

fn miscount(name: &str, count: i64, answer: &Answer) -> Option<String> {
    let row = answer.row;
    let hits = row.hits.len();
    let shows_all = hits < answer.declared.page_size && !row.cursor;
    // Matches that the page lacks are a finding already.
    let certain = if shows_all || row.capped { 0 } else { answer.truth.must_count.min(COUNTED_AT_LEAST) };
    let least = i64::from(certain).max(hits as i64);
    if shows_all && count > hits as i64 {
        Some(format!("{name} is {count}, and a page with room has {hits} hits; it may count hidden or deleted matches"))
    } else {
        (name == TOTAL && count < least).then(|| format!("{name} is {count}, and there are {least} matches or more"))
    }
}
