//! The text that an answer shows of a hit is that hit's own.

use anyhow::Result;
use searchbench_history::Sketch;

use crate::check::{Answer, Check, Conclusions, Context, Phase};
use crate::finding::{Findings, Kind, some_hits};
use crate::oracle::{Oracle, Standing};

/// Fewer hits may all have too short a text.
const MIN_HITS: usize = 20;

#[derive(Default)]
pub(super) struct HitText {
    /// The hits that were read closely, and those of them that had any words to check.
    read: usize,
    with_text: usize,
}

impl Check for HitText {
    fn answer(&mut self, answer: &Answer, context: &Context, findings: &mut Findings) -> Result<()> {
        let row = answer.row;
        let mut foreign = Vec::new();
        self.read += row.hit_texts.len();
        let hits = row.hits.iter().zip(&answer.hits[answer.earlier()..]);
        for ((id, hit), shown) in hits.zip(&row.hit_texts).filter(|(_, shown)| !shown.is_empty()) {
            let shown = Sketch::from_text(shown)?;
            // A title may be too short for a word that cannot have been cut.
            self.with_text += usize::from(row.class.is_prefix() || shown.beyond(&Sketch::default()) > 0);
            let is_wrong_anyway = matches!(hit.standing, Standing::Hidden | Standing::Deleted);
            if let Some(index) = hit.index.filter(|_| !is_wrong_anyway)
                && shown.beyond(&context.oracle.words_of(row.class, index)?) > 0
            {
                foreign.push(id.as_str());
            }
        }
        if let Some(detail) = some_hits(&foreign, row.hits.len(), "are shown with words that they do not have") {
            answer.report(Kind::WrongText, detail, context.oracle, findings);
        }
        Ok(())
    }

    /// A path that finds nothing would pass any text.
    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        if self.read >= MIN_HITS && self.with_text == 0 {
            let detail =
                format!("none of {} hits has a text of several words; check the target's `hit_text`", self.read);
            conclusions.findings.failed(Kind::BadBody, &phase.name, detail);
        }
        Ok(())
    }
}
