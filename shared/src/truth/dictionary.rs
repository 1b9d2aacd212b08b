//! From the spelling of a word to its family and ending.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::code::Names;
use super::term::Term;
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

/// Reads the words of a corpus.
#[derive(Debug, Default)]
pub struct Dictionary {
    /// Per language, since some are spelled alike in both.
    function_words: [HashMap<String, Term>; 2],
    stems: HashMap<String, (Language, u32)>,
    /// Per family: its function word or stem.
    spellings: HashMap<u32, (Language, String)>,
    pub(super) names: Names,
}

impl Dictionary {
    /// The dictionary of a vocabulary's rows, in their order.
    pub fn new(vocabulary: impl IntoIterator<Item = Word>) -> Self {
        let is_name = |word: &Word| matches!(word.kind, WordKind::Part | WordKind::Identifier);
        let (names, words): (Vec<_>, Vec<_>) = vocabulary.into_iter().partition(is_name);
        let mut dictionary = Self { names: Names::new(names), ..Self::default() };
        let mut positions = [0; 2];
        for Word { language, kind, word, .. } in words {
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

    /// The made-up terms of a message in `language`, and then those of any source file that follows them.
    pub fn terms(&self, content: &str, language: Language) -> Result<Vec<Term>> {
        let words = made_up_part(content).trim_end_matches(['.', '?']).to_lowercase();
        let mut terms = words.split_whitespace().map(|word| self.term(word, language)).collect::<Result<_>>()?;
        self.names.add_terms(content.split_once('\n').map_or("", |(_, code)| code), &mut terms)?;
        Ok(terms)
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
        if let Some(name) = self.names.spell(term) {
            return name.into();
        }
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
