use super::*;
use crate::artifacts::Language::{De, En};
use crate::artifacts::{Class, Word, WordKind};

#[derive(Debug, PartialEq)]
enum Set {
    Must,
    May,
    Neither,
}

fn set(must: bool, may: bool) -> Set {
    assert!(may || !must, "must lies within may");
    [(must, Set::Must), (may, Set::May)].into_iter().find(|(holds, _)| *holds).map_or(Set::Neither, |(_, set)| set)
}

fn dictionary() -> Dictionary {
    let words = [
        (De, WordKind::Function, "auf"),
        (De, WordKind::Stem, "bälk"),
        (En, WordKind::Function, "of"),
        (En, WordKind::Stem, "kluf"),
        (En, WordKind::Stem, "walf"),
        (En, WordKind::Stem, "tork"),
        (En, WordKind::Stem, "kruf"),
        (En, WordKind::Stem, "torkanup"),
        (En, WordKind::Stem, "tarkonup"),
        (En, WordKind::Stem, "walftork"),
        (En, WordKind::Stem, "balk"),
        (De, WordKind::Stem, "baßk"),
        (En, WordKind::Stem, "bassk"),
    ];
    Dictionary::new(words.map(|(language, kind, word)| Word { language, kind, rank: 0, word: word.into() }))
}

#[test]
fn a_message_lies_in_the_set_that_its_forms_earn() {
    let dictionary = dictionary();
    for (class, query, content, expected) in [
        (Class::OneWord, "kluf", "Kluf tork.", Set::Must),
        (Class::OneWord, "kluf", "Tork klufing?", Set::May),
        (Class::OneWord, "kluf", "Tork of walf.", Set::Neither),
        (Class::OneWord, "BÄLKUNG", "Bälkung.", Set::Must),
        (Class::OneWord, "bälk", "Kluf.", Set::Neither),
        (Class::TwoWords, "walf kluf", "Kluf tork walf.", Set::Must),
        (Class::TwoWords, "walf kluf", "Kluf tork walfs.", Set::May),
        (Class::TwoWords, "walf kluf", "Kluf tork.", Set::Neither),
        (Class::Phrase, "\"kluf walf\"", "Tork kluf walf.", Set::Must),
        (Class::Phrase, "\"kluf walf\"", "Klufs walfed tork.", Set::May),
        (Class::Phrase, "\"kluf walf\"", "Walf kluf.", Set::Neither),
        (Class::Phrase, "\"kluf walf\"", "Kluf of walf.", Set::Neither),
        (Class::Phrase, "\"kluf walf\"", "Walf tork kluf.", Set::Neither),
        (Class::Phrase, "\"of kluf\"", "Tork of kluf.", Set::Must),
        (Class::Phrase, "\"of kluf\"", "Klufs tork.", Set::May),
        (Class::Phrase, "\"kluf of\"", "Tork of walf.", Set::Neither),
        (Class::Negation, "kluf -walfer", "Kluf tork.", Set::Must),
        (Class::Negation, "kluf -walfer", "Kluf walfs.", Set::May),
        (Class::Negation, "kluf -walfer", "Klufs tork.", Set::May),
        (Class::Negation, "kluf -walfer", "Kluf walfer.", Set::Neither),
        (Class::Hidden, PROBE_TERM, "Tork quorvantik.", Set::Must),
        (Class::Absent, ABSENT_TERM, "Tork quorvantik.", Set::Neither),
    ] {
        let pattern = Pattern::new(&dictionary, class, query, Some(En)).unwrap();
        let terms = dictionary.terms(content, En).unwrap();
        assert_eq!(set(pattern.must(&terms), pattern.may(&terms)), expected, "{query} in {content}");
    }
}

#[test]
fn a_title_lies_in_the_set_that_its_forms_earn() {
    for (query, title, language, expected) in [
        ("wa klu", "Klufs walf", En, Set::Must),
        ("klufin", "Klufs walf", En, Set::May),
        ("klufli", "Klufs walf", En, Set::May),
        ("klufu", "Klufs walf", En, Set::Neither),
        ("lu", "Klufs walf", En, Set::Neither),
        ("wa to", "Klufs walf", En, Set::Neither),
        ("bä", "Bälkung", De, Set::Must),
        ("ba", "Bälkung", De, Set::May),
        ("bä", "Balkung", De, Set::May),
        ("bas", "Baßop", De, Set::May),
        ("bälking", "Bälkung", De, Set::Neither),
    ] {
        let (prefixes, title) = (Prefixes::new(query), Title::new(title, language));
        assert_eq!(set(prefixes.must(&title), prefixes.may(&title)), expected, "{query} in {title:?}");
    }
}

#[test]
fn a_near_miss_is_near_a_word_and_keeps_to_phrases_and_exclusions() {
    let dictionary = dictionary();
    for (class, query, content, expected) in [
        (Class::OneWord, "kluf", "Tork kruf.", true),
        (Class::OneWord, "klufing", "Tork krufs.", true),
        (Class::OneWord, "tork", "Torkanup.", true),
        (Class::OneWord, "tork", "Walftork.", true),
        (Class::OneWord, "torkanup", "Tarkonup.", true),
        (Class::OneWord, "walftork", "Kluf walf tork.", true),
        (Class::OneWord, "bälk", "Balk.", true),
        (Class::OneWord, "baßk", "Balk.", true),
        (Class::OneWord, "baßk", "Bassk.", true),
        (Class::OneWord, "tork", "Kluf of walf quorvantik.", false),
        (Class::OneWord, "walf", "Balk.", false),
        (Class::TwoWords, "walf kluf", "Tork kluf.", true),
        (Class::TwoWords, "walf kluf", "Tork.", false),
        (Class::Phrase, "\"kluf walf\"", "Kruf walf.", true),
        (Class::Phrase, "\"kluf walf\"", "Walf kluf.", false),
        (Class::Phrase, "\"kluf walf\"", "Kluf of walf.", false),
        (Class::Negation, "kluf -walfer", "Kruf tork.", true),
        (Class::Negation, "kluf -walfer", "Kluf walfer.", false),
        (Class::Absent, ABSENT_TERM, "Tork quorvantik.", false),
    ] {
        let pattern = Pattern::new(&dictionary, class, query, Some(En)).unwrap();
        let terms = dictionary.terms(content, En).unwrap();
        assert_eq!(pattern.is_near(&terms, &dictionary), expected, "{query} in {content}");
    }
    for (query, expected) in [("kru", true), ("to wa", true), ("to", false), ("tork", false)] {
        assert_eq!(Prefixes::new(query).is_near(&Title::new("Klufs walf", En)), expected, "{query}");
    }
}

#[test]
fn a_word_outside_the_vocabulary_is_an_error() {
    assert!(dictionary().terms("Kluf klufung.", En).unwrap_err().to_string().contains("`klufung`"));
}

#[test]
fn only_the_forms_of_a_stem_lead_to_it() {
    let dictionary = dictionary();
    assert_eq!(dictionary.stem_of("kluf"), Some(("kluf", En)));
    assert_eq!(dictionary.stem_of("klufing"), Some(("kluf", En)));
    assert_eq!(dictionary.stem_of("bälkungen"), Some(("bälk", De)));
    for word in ["auf", "of", "klufungen", "Kluf", "plonk", "", PROBE_TERM] {
        assert_eq!(dictionary.stem_of(word), None, "{word}");
    }
}
