//! A rewrite of the search column leaves its definitions, and what a phrase finds, as they were.

use anyhow::Result;
use searchbench_history::Seen;

use crate::check::{Check, Context};
use crate::finding::Findings;

#[derive(Default)]
pub(super) struct Rewrite;

impl Check for Rewrite {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Rewrite { before, after } = seen else { return Ok(()) };
        let mut report = |detail| findings.inconsistent(&context.phase.name, detail);
        if before.definitions != after.definitions {
            report("the column or its indexes have another definition afterwards".into());
        }
        if before.found == 0 {
            report("`search_index.find_phrase` does not find a phrase that the corpus holds".into());
        } else if before.ids != after.ids {
            report(format!("a phrase finds other ids afterwards: {} before, {} after", before.found, after.found));
        }
        Ok(())
    }
}
