//! Every request gets a valid answer.

use anyhow::Result;
use searchbench_history::{Exchange, Failure, Seen};

use crate::check::{Answer, Check, Context};
use crate::finding::{Findings, Kind};

#[derive(Default)]
pub(super) struct Failures;

impl Check for Failures {
    fn request(&mut self, row: &Exchange, context: &Context, findings: &mut Findings) -> Result<()> {
        if let Some((kind, detail)) = failure_of(row).filter(|_| !row.is_search()) {
            let detail = format!("{}: {detail}", context.request(row.query_index, row.operation, row.searcher_index));
            findings.failed(kind, &row.phase, detail);
        }
        Ok(())
    }

    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        if let Some((kind, detail)) = failure_of(answer.row) {
            answer.report(kind, detail, context.oracle, findings);
        }
        Ok(())
    }

    /// No share of errors covers a request that is not scheduled.
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        if let Seen::Failure { detail } = seen {
            findings.inconsistent(&context.phase.name, detail.clone());
        }
        Ok(())
    }
}

/// The finding of a request without a valid answer.
pub(crate) fn failure_of(row: &Exchange) -> Option<(Kind, String)> {
    let kind = match row.error.filter(|_| !row.excused && !row.is_declined())? {
        Failure::Timeout | Failure::Connection => Kind::NoAnswer,
        Failure::BadStatus => Kind::BadStatus,
        Failure::BadBody => Kind::BadBody,
        // That says nothing about the server. It makes the run an error.
        Failure::Generator => return None,
    };
    Some((kind, row.detail.clone().unwrap_or_default()))
}
