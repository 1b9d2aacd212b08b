//! An answer to the probe, or to the user without grants, shows no match in any way.

use std::collections::HashMap;

use anyhow::Result;
use searchbench_history::{Exchange, Fingerprint, Matching, Occasion, Seen};
use searchbench_shared::artifacts::{Class, Purpose};
use searchbench_shared::index::UserIndex;

use crate::check::{Answer, Check, Context};
use crate::finding::{Findings, Kind};

#[derive(Default)]
pub(super) struct NoMatch {
    /// In a history of format 1, with one hash for each whole body: the first that each searcher got, and its class.
    first_answers: HashMap<UserIndex, (String, Class)>,
}

impl Check for NoMatch {
    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        let row = answer.row;
        let is_outsiders = answer.truth.purpose == Some(Purpose::Outsider);
        let detail =
            if row.is_probe() { self.of_probe(row, context) } else { is_outsiders.then(|| signs(row)).flatten() };
        if let Some(detail) = detail {
            answer.report(Kind::ProbeDiffers, detail, context.oracle, findings);
        }
        Ok(())
    }

    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        if let Seen::Search(search) = seen
            && matches!(search.occasion, Occasion::Trial)
            && search.request.is_probe()
            && let Some(detail) = self.of_probe(&search.request, context)
        {
            findings.wrong(Kind::ProbeDiffers, &context.phase.name, context.asked(&search.request), detail);
        }
        Ok(())
    }
}

impl NoMatch {
    /// How an answer to the probe differs from an answer about nothing.
    fn of_probe(&mut self, row: &Exchange, context: &Context) -> Option<String> {
        if !row.hits.is_empty() {
            let fills_pages = context.phase.matching() == Matching::Embedding;
            return (!fills_pages).then(|| "the answer must show no match, and has hits".into());
        }
        signs(row).or_else(|| self.other_body(row))
    }

    /// A digest that is a fingerprint is left to the comparison of members.
    fn other_body(&mut self, row: &Exchange) -> Option<String> {
        let digest = row.digest.as_ref().filter(|_| row.error.is_none())?;
        if Fingerprint::from_digest(digest).is_some() {
            return None;
        }
        let (first, class) =
            self.first_answers.entry(row.searcher_index).or_insert_with(|| (digest.clone(), row.class));
        (first != digest).then(|| {
            format!(
                "the body differs from the first for the {class} term; if a member such as a timing varies by \
                 itself, list it in the target's `volatile`"
            )
        })
    }
}

/// What a valid answer without hits shows of matches all the same.
fn signs(row: &Exchange) -> Option<String> {
    let signs = row.signs_of_matches();
    let shows_matches = row.error.is_none() && row.hits.is_empty() && !signs.is_empty();
    shows_matches.then(|| format!("the answer must show no match, and has {}", signs.join(", ")))
}
