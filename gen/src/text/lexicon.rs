//! The words of one language. Drawing and spelling them is the generator's inner loop.

use rand::distr::Uniform;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Language, Word, WordKind};
use searchbench_shared::scenario;
use searchbench_shared::truth::{PROBE_TERM, Term, endings};

use super::languages::function_words;
use crate::random::{Weighted, weighted, zipf};

/// One use of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    /// A position in [`Lexicon::words`], so a rarer stem has a higher one.
    pub(crate) word: u32,
    /// A position in [`Lexicon::endings`], where 0 is the empty one.
    pub(crate) ending: u32,
}

impl Token {
    pub(crate) const PROBE: Self = Self { word: 0, ending: 0 };
}

/// Words with the mark that closes them.
#[derive(Debug, Default)]
pub(crate) struct Sentence {
    pub(crate) tokens: Vec<Token>,
    pub(crate) mark: Option<u8>,
}

/// Up to 15 bytes, with their number in the last. Copying all 16 and stepping back is one move,
/// where a copy of the exact length would be a call.
#[derive(Clone, Copy, Debug)]
struct Slot([u8; Slot::BYTES]);

impl Slot {
    const BYTES: usize = 16;

    fn new(text: &str) -> Self {
        let mut bytes = [0; Self::BYTES];
        bytes[..Self::BYTES - 1][..text.len()].copy_from_slice(text.as_bytes());
        bytes[Self::BYTES - 1] = text.len() as u8;
        Self(bytes)
    }

    /// Writes the text at `at`, and returns where it ends.
    fn put(&self, buffer: &mut [u8], at: usize) -> usize {
        buffer[at..at + Self::BYTES].copy_from_slice(&self.0);
        at + usize::from(self.0[Self::BYTES - 1])
    }
}

#[derive(Debug)]
pub(crate) struct Lexicon {
    pub(crate) language: Language,
    /// The probe term, the function words by rank, the stems by rank, and the reserved stems.
    words: Vec<Slot>,
    first_stem: u32,
    first_reserved: u32,
    endings: Vec<Slot>,
    any_word: Weighted,
    any_stem: Weighted,
    any_ending: Uniform<u32>,
}

impl Lexicon {
    pub(super) fn new(language: Language, stems: &[String], shape: &scenario::Corpus) -> Self {
        let mut words: Vec<_> = [PROBE_TERM].into_iter().chain(function_words(language)).map(Slot::new).collect();
        let first_stem = words.len();
        words.extend(stems.iter().map(|stem| Slot::new(stem)));
        let (function_share, stem_shares) =
            (shape.function_word_share, zipf(shape.stems as usize, shape.zipf_exponent));
        let word_shares = ([0.0].into_iter())
            .chain(zipf(first_stem - 1, shape.zipf_exponent).into_iter().map(|share| share * function_share))
            .chain(stem_shares.iter().map(|share| share * (1.0 - function_share)));
        let endings: Vec<_> = endings(language).iter().copied().map(Slot::new).collect();
        Self {
            language,
            words,
            first_stem: first_stem as u32,
            first_reserved: first_stem as u32 + shape.stems,
            any_word: weighted(word_shares),
            any_stem: weighted(stem_shares),
            any_ending: Uniform::new(0, endings.len() as u32).expect("there are endings"),
            endings,
        }
    }

    /// A function word or a form of a stem, by frequency.
    pub(crate) fn any_word(&self, rng: &mut impl Rng) -> Token {
        let word = rng.sample(&self.any_word) as u32;
        // The ending is drawn for every word: that costs less than a branch that cannot be predicted.
        Token { word, ending: rng.sample(self.any_ending) * u32::from(word >= self.first_stem) }
    }

    /// A form of a stem, by frequency.
    pub(crate) fn any_content_word(&self, rng: &mut impl Rng) -> Token {
        let stem = rng.sample(&self.any_stem) as u32;
        self.any_form(rng, stem)
    }

    /// A form of the stem whose rank is `stem + 1`.
    pub(crate) fn any_form(&self, rng: &mut impl Rng, stem: u32) -> Token {
        Token { word: self.first_stem + stem, ending: rng.sample(self.any_ending) }
    }

    /// The reserved stem number `nth`, without an ending.
    pub(crate) fn reserved(&self, nth: u32) -> Token {
        Token { word: self.first_reserved + nth, ending: 0 }
    }

    pub(crate) fn is_content_word(&self, token: Token) -> bool {
        token.word >= self.first_stem
    }

    /// The rank of a content word's stem, from 1.
    pub(crate) fn rank(&self, token: Token) -> u32 {
        token.word - self.first_stem + 1
    }

    pub(crate) fn term(&self, token: Token) -> Term {
        Term::new(self.language, token.word, token.ending)
    }

    /// Appends a sentence with a capital first letter. One without words leaves no text.
    pub(crate) fn write_sentence(&self, sentence: &Sentence, text: &mut Vec<u8>) {
        if sentence.tokens.is_empty() {
            return;
        }
        let start = text.len();
        self.write_words(&sentence.tokens, text);
        text.extend(sentence.mark);
        // For a to z and for the second byte of ä, ö and ü, upper case is this bit less.
        let letter = if text[start].is_ascii() { start } else { start + 1 };
        text[letter] &= !0x20;
    }

    pub(crate) fn sentence_text(&self, sentence: &Sentence) -> String {
        to_string(|text| self.write_sentence(sentence, text))
    }

    /// The word in lower case.
    pub(crate) fn spell(&self, token: Token) -> String {
        to_string(|text| self.write_words(&[token], text))
    }

    fn write_words(&self, tokens: &[Token], text: &mut Vec<u8>) {
        let mut end = text.len();
        text.resize(end + tokens.len() * 2 * Slot::BYTES, 0);
        let buffer = text.as_mut_slice();
        for token in tokens {
            end = self.words[token.word as usize].put(buffer, end);
            end = self.endings[token.ending as usize].put(buffer, end);
            buffer[end] = b' ';
            end += 1;
        }
        text.truncate(end - 1);
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Word> {
        let kinds = [
            (WordKind::Function, 1..self.first_stem),
            (WordKind::Stem, self.first_stem..self.first_reserved),
            (WordKind::Reserved, self.first_reserved..self.words.len() as u32),
        ];
        kinds.into_iter().flat_map(move |(kind, words)| {
            words.zip(1..).map(move |(word, rank)| Word {
                language: self.language,
                kind,
                rank,
                word: self.spell(Token { word, ending: 0 }),
            })
        })
    }
}

fn to_string(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut text = Vec::new();
    write(&mut text);
    String::from_utf8(text).expect("words are UTF-8")
}
