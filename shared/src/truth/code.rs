//! The names in generated source files, and the terms that each use of one gives its file.
//!
//! A part has two forms. Its use within an identifier gives the form of that identifier's style, and its use as a word
//! of its own gives both. So a query for one form has a *must* that only a server which splits that style can meet.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::term::Term;
use crate::artifacts::{Word, WordKind};

/// Every word of a generated file that is not made up, in lower case.
pub(super) const KEYWORDS: &[&str] = &[
    "assert", "bool", "const", "crate", "else", "enum", "fn", "for", "if", "impl", "in", "let", "match", "mut",
    "panic", "pub", "return", "self", "struct", "test", "u32", "use", "while",
];

/// How an identifier joins its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `first_second`, or the same in capitals.
    Snake,
    /// `FirstSecond`.
    Camel,
}

impl Style {
    /// The style of an identifier, and its parts in lower case.
    pub fn split(identifier: &str) -> (Self, Vec<String>) {
        if identifier.contains('_') {
            return (Self::Snake, identifier.split('_').map(str::to_lowercase).collect());
        }
        let starts = identifier.match_indices(char::is_uppercase).map(|(at, _)| at);
        let ends = starts.clone().skip(1).chain([identifier.len()]);
        (Self::Camel, starts.zip(ends).map(|(start, end)| identifier[start..end].to_lowercase()).collect())
    }
}

/// The parts and identifiers of a corpus of source files.
#[derive(Debug, Default)]
pub struct Names {
    /// In lower case, by their numbers.
    spellings: Vec<String>,
    /// By spelling: the terms that a use gives. That of an identifier comes before those of its parts.
    uses: HashMap<String, Vec<Term>>,
}

impl Names {
    /// The names of these rows of a vocabulary: its parts, and then its identifiers.
    pub fn new(vocabulary: impl IntoIterator<Item = Word>) -> Self {
        let mut names = Self::default();
        for Word { kind, word, .. } in vocabulary {
            let number = names.spellings.len() as u32;
            let terms = match kind {
                WordKind::Part => [Style::Snake, Style::Camel].map(|style| Term::of_name(number, style as u32)).into(),
                _ => {
                    let (style, parts) = Style::split(&word);
                    let parts = parts.iter().filter_map(|part| names.part(part, style).ok());
                    [Term::of_name(number, 0)].into_iter().chain(parts).collect()
                }
            };
            names.spellings.push(word.to_lowercase());
            names.uses.insert(word.to_lowercase(), terms);
        }
        names
    }

    /// Adds the terms of a source file, of which each comes once or more.
    pub fn add_terms(&self, code: &str, terms: &mut Vec<Term>) -> Result<()> {
        if self.uses.is_empty() {
            return Ok(());
        }
        let code = code.to_ascii_lowercase();
        let words = code.split(|sign: char| !sign.is_ascii_alphanumeric() && sign != '_');
        for word in words.filter(|word| word.starts_with(char::is_alphabetic) && !KEYWORDS.contains(word)) {
            terms.extend(self.terms_of(word)?);
        }
        Ok(())
    }

    /// The terms that one use of a name in lower case gives.
    pub(super) fn terms_of(&self, name: &str) -> Result<&[Term]> {
        self.uses.get(name).map(Vec::as_slice).with_context(|| format!("the name `{name}` is not in the vocabulary"))
    }

    /// The form of a part for one style.
    pub(super) fn part(&self, part: &str, style: Style) -> Result<Term> {
        Ok(self.terms_of(part)?[style as usize])
    }

    /// The name of a term in lower case, if it is that of a name.
    pub(super) fn spell(&self, term: Term) -> Option<&str> {
        Some(&self.spellings[term.name_number()? as usize])
    }
}
