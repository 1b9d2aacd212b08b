//! Builds `tsquery` values from words. They reach PostgreSQL as parameters.

use std::collections::BTreeSet;

use super::lexemes::Word;

/// The weight under which the search vectors hold words as written.
pub const AS_WRITTEN: &str = ":A";
/// The weight under which they hold stems.
pub const STEMMED: &str = ":D";

const MIN_PREFIX_CHARS: usize = 2;

/// A message search as PostgreSQL runs it.
pub struct MessageQuery {
    /// Decides which messages match.
    pub filter: String,
    /// Any form of any wanted word, for rank and highlights. `ts_rank` would score a filter with an
    /// excluded word close to zero.
    pub wanted: String,
    /// What the index is asked for: the filter without order and weights. With those, PostgreSQL would
    /// test each row against every column of the index again, and work out its word pairs for that.
    pub lookup: String,
    /// For each two neighbours in a wanted phrase, their readings as `tsvector` text. Every match
    /// holds one reading of each pair, so they narrow the search without changing its result.
    pub pairs: Vec<Vec<String>>,
}

impl MessageQuery {
    /// Combines terms, each given as whether it is excluded and its words. `None` if no word is
    /// wanted: the index cannot look up what a message lacks.
    pub fn new(terms: &[(bool, Vec<Word>)]) -> Option<Self> {
        let wanted: Vec<_> =
            terms.iter().filter(|(excluded, words)| !excluded && !words.is_empty()).map(|(_, words)| words).collect();
        let conditions: Vec<_> = terms
            .iter()
            .filter(|(_, words)| !words.is_empty())
            .map(|(excluded, words)| {
                let not = if *excluded { "!" } else { "" };
                format!("{not}{}", condition(words))
            })
            .collect();
        (!wanted.is_empty()).then(|| Self {
            filter: conditions.join(" & "),
            wanted: any_of(wanted.iter().copied().flatten().flat_map(forms), ""),
            lookup: lookup(terms),
            pairs: wanted.iter().flat_map(|words| pairs(words)).collect(),
        })
    }
}

/// Requires each word that is long enough to start a word of the title. `None` if none is.
pub fn prefixes<'a>(words: impl Iterator<Item = &'a Word>) -> Option<String> {
    let prefixes: Vec<_> = words
        .filter(|word| word.exact.chars().count() >= MIN_PREFIX_CHARS)
        .map(|word| quote(&word.exact, ":*"))
        .collect();
    (!prefixes.is_empty()).then(|| prefixes.join(" & "))
}

/// Languages are joined inside a term, never across terms: a whole query in the wrong language
/// would miss the stem of an excluded word, and let the message through.
fn condition(words: &[Word]) -> String {
    if let [word] = words {
        return any_of(forms(word), "");
    }
    // Each reading of a phrase keeps to one weight, or it would match across the seam between a
    // vector's last word and its first stem.
    let phrase = |part: fn(&Word) -> String| words.iter().map(part).collect::<Vec<_>>().join(" <-> ");
    let as_written = phrase(|word| quote(&word.exact, AS_WRITTEN));
    if has_stop_word(words) {
        return format!("({as_written})");
    }
    let stemmed = phrase(|word| any_of(&word.stems, STEMMED));
    format!("({as_written} | {stemmed})")
}

/// Requires a form of each wanted word, and forbids those of each excluded word that is no part of a phrase.
fn lookup(terms: &[(bool, Vec<Word>)]) -> String {
    let mut conditions = Vec::new();
    for (excluded, words) in terms {
        match (excluded, words.as_slice()) {
            (false, _) => conditions.extend(words.iter().map(|word| any_of(forms(word), ""))),
            (true, [word]) => conditions.push(format!("!{}", any_of(forms(word), ""))),
            (true, _) => {}
        }
    }
    conditions.join(" & ")
}

/// The readings that [`condition`] allows for each two neighbours of a phrase.
fn pairs(words: &[Word]) -> impl Iterator<Item = Vec<String>> {
    let vector = |first: &str, second: &str| format!("{} {}", quote(first, ":1"), quote(second, ":2"));
    words.windows(2).map(move |two| {
        let mut readings = vec![vector(&two[0].exact, &two[1].exact)];
        if !has_stop_word(words) {
            for first in &two[0].stems {
                readings.extend(two[1].stems.iter().map(|second| vector(first, second)));
            }
        }
        readings
    })
}

fn has_stop_word(words: &[Word]) -> bool {
    words.iter().any(|word| word.stems.is_empty())
}

fn forms(word: &Word) -> impl Iterator<Item = &String> {
    word.stems.iter().chain([&word.exact])
}

fn any_of<'a>(lexemes: impl IntoIterator<Item = &'a String>, label: &str) -> String {
    let distinct: BTreeSet<_> = lexemes.into_iter().collect();
    let quoted: Vec<_> = distinct.iter().map(|lexeme| quote(lexeme, label)).collect();
    format!("({})", quoted.join(" | "))
}

/// A lexeme as `tsquery` or `tsvector` text, followed by `label`.
pub fn quote(lexeme: &str, label: &str) -> String {
    let escaped = lexeme.replace('\\', r"\\").replace('\'', "''");
    format!("'{escaped}'{label}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(exact: &str, stems: &[&str]) -> Word {
        Word { exact: exact.into(), stems: stems.iter().map(|&stem| stem.into()).collect() }
    }

    fn filter(words: Vec<Word>) -> String {
        MessageQuery::new(&[(false, words)]).unwrap().filter
    }

    #[test]
    fn a_word_matches_each_of_its_forms_once() {
        let words = vec![word("walked", &["walk", "walked"])];
        assert_eq!(filter(words), "('walk' | 'walked')");
    }

    #[test]
    fn an_excluded_word_is_excluded_in_every_language_and_not_ranked() {
        let query = MessageQuery::new(&[
            (false, vec![word("kluf", &["kluf"])]),
            (true, vec![word("walfer", &["walf", "walfer"])]),
        ])
        .unwrap();
        assert_eq!(query.filter, "('kluf') & !('walf' | 'walfer')");
        assert_eq!(query.wanted, "('kluf')");
    }

    #[test]
    fn a_phrase_never_mixes_weights() {
        assert_eq!(
            filter(vec![word("red", &["red"]), word("cats", &["cat"])]),
            "('red':A <-> 'cats':A | ('red':D) <-> ('cat':D))"
        );
    }

    #[test]
    fn a_phrase_with_a_stop_word_matches_as_written() {
        assert_eq!(filter(vec![word("the", &[]), word("cats", &["cat"])]), "('the':A <-> 'cats':A)");
    }

    #[test]
    fn quotes_and_backslashes_stay_inside_their_lexeme() {
        assert_eq!(filter(vec![word(r"a'|b\", &[])]), r"('a''|b\\')");
    }

    #[test]
    fn exclusions_and_punctuation_alone_are_no_query() {
        let terms = [(true, vec![word("cat", &["cat"])]), (false, vec![])];
        assert!(MessageQuery::new(&terms).is_none());
    }

    #[test]
    fn prefixes_of_one_character_are_left_out() {
        let words = [word("ü", &[]), word("re", &[]), word("cats", &["cat"])];
        assert_eq!(prefixes(words.iter()).unwrap(), "'re':* & 'cats':*");
        assert_eq!(prefixes(words[..1].iter()), None);
    }
}
