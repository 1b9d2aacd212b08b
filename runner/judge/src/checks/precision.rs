//! The share of the hits that match their query.

use anyhow::Result;

use crate::check::{Answer, Check, Conclusions, Context, Phase, Subject};
use crate::finding::Findings;
use crate::metrics::Metric;
use crate::oracle::Oracle;

/// Over the window: the answers, their hits, and those of the hits that match.
#[derive(Default)]
pub(super) struct Precision {
    answers: u64,
    hits: usize,
    matches: usize,
}

impl Check for Precision {
    fn answer(&mut self, answer: &Answer, _: &Context, _: &mut Findings) -> Result<()> {
        self.answers += u64::from(answer.is_measured());
        // The hits beside an error are examined, but earn nothing.
        if answer.is_measured() && !answer.row.is_error() {
            self.hits += answer.hits.len();
            self.matches += answer.matches();
        }
        Ok(())
    }

    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        if matches!(phase.subject(), Some(Subject::Matches | Subject::GradedMatches)) {
            let precision = (self.hits > 0).then(|| self.matches as f64 / self.hits as f64);
            conclusions.measure(phase, "precision", Metric::of_answers(precision, self.answers));
        }
        Ok(())
    }
}
