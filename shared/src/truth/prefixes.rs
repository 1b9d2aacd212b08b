//! Which titles a query of prefixes matches.

use super::dictionary::{endings, split_stem};
use super::folding::fold;
use super::near::Sought;
use crate::artifacts::Language;

/// What English stemmers make of the ending `ly`, and so what their indexes hold.
const STEMMED_LY: &str = "li";

/// The title of a post.
#[derive(Debug)]
pub struct Title {
    text: String,
    language: Language,
}

impl Title {
    /// A title as the artifacts have it.
    pub fn new(text: &str, language: Language) -> Self {
        Self { text: text.to_lowercase(), language }
    }

    /// Its words, in lower case.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split(' ')
    }
}

/// A query of the title search.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prefixes(Vec<String>);

impl Prefixes {
    /// Reads a scheduled query.
    pub fn new(query: &str) -> Self {
        Self(query.split(' ').map(str::to_lowercase).collect())
    }

    /// The longest of the prefixes that every member of *must* has.
    pub fn anchor(&self) -> &str {
        self.0.iter().max_by_key(|prefix| prefix.len()).expect("a query has a word")
    }

    /// Whether every server has to find the title.
    pub fn must(&self, title: &Title) -> bool {
        self.0.iter().all(|prefix| title.words().any(|word| word.starts_with(prefix)))
    }

    /// Whether a server is right to find it.
    pub fn may(&self, title: &Title) -> bool {
        let stemmed = (title.language == Language::En).then_some(&STEMMED_LY);
        let starts_a_form = |prefix: &str, stem: &str| match prefix.strip_prefix(stem) {
            Some(rest) => endings(title.language).iter().chain(stemmed).any(|ending| ending.starts_with(rest)),
            None => stem.starts_with(prefix),
        };
        let stems: Vec<_> = title.words().map(|word| fold(split_stem(word).0)).collect();
        self.0.iter().map(|prefix| fold(prefix)).all(|prefix| stems.iter().any(|stem| starts_a_form(&prefix, stem)))
    }

    /// Whether a server that matches parts of words is right to find it.
    pub fn is_within(&self, title: &Title) -> bool {
        self.0.iter().all(|prefix| Sought::prefix(prefix).is_within(&title.text))
    }

    /// Whether a server that matches loosely is right to find it.
    pub fn is_near(&self, title: &Title) -> bool {
        let words = Vec::from_iter(title.words());
        self.0.iter().any(|prefix| Sought::prefix(prefix).is_near_any(&words))
    }
}
