//! From the spelling of a word to its family and ending.

use std::collections::HashMap;

use anyhow::{Context, Result};

use crate::artifacts::{Language, Word, WordKind};
use crate::planted::made_up_part;

/// Occurs in the probe space alone. No stem has a `q`, so no word of the vocabulary is near it.
pub const PROBE_TERM: &str = "quorvantik";
/// Occurs nowhere. It has the length and shape of the probe term.
pub const ABSENT_TERM: &str = "quelmostik";

/// What a stem may end in. All forms of a stem are its family.
pub fn endings(language: Language) -> &'static [&'static str] {
    match language {
        Language::De => &["", "e", "en", "er", "es", "ung", "ungen", "lich"],
        Language::En => &["", "s", "ed", "ing", "er", "ly"],
    }
}

/// Cuts a word after its stem. Every stem ends in one of these letters, and no ending holds one.
pub(super) fn split_stem(word: &str) -> (&str, &str) {
    word.split_at(word.rfind(['f', 'k', 'p']).map_or(word.len(), |last| last + 1))
}

/// One form of one word, as a small number. A rarer family has a higher one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    const ENDING_BITS: u32 = 3;
    const PROBE: Self = Self(0);
    const ABSENT: Self = Self(1 << Self::ENDING_BITS);

    /// The word at `position` among its language's rows of the vocabulary, from 1, with the ending
    /// at `ending` of [`endings`]. Position 0 is the probe term, in either language.
    pub fn new(language: Language, position: u32, ending: u32) -> Self {
        let family = position << 1 | (language as u32 * u32::from(position > 0));
        Self(family << Self::ENDING_BITS | ending)
    }

    /// The term as a position in a slice.
    pub fn at(self) -> usize {
        self.0 as usize
    }

    pub(super) fn is_kin_of(self, other: Self) -> bool {
        self.family() == other.family()
    }

    fn family(self) -> u32 {
        self.0 >> Self::ENDING_BITS
    }

    fn ending(self) -> usize {
        self.at() % (1 << Self::ENDING_BITS)
    }
}

/// Reads the words of a corpus.
#[derive(Debug, Default)]
pub struct Dictionary {
    /// Per language, since some are spelled alike in both.
    function_words: [HashMap<String, Term>; 2],
    stems: HashMap<String, (Language, u32)>,
    /// Per family: its function word or stem.
    spellings: HashMap<u32, (Language, String)>,
}

impl Dictionary {
    /// The dictionary of a vocabulary's rows, in their order.
    pub fn new(vocabulary: impl IntoIterator<Item = Word>) -> Self {
        let (mut dictionary, mut positions) = (Self::default(), [0; 2]);
        for Word { language, kind, word, .. } in vocabulary {
            let position = &mut positions[language as usize];
            *position += 1;
            dictionary.spellings.insert(Term::new(language, *position, 0).family(), (language, word.clone()));
            if kind == WordKind::Function {
                dictionary.function_words[language as usize].insert(word, Term::new(language, *position, 0));
            } else {
                dictionary.stems.insert(word, (language, *position));
            }
        }
        dictionary
    }

    /// The made-up terms of a message in `language`.
    pub fn terms(&self, content: &str, language: Language) -> Result<Vec<Term>> {
        let content = made_up_part(content).trim_end_matches(['.', '?']).to_lowercase();
        content.split_whitespace().map(|word| self.term(word, language)).collect()
    }

    /// The stem of which `word`, in lower case, is a form, and the stem's language. A function word has none.
    pub fn stem_of(&self, word: &str) -> Option<(&str, Language)> {
        let (stem, ending) = split_stem(word);
        let (stem, &(language, _)) = self.stems.get_key_value(stem)?;
        endings(language).contains(&ending).then_some((stem, language))
    }

    /// The term of a word in lower case.
    pub(super) fn term(&self, word: &str, language: Language) -> Result<Term> {
        let content_word = || {
            let (stem, ending) = split_stem(word);
            let &(language, position) = self.stems.get(stem)?;
            Some(Term::new(language, position, endings(language).iter().position(|known| *known == ending)? as u32))
        };
        let term = match word {
            PROBE_TERM => Some(Term::PROBE),
            ABSENT_TERM => Some(Term::ABSENT),
            _ => self.function_word(word, language).or_else(content_word),
        };
        term.with_context(|| format!("the word `{word}` is not in the vocabulary"))
    }

    /// The word of a term, in lower case.
    pub fn spell(&self, term: Term) -> String {
        match term {
            Term::PROBE => PROBE_TERM.into(),
            Term::ABSENT => ABSENT_TERM.into(),
            _ => {
                let (language, stem) = &self.spellings[&term.family()];
                [stem, endings(*language)[term.ending()]].concat()
            }
        }
    }

    pub(super) fn function_word(&self, word: &str, language: Language) -> Option<Term> {
        self.function_words[language as usize].get(word).copied()
    }
}
