//! The made-up parts and identifiers of a corpus of source files, and how often each is used.

use indexmap::IndexSet;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Language, Word, WordKind};
use searchbench_shared::scenario;
use searchbench_shared::truth::Style;

use crate::random::{Stream, Weighted, pick, weighted, zipf};
use crate::text::candidate;

/// No keyword is as long as these and has their shape.
const PART_LETTERS: std::ops::RangeInclusive<u32> = 6..=9;
const STEMS_PER_PART: u32 = 5;
const MIN_PARTS: u32 = 16;
/// One in so many identifiers has three parts, and the others have two.
const LONG_IDENTIFIERS: u32 = 3;

/// Names, the most frequent first.
#[derive(Debug)]
struct Ranked {
    names: Vec<String>,
    any_rank: Weighted,
}

impl Ranked {
    /// The first `count` distinct names that `invent` gives.
    fn new(count: u32, exponent: f64, mut invent: impl FnMut() -> Option<String>) -> Self {
        let mut names = IndexSet::new();
        while names.len() < count as usize {
            names.extend(invent());
        }
        Self { any_rank: weighted(zipf(names.len(), exponent)), names: names.into_iter().collect() }
    }

    fn draw(&self, rng: &mut impl Rng) -> &str {
        &self.names[rng.sample(&self.any_rank)]
    }
}

#[derive(Debug)]
pub(super) struct Glossary {
    parts: Ranked,
    /// By style.
    identifiers: [Ranked; 2],
}

impl Glossary {
    pub(super) fn new(seed: u64, shape: &scenario::Corpus) -> Self {
        let rng = &mut Stream::new(seed, "identifiers").at(0);
        let parts = Ranked::new((shape.stems / STEMS_PER_PART).max(MIN_PARTS), shape.zipf_exponent, || {
            let letters = rng.random_range(PART_LETTERS);
            candidate(rng, Language::En, letters)
        });
        let identifiers = [Style::Snake, Style::Camel]
            .map(|style| Ranked::new(shape.stems / 2, shape.zipf_exponent, || identifier(rng, &parts, style)));
        Self { parts, identifiers }
    }

    pub(super) fn any_part(&self, rng: &mut impl Rng) -> &str {
        self.parts.draw(rng)
    }

    pub(super) fn any_identifier(&self, rng: &mut impl Rng, style: Style) -> &str {
        self.identifiers[style as usize].draw(rng)
    }

    /// Its rows of the vocabulary. The two styles take turns, as their ranks are equally frequent.
    pub(super) fn rows(&self) -> impl Iterator<Item = Word> {
        let row =
            |kind| move |(word, rank): (&String, u32)| Word { language: Language::En, kind, rank, word: word.clone() };
        let [snake, camel] = &self.identifiers;
        let identifiers = snake.names.iter().zip(&camel.names).flat_map(|(snake, camel)| [snake, camel]);
        self.parts
            .names
            .iter()
            .zip(1..)
            .map(row(WordKind::Part))
            .chain(identifiers.zip(1..).map(row(WordKind::Identifier)))
    }
}

/// Its first parts are drawn by frequency, like `get` or `user`, and its last is any. None comes twice.
fn identifier(rng: &mut impl Rng, parts: &Ranked, style: Style) -> Option<String> {
    let common = 1 + usize::from(rng.random_ratio(1, LONG_IDENTIFIERS));
    let mut chosen = IndexSet::<_>::from_iter((0..common).map(|_| parts.draw(rng)));
    if !chosen.insert(pick(rng, &parts.names).as_str()) {
        return None;
    }
    Some(match style {
        Style::Snake => Vec::from_iter(chosen).join("_"),
        Style::Camel => chosen.into_iter().map(|part| part[..1].to_uppercase() + &part[1..]).collect(),
    })
}
