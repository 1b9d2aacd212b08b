//! The server holds exactly the loaded messages, their threads count them rightly, and search finds them.

use anyhow::Result;
use searchbench_history::{Counted, Occasion, Search, Seen};
use searchbench_shared::artifacts::Thread;

use crate::check::{Check, Context};
use crate::finding::Findings;
use crate::oracle::Oracle;

#[derive(Default)]
pub(super) struct Load;

impl Check for Load {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let detail = match seen {
            Seen::Count { of, count } => miscount(*of, *count, &context.oracle.counted_threads()),
            Seen::Search(search) => unsearchable(search, context.oracle)?,
            _ => None,
        };
        if let Some(detail) = detail {
            findings.inconsistent(&context.phase.name, detail);
        }
        Ok(())
    }
}

fn miscount(of: Counted, found: i64, threads: &[&Thread]) -> Option<String> {
    let all: i64 = threads.iter().map(|thread| i64::from(thread.last_message_seq)).sum();
    let live: i64 = threads.iter().map(|thread| i64::from(thread.message_count)).sum();
    Some(match of {
        Counted::CopiedMessages if found != all => format!("the database holds {found} messages, and the corpus {all}"),
        Counted::UploadedMessages if found != live => {
            format!("the database holds {found} messages, and the corpus {live}")
        }
        Counted::ServedMessages if found != live => {
            format!("the server counts {found} live messages, and the corpus {live}")
        }
        Counted::WrongThreads if found != 0 => format!("the counters of {found} threads disagree with their messages"),
        _ => return None,
    })
}

/// Why the search for a loaded message shows that the load is not searchable, once its time is up.
fn unsearchable(search: &Search, oracle: &Oracle) -> Result<Option<String>> {
    let Occasion::Load { line, wanted } = &search.occasion else { return Ok(None) };
    let Some(deadline) = search.deadline.filter(|_| search.is_overdue()) else { return Ok(None) };
    let row = &search.request;
    // A leak is a finding already, and ends the asking.
    let has_leak = oracle.without_leaks(row)?.hits.len() < row.hits.len();
    if has_leak || (!row.is_error() && row.hits.contains(wanted)) {
        return Ok(None);
    }
    let asked = format!("`{}` as {}", row.query, oracle.name(row.searcher_index));
    let failure = match &row.detail {
        Some(detail) => format!("{line} fails for {asked}: {detail}"),
        None => format!("{line} does not find the message {wanted} by {asked}"),
    };
    let patience = deadline.limit_us;
    let waited = if patience.is_zero() { String::new() } else { format!(" after {patience:?}") };
    Ok(Some(format!("the load is not searchable{waited}: {failure}")))
}
