//! An exact count is no less than the certain matches, and no more than the hits of all pages.

use std::collections::HashMap;

use anyhow::Result;
use searchbench_shared::artifacts::{Class, Purpose};

use crate::check::{Answer, Check, Context};
use crate::counts::{TOTAL, counts};
use crate::finding::{Findings, Kind};

#[derive(Default)]
pub(super) struct Totals {
    /// Per query that is being paged through: the counts of its first page. A later page may count what is left.
    of_first_pages: HashMap<u32, Vec<(&'static str, i64)>>,
}

impl Check for Totals {
    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        let row = answer.row;
        // The answers that must show no match have a check of their own.
        let must_be_empty = row.is_probe() || answer.truth.purpose == Some(Purpose::Outsider);
        if row.error.is_some() || must_be_empty || row.class == Class::Semantic {
            return Ok(());
        }
        let own = counts(row, answer.declared);
        let counts = match row.page {
            None => &Vec::from_iter(own),
            Some(1) => self.of_first_pages.entry(row.query_index).insert_entry(own.collect()).into_mut(),
            Some(_) => self.of_first_pages.entry(row.query_index).or_default(),
        };
        if let Some(detail) = counts.iter().find_map(|(name, count)| miscount(name, *count, answer)) {
            answer.report(Kind::WrongCount, detail, context.oracle, findings);
        }
        Ok(())
    }
}

fn miscount(name: &str, count: i64, answer: &Answer) -> Option<String> {
    let Answer { row, declared, truth, .. } = answer;
    let hits = answer.ids.len();
    let is_last =
        !row.cursor && (row.hits.len() < declared.page_size || !row.is_scheduled() && !declared.has_numbered_pages);
    if is_last && !row.capped && !answer.is_at_max_hits() && count > hits as i64 {
        return Some(format!(
            "{name} is {count}, and the hits end after {hits}; it may count hidden or deleted matches"
        ));
    }
    // Matches that the last page lacks are a finding already.
    let certain = if is_last || row.capped { 0 } else { truth.must_count as usize };
    let least = certain.max(hits).min(declared.max_hits.unwrap_or(usize::MAX));
    let is_too_low = row.is_scheduled() && name == TOTAL && count < least as i64;
    is_too_low.then(|| format!("{name} is {count}, and there are {least} matches or more"))
}
