//! Made-up stems that no stemmer confuses with each other.
//!
//! Distinct spellings are not enough, as stemmers cut different words down to one term. These rules
//! keep each family on index terms of its own:
//!
//! 1. A stem ends in f, k or p, where no stemmer cuts, but not in `ik` or a doubled letter.
//! 2. No two vowels are adjacent, ß is never first, and j, q, x and y are not used.
//! 3. With ä, ö, ü and ß folded, a stem is unique across both languages, and differs from every
//!    function word cut after its last f, k or p.
//! 4. Before a document or a source file, it follows three letters that set it apart from real words.

use std::collections::HashSet;

use anyhow::Result;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::Language;
use searchbench_shared::planted::PLANTED_START;
use searchbench_shared::{refuse, scenario};

use super::languages::function_words;
use crate::random::{Stream, pick};

/// The reserved stems of one gold query.
pub(crate) const GOLD_WORDS: u32 = 2;
const VOWELS: &[char] = &['a', 'e', 'i', 'o', 'u'];
const ONSETS: &[char] = &['b', 'd', 'f', 'g', 'h', 'k', 'l', 'm', 'n', 'p', 'r', 's', 't', 'v', 'w', 'z'];
const CODAS: &[char] = &['l', 'm', 'n', 'r', 's'];
const FINALS: &[char] = &['f', 'k', 'p'];
/// One in so many syllables ends in a consonant.
const CLOSED_SYLLABLES: u32 = 3;
/// One in so many German stems gets ä, ö, ü or ß, if it has the letter for it.
const SPECIAL_LETTERS: u32 = 4;
/// Draws without a new stem after which a length counts as used up.
const PATIENCE: u32 = 200;

/// The German stems and the English ones, by rank, then the reserved ones. Length rises with the
/// logarithm of the rank.
pub(super) fn invent(seed: u64, shape: &scenario::Corpus) -> Result<[Vec<String>; 2]> {
    let scenario::Span { min, max } = shape.stem_letters;
    let start = if shape.has_documents() { PLANTED_START } else { "" };
    let mut taken = HashSet::with_capacity(2 * shape.stems as usize);
    for word in Language::ALL.iter().flat_map(|&language| function_words(language)) {
        taken.extend(word.rfind(FINALS).map(|last| fold(&word[..=last])));
    }
    let rng = &mut Stream::new(seed, "stems").at(0);
    let (mut stems, mut letters) = ([vec![], vec![]], min);
    for rank in 1..=shape.stems + shape.gold_queries * GOLD_WORDS {
        let rarity = libm::log(rank.min(shape.stems).into()) / libm::log(f64::from(shape.stems) + 1.0);
        letters = letters.max(min + (rarity * f64::from(max - min + 1)) as u32);
        for &language in Language::ALL {
            let stem = loop {
                let mut candidates =
                    (0..PATIENCE).filter_map(|_| candidate(rng, language, letters - start.len() as u32));
                match candidates.find(|stem| taken.insert(fold(stem))) {
                    Some(stem) => break stem,
                    None if letters < max => letters += 1,
                    None => refuse!(
                        "`corpus.stems`: there are not {} stems of up to {max} letters; lower it, \
                         or raise corpus.stem_letters.max",
                        shape.stems
                    ),
                }
            };
            stems[language as usize].push(format!("{start}{stem}"));
        }
    }
    Ok(stems)
}

/// Syllables up to the wanted length, and the final letter.
pub(crate) fn candidate(rng: &mut impl Rng, language: Language, letters: u32) -> Option<String> {
    let mut stem = String::with_capacity(16);
    let body = letters as usize - 1;
    while stem.len() < body {
        stem.extend([pick(rng, ONSETS), pick(rng, VOWELS)]);
        if stem.len() + 1 == body || (stem.len() + 3 <= body && rng.random_ratio(1, CLOSED_SYLLABLES)) {
            stem.push(*pick(rng, CODAS));
        }
    }
    stem.push(*pick(rng, FINALS));
    if stem.ends_with("ik") {
        return None;
    }
    if language == Language::De && rng.random_ratio(1, SPECIAL_LETTERS) {
        let at = rng.random_range(1..body as u32) as usize;
        let special = match &stem[at..=at] {
            "a" => "ä",
            "o" => "ö",
            "u" => "ü",
            "s" => "ß",
            _ => return Some(stem),
        };
        stem.replace_range(at..=at, special);
    }
    Some(stem)
}

/// The folded letters of a stem, packed into one number.
fn fold(stem: &str) -> u128 {
    let push = |packed: u128, letter: u8| packed << 8 | u128::from(letter);
    stem.chars().fold(0, |packed, letter| match letter {
        'ä' => push(packed, b'a'),
        'ö' => push(packed, b'o'),
        'ü' => push(packed, b'u'),
        'ß' => push(push(packed, b's'), b's'),
        plain => push(packed, plain as u8),
    })
}
