//! Which messages a query matches.

use anyhow::{Result, bail};

use super::code::{KEYWORDS, Style};
use super::dictionary::Dictionary;
use super::near::Sought;
use super::term::Term;
use crate::artifacts::{Class, Language};

/// The words of a query's text, without its syntax.
#[derive(Debug, PartialEq)]
pub struct Wording<'a> {
    /// What a match holds, in order.
    pub words: Vec<&'a str>,
    /// The word after the minus.
    pub excluded: Option<&'a str>,
}

impl<'a> Wording<'a> {
    /// Splits the text of a scheduled query.
    pub fn of(query: &'a str) -> Self {
        let (wanted, excluded) = query.split_once(" -").map_or((query, None), |(wanted, word)| (wanted, Some(word)));
        Self { words: wanted.trim_matches('"').split(' ').collect(), excluded }
    }
}

/// A query of the message search.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern(Shape);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Shape {
    Words(Vec<Term>),
    Phrase([Term; 2]),
    /// A phrase with a function word, which a server may drop as a stop word.
    ShortPhrase {
        pair: [Term; 2],
        content: Term,
    },
    Negation {
        wanted: Term,
        excluded: Term,
    },
    /// An identifier, which a server may take for its parts.
    Identifier {
        whole: Term,
        parts: Vec<Term>,
    },
}

impl Pattern {
    /// Reads a scheduled query. Only a phrase needs its `language`, for its function word.
    pub fn new(dictionary: &Dictionary, class: Class, query: &str, language: Option<Language>) -> Result<Self> {
        let (query, language) = (query.to_lowercase(), language.unwrap_or(Language::En));
        if class.is_of_code() {
            return Self::of_name(dictionary, class, &query);
        }
        let Wording { words, excluded } = Wording::of(&query);
        let terms = words.iter().map(|word| dictionary.term(word, language)).collect::<Result<Vec<_>>>()?;
        Ok(Self(match (class, &terms[..], excluded) {
            (Class::Phrase, &[first, second], None) => {
                match words.iter().position(|word| dictionary.function_word(word, language).is_some()) {
                    Some(function) => Shape::ShortPhrase { pair: [first, second], content: terms[1 - function] },
                    None => Shape::Phrase([first, second]),
                }
            }
            (Class::Negation, &[wanted], Some(word)) => {
                Shape::Negation { wanted, excluded: dictionary.term(word, language)? }
            }
            (Class::Phrase | Class::Negation, ..) | (.., Some(_)) => bail!("`{query}` is not of the class {class}"),
            _ => Shape::Words(terms),
        }))
    }

    fn of_name(Dictionary { names, .. }: &Dictionary, class: Class, name: &str) -> Result<Self> {
        Ok(Self(match class {
            Class::SnakePart => Shape::Words(vec![names.part(name, Style::Snake)?]),
            Class::CamelPart => Shape::Words(vec![names.part(name, Style::Camel)?]),
            _ => {
                let terms = names.terms_of(name)?;
                Shape::Identifier { whole: terms[0], parts: terms[1..].into() }
            }
        }))
    }

    /// The two rarest of the terms that every member of *must* holds, or the only one twice.
    pub fn anchors(&self) -> [Term; 2] {
        let wanted = match &self.0 {
            Shape::Words(terms) => terms.as_slice(),
            Shape::Phrase(pair) | Shape::ShortPhrase { pair, .. } => pair,
            Shape::Negation { wanted, .. } | Shape::Identifier { whole: wanted, .. } => std::slice::from_ref(wanted),
        };
        let rarest = *wanted.iter().max().expect("a query has a word");
        [rarest, wanted.iter().copied().filter(|term| *term < rarest).max().unwrap_or(rarest)]
    }

    /// Whether every server has to find a message of these terms.
    pub fn must(&self, message: &[Term]) -> bool {
        match &self.0 {
            Shape::Words(terms) => terms.iter().all(|term| has(message, *term)),
            Shape::Phrase(pair) | Shape::ShortPhrase { pair, .. } => message.windows(2).any(|two| two == pair),
            Shape::Negation { wanted, excluded } => message.contains(wanted) && !has_kin(message, *excluded),
            Shape::Identifier { whole, .. } => has(message, *whole),
        }
    }

    /// Whether a server is right to find it.
    pub fn may(&self, message: &[Term]) -> bool {
        match &self.0 {
            Shape::Words(terms) | Shape::Identifier { parts: terms, .. } => {
                terms.iter().all(|term| has_kin(message, *term))
            }
            Shape::Phrase([first, second]) => {
                message.windows(2).any(|two| two[0].is_kin_of(*first) && two[1].is_kin_of(*second))
            }
            Shape::ShortPhrase { content, .. } => has_kin(message, *content),
            Shape::Negation { wanted, excluded } => has_kin(message, *wanted) && !message.contains(excluded),
        }
    }

    /// Whether a server that matches parts of words is right to find it.
    pub fn is_within(&self, message: &[Term], dictionary: &Dictionary) -> bool {
        let words = Vec::from_iter(message.iter().map(|term| dictionary.spell(*term)));
        let is_within = |term: &Term, word: &String| Sought::word(&dictionary.spell(*term)).is_within(word);
        let has = |term: &Term| words.iter().any(|word| is_within(term, word));
        match &self.0 {
            Shape::Words(terms) | Shape::Identifier { parts: terms, .. } => terms.iter().all(has),
            Shape::Phrase([first, second]) => {
                words.windows(2).any(|two| is_within(first, &two[0]) && is_within(second, &two[1]))
            }
            Shape::ShortPhrase { content, .. } => has(content),
            Shape::Negation { wanted, excluded } => has(wanted) && !message.contains(excluded),
        }
    }

    /// Whether a server that matches loosely is right to find it. Such a server may drop words of a
    /// query, but a phrase keeps its order and an excluded word still excludes.
    pub fn is_near(&self, message: &[Term], dictionary: &Dictionary) -> bool {
        let mut words = Vec::from_iter(message.iter().map(|term| dictionary.spell(*term)));
        if self.anchors()[0].name_number().is_some() {
            words.extend(KEYWORDS.iter().map(|keyword| (*keyword).into()));
        }
        let sought = |term: &Term| Sought::word(&dictionary.spell(*term));
        match &self.0 {
            Shape::Words(terms) | Shape::Identifier { parts: terms, .. } => {
                terms.iter().any(|term| sought(term).is_near_any(&words))
            }
            Shape::Phrase(pair) => {
                let [first, second] = pair.each_ref().map(sought);
                words.windows(2).any(|two| first.is_near(&two[0]) && second.is_near(&two[1]))
            }
            Shape::ShortPhrase { content, .. } => sought(content).is_near_any(&words),
            Shape::Negation { wanted, excluded } => sought(wanted).is_near_any(&words) && !message.contains(excluded),
        }
    }
}

/// It looks at every term, which is quicker on a short message than a branch for each.
fn has(message: &[Term], term: Term) -> bool {
    message.iter().fold(false, |has, other| has | (*other == term))
}

fn has_kin(message: &[Term], term: Term) -> bool {
    message.iter().any(|other| other.is_kin_of(term))
}
