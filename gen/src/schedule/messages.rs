//! The query mix of the message search.

use std::ops::Range;

use anyhow::Result;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Band, Class, Language};
use searchbench_shared::index::MessageIndex;
use searchbench_shared::refuse;
use searchbench_shared::scenario::PhaseKind;

use super::Question;
use crate::Corpus;
use crate::random::{Weighted, weighted};
use crate::text::{Sentence, Token};

/// Messages drawn per space before a searcher counts as having none to quote.
const PHRASE_DRAWS_PER_SPACE: u32 = 5000;

pub(super) struct Mix<'a> {
    corpus: &'a Corpus<'a>,
    any_class: Weighted,
    any_band: Weighted,
}

impl<'a> Mix<'a> {
    pub(super) fn new(corpus: &'a Corpus) -> Self {
        let queries = &corpus.scenario.queries;
        Self { corpus, any_class: weighted(queries.classes.shares()), any_band: weighted(queries.bands.shares()) }
    }

    pub(super) fn ask(&self, rng: &mut impl Rng, searcher: u32) -> Result<Question> {
        let german = rng.random_bool(self.corpus.scenario.queries.german_share);
        let language = if german { Language::De } else { Language::En };
        let class = Class::of(PhaseKind::Messages)[rng.sample(&self.any_class)];
        let (words, separator) = match class {
            Class::Phrase => {
                let text = self.phrase(rng, searcher, language)?;
                return Ok(Question { class, band: None, language: Some(language), text });
            }
            Class::Negation => (2, " -"),
            Class::ThreeWords => (3, " "),
            Class::TwoWords => (2, " "),
            _ => (1, ""),
        };
        let band = Band::ALL[rng.sample(&self.any_band)];
        let mut stems = Vec::with_capacity(words);
        while stems.len() < words {
            let stem = rng.random_range(self.stems(band));
            if !stems.contains(&stem) {
                stems.push(stem);
            }
        }
        let lexicon = self.corpus.vocabulary.of(language);
        let forms: Vec<_> = stems.into_iter().map(|stem| lexicon.spell(lexicon.any_form(rng, stem))).collect();
        Ok(Question { class, band: Some(band), language: Some(language), text: forms.join(separator) })
    }

    fn stems(&self, band: Band) -> Range<u32> {
        let (queries, shape) = (&self.corpus.scenario.queries, &self.corpus.scenario.corpus);
        match band {
            Band::Frequent => 0..queries.last_frequent_rank,
            Band::Medium => queries.last_frequent_rank..queries.last_medium_rank,
            Band::Rare => queries.last_medium_rank..shape.stems,
        }
    }

    /// Two adjacent words of a live message that the searcher may read, at least one of them a
    /// content word and neither the probe term.
    fn phrase(&self, rng: &mut impl Rng, searcher: u32, language: Language) -> Result<String> {
        let (corpus, scenario) = (self.corpus, self.corpus.scenario);
        let (lexicon, mut sentence) = (corpus.vocabulary.of(language), Sentence::default());
        let readable: Vec<_> = scenario.world.readable_spaces(searcher).collect();
        for _ in 0..PHRASE_DRAWS_PER_SPACE * scenario.world.spaces {
            let message = MessageIndex(rng.random_range(0..scenario.corpus.messages));
            let placement = corpus.placer.place(message);
            if placement.deleted || placement.language != language || !readable.contains(&placement.space.0) {
                continue;
            }
            corpus.compose(message, &placement, &mut sentence);
            let at = rng.random_range(1..sentence.tokens.len() as u32) as usize;
            let pair = [sentence.tokens[at - 1], sentence.tokens[at]];
            if !pair.contains(&Token::PROBE) && pair.iter().any(|&token| lexicon.is_content_word(token)) {
                return Ok(format!("\"{} {}\"", lexicon.spell(pair[0]), lexicon.spell(pair[1])));
            }
        }
        refuse!(
            "`corpus.messages`: with {} messages, searcher {} can read none in `{language}` to take \
             a phrase from; raise it",
            scenario.corpus.messages,
            searcher + 1
        )
    }
}
