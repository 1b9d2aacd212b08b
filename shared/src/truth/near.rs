//! Which words a server that matches loosely may take for the one that was asked.

use super::dictionary::split_stem;
use super::folding::{fold, fold_umlauts};

/// A word of a query, in each spelling that a server may look for.
#[derive(Debug)]
pub(super) struct Sought(Vec<String>);

impl Sought {
    /// A word of the vocabulary, with its ending or without.
    pub(super) fn word(word: &str) -> Self {
        Self(vec![word.into(), split_stem(word).0.into()])
    }

    /// The start of a word, which has no ending to lose.
    pub(super) fn prefix(prefix: &str) -> Self {
        Self(vec![prefix.into()])
    }

    /// Whether `text` holds the word.
    pub(super) fn is_within(&self, text: &str) -> bool {
        self.fits(text, |text, word| text.contains(word))
    }

    /// Whether `text` holds the word, or starts with it but for some typos.
    pub(super) fn is_near(&self, text: &str) -> bool {
        self.fits(text, |text, word| text.contains(word) || starts_with_typos(text, word))
    }

    fn fits(&self, text: &str, fits: impl Fn(&str, &str) -> bool) -> bool {
        // A server may count ß as one letter or as two.
        [fold, fold_umlauts].into_iter().any(|fold| {
            let text = fold(text);
            self.0.iter().any(|word| fits(&text, &fold(word)))
        })
    }

    /// Whether one of `words` is near, alone or joined with the next, as a server may split a word in two.
    pub(super) fn is_near_any(&self, words: &[impl AsRef<str>]) -> bool {
        let next = |at: usize| words.get(at + 1).map_or("", AsRef::as_ref);
        words.iter().enumerate().any(|(at, word)| self.is_near(&[word.as_ref(), next(at)].concat()))
    }
}

fn starts_with_typos(text: &str, word: &str) -> bool {
    let letters = word.chars().count();
    let typos = typos_in(letters);
    let start = |length| String::from_iter(text.chars().take(length));
    (letters - typos..=letters + typos).any(|length| strsim::damerau_levenshtein(&start(length), word) <= typos)
}

/// The typos that are forgiven in a word of this length. They are those of Elasticsearch's `AUTO`,
/// which forgives more than Meilisearch does.
fn typos_in(letters: usize) -> usize {
    match letters {
        0..=2 => 0,
        3..=5 => 1,
        _ => 2,
    }
}
