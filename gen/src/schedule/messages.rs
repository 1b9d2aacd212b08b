//! The query mix of the message search.

use std::ops::Range;

use anyhow::Result;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Band, Class, Language};
use searchbench_shared::scenario::PhaseKind;

use super::question::{Question, word_count};
use super::quotes::Quotes;
use crate::corpus::Corpus;
use crate::random::{Weighted, weighted};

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
        if class == Class::Phrase || rng.random_bool(self.corpus.scenario.queries.from_message_share) {
            return Quotes::new(self.corpus, searcher, language).answerable(rng, class);
        }
        let words = word_count(class);
        let band = Band::ALL[rng.sample(&self.any_band)];
        let mut stems = Vec::with_capacity(words);
        while stems.len() < words {
            let stem = rng.random_range(self.stems(band));
            if !stems.contains(&stem) {
                stems.push(stem);
            }
        }
        let lexicon = self.corpus.vocabulary.of(language);
        let forms: Vec<_> = stems.into_iter().map(|stem| lexicon.any_form(rng, stem)).collect();
        Ok(Question { band: Some(band), ..Question::spelled(class, lexicon, &forms) })
    }

    fn stems(&self, band: Band) -> Range<u32> {
        let (queries, shape) = (&self.corpus.scenario.queries, &self.corpus.scenario.corpus);
        match band {
            Band::Frequent => 0..queries.last_frequent_rank,
            Band::Medium => queries.last_frequent_rank..queries.last_medium_rank,
            Band::Rare => queries.last_medium_rank..shape.stems,
        }
    }
}
