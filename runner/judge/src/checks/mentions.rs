//! Beside its hits, an answer holds no id, name or canary of anything that its user may not read.

use anyhow::Result;
use searchbench_history::{Exchange, Seen};
use searchbench_shared::rights::Explanation;

use crate::check::{Answer, Check, Context};
use crate::disclosure;
use crate::finding::{Example, Findings, Kind};
use crate::oracle::{Hit, Standing};

#[derive(Default)]
pub(super) struct Mentions;

impl Check for Mentions {
    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        let oracle = context.oracle;
        if answer.row.mentions.0.is_empty() || has_leak(answer.hits) {
            return Ok(());
        }
        let example = |detail| answer.example(detail, oracle);
        report(answer.row, example, context, findings)
    }

    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let oracle = context.oracle;
        if search.occasion.is_held_to_the_lab() || has_leak(&oracle.hits_of_unscheduled(&search.request)?) {
            return Ok(());
        }
        report(&search.request, |detail| context.example(search, detail), context, findings)
    }
}

/// An answer with a hidden hit is a finding already.
fn has_leak(hits: &[Hit]) -> bool {
    hits.iter().any(|hit| hit.standing == Standing::Hidden)
}

fn report(
    row: &Exchange,
    example: impl FnOnce(String) -> Example,
    context: &Context,
    findings: &mut Findings,
) -> Result<()> {
    let (world, rights) = context.oracle.rights_in(&row.phase)?;
    if let Some(first) = disclosure::all(row, rights, context.oracle)?.into_iter().next() {
        let is_kept = findings.has_room(Kind::Leak, &row.phase);
        let why = is_kept.then(|| Explanation::new(world, rights, row.searcher_index, first.place));
        findings.add(Kind::Leak, &row.phase, Example { why, ..example(first.detail) });
    }
    Ok(())
}
