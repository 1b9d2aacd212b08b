//! The text that an answer shows of a hit is that hit's own.

use anyhow::Result;
use searchbench_history::{Exchange, Occasion, Seen, Sketch};
use searchbench_shared::artifacts::Class;
use searchbench_shared::rights::Place;

use crate::check::{Answer, Check, Conclusions, Context, Phase};
use crate::disclosure;
use crate::finding::{Findings, Kind, Topic, some_hits};
use crate::oracle::{Oracle, Standing};

/// Fewer hits may all have too short a text.
const MIN_HITS: usize = 20;
const FOREIGN: &str = "are shown with words that they do not have";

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
        // The snippet for a logged query or an identifier need not have a planted word.
        self.read += if row.class == Class::Logged || row.class.is_of_code() { 0 } else { row.hit_texts.len() };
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
        if let Some(detail) = some_hits(&foreign, row.hits.len(), FOREIGN) {
            answer.report(Kind::WrongText, detail, context.oracle, findings);
        }
        Ok(())
    }

    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let topic = match search.occasion {
            Occasion::Inquiry { inquiry, .. } => Topic::of_inquiry(inquiry),
            Occasion::Case { .. } => Topic::default(),
            _ => return Ok(()),
        };
        let row = &search.request;
        let mut foreign = Vec::new();
        let hits = row.hits.iter().zip(context.oracle.places(&row.hits)?);
        for ((id, place), shown) in hits.zip(&row.hit_texts).filter(|(_, shown)| !shown.is_empty()) {
            let Some(place) = place else { continue };
            let Some(allowed) = words_in_lab(row, place, context.oracle)? else { continue };
            if Sketch::from_text(shown)?.beyond(&allowed) > 0 {
                foreign.push(id.as_str());
            }
        }
        // A text that gives a hidden item away is a leak already.
        let rights = &context.oracle.lab_state(None)?.rights;
        if let Some(detail) = some_hits(&foreign, row.hits.len(), FOREIGN)
            && disclosure::all(row, rights, context.oracle)?.is_empty()
        {
            findings.add_about(Kind::WrongText, &context.phase.name, topic, context.example(search, detail));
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

/// The words that a search in the lab may show for the hit at `place`: its own, and those of the notes on it that the
/// user may read. A hidden hit is wrong anyway, and the item of a change gains words that no artifact has.
fn words_in_lab(row: &Exchange, place: Place, oracle: &Oracle) -> Result<Option<Sketch>> {
    let lab = oracle.lab()?;
    let rights = &oracle.lab_state(None)?.rights;
    let is_rewritten = lab.switches.iter().any(|switch| Some(switch.message_index) == place.message);
    if is_rewritten || !rights.may_read_at(row.searcher_index, place) {
        return Ok(None);
    }
    let Some(message) = place.message.filter(|_| !row.class.is_prefix()) else {
        return oracle.words_of(Class::OnePrefix, place.thread.0).map(Some);
    };
    let mut words = oracle.words_of(row.class, message.0)?;
    let notes = lab.notes_on(message).filter(|_| rights.may_read_note(row.searcher_index, place));
    notes.flat_map(|note| note.content.split(' ')).for_each(|word| words.add(word));
    Ok(Some(words))
}
