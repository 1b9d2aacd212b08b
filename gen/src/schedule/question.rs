//! What a request asks, and how its words are written.

use searchbench_shared::artifacts::{Band, Class, Language, Operation, Purpose};

use crate::text::{Lexicon, Token};

pub(super) struct Question {
    pub(super) operation: Operation,
    pub(super) thread: Option<u32>,
    pub(super) class: Class,
    pub(super) band: Option<Band>,
    pub(super) language: Option<Language>,
    pub(super) text: String,
    pub(super) purpose: Option<Purpose>,
}

impl Question {
    pub(super) fn new(class: Class, language: Option<Language>, text: String) -> Self {
        Self { operation: Operation::Search, thread: None, class, band: None, language, text, purpose: None }
    }

    /// `tokens` in the syntax of `class`.
    pub(super) fn spelled(class: Class, lexicon: &Lexicon, tokens: &[Token]) -> Self {
        let words = Vec::from_iter(tokens.iter().map(|&token| lexicon.spell(token)));
        let text = match class {
            Class::Phrase => format!("\"{}\"", words.join(" ")),
            Class::Negation => words.join(" -"),
            _ => words.join(" "),
        };
        Self::new(class, Some(lexicon.language), text)
    }
}

/// The words that a class of the message search has.
pub(super) fn word_count(class: Class) -> usize {
    match class {
        Class::ThreeWords => 3,
        Class::TwoWords | Class::Phrase | Class::Negation => 2,
        _ => 1,
    }
}
