//! The words of the two languages, and how they are drawn and spelled.

mod languages;
mod lexicon;
mod stems;

use anyhow::Result;
use searchbench_shared::artifacts::{Language, Word};
use searchbench_shared::scenario;

pub(crate) use lexicon::{Lexicon, Sentence, Token};
pub(crate) use stems::{GOLD_WORDS, candidate};

/// The lexicons of both languages.
#[derive(Debug)]
pub(crate) struct Vocabulary([Lexicon; 2]);

impl Vocabulary {
    pub(crate) fn new(seed: u64, shape: &scenario::Corpus) -> Result<Self> {
        let [german, english] = stems::invent(seed, shape)?;
        let (german, english) =
            rayon::join(|| Lexicon::new(Language::De, &german, shape), || Lexicon::new(Language::En, &english, shape));
        Ok(Self([german, english]))
    }

    pub(crate) fn of(&self, language: Language) -> &Lexicon {
        &self.0[language as usize]
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Word> {
        self.0.iter().flat_map(Lexicon::rows)
    }
}
