//! The gold set: queries whose graded answers are planted among the ordinary messages.
//!
//! A better grade has more matches, closer together, in a shorter and newer message. As all signals
//! agree, any sensible ranker orders the grades alike.

use std::sync::Arc;

use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Gold, GoldKind, Language};
use searchbench_shared::index::{ChannelIndex, MessageIndex};
use searchbench_shared::rights::Rights;
use searchbench_shared::scenario::{Scenario, World};

use crate::text::{GOLD_WORDS, Lexicon, Token};
use crate::world::{searcher_index, searcher_locale};

/// What the messages of one grade look like.
struct Shape {
    kind: GoldKind,
    grade: Option<u32>,
    /// How many a query has.
    count: u32,
    /// How often each holds the two words.
    pairs: usize,
    /// The words between the two.
    gap: usize,
    length: usize,
}

/// Oldest first.
const SHAPES: [Shape; 6] = [
    Shape { kind: GoldKind::Graded, grade: Some(0), count: 6, pairs: 1, gap: 30, length: 40 },
    Shape { kind: GoldKind::Inflected, grade: None, count: 2, pairs: 1, gap: 3, length: 22 },
    Shape { kind: GoldKind::Graded, grade: Some(1), count: 3, pairs: 1, gap: 3, length: 22 },
    Shape { kind: GoldKind::Graded, grade: Some(2), count: 3, pairs: 2, gap: 1, length: 14 },
    Shape { kind: GoldKind::Graded, grade: Some(Gold::BEST_GRADE), count: 2, pairs: 3, gap: 0, length: 8 },
    Shape { kind: GoldKind::Decoy, grade: None, count: 3, pairs: 3, gap: 0, length: 8 },
];

/// Where the gold messages stand: every `stride` messages after the posts' first ones, with all
/// queries taking their turn for one shape before the next.
#[derive(Debug)]
pub(crate) struct GoldSet {
    queries: u32,
    first: u32,
    stride: u32,
    world: World,
    rights: Arc<Rights>,
}

/// One gold message.
pub(crate) struct Planted<'a> {
    set: &'a GoldSet,
    query: u32,
    shape: &'static Shape,
}

impl GoldSet {
    pub(crate) fn new(scenario: &Scenario, posts: u32, rights: Arc<Rights>) -> Self {
        let queries = scenario.corpus.gold_queries;
        let room = scenario.corpus.messages - posts;
        let stride = room.checked_div(queries * Gold::PER_QUERY).unwrap_or(0);
        Self { queries, first: posts, stride, world: scenario.world.clone(), rights }
    }

    pub(crate) fn at(&self, message: MessageIndex) -> Option<Planted<'_>> {
        let past_posts = message.0.checked_sub(self.first)?;
        let nth = past_posts.checked_div(self.stride).filter(|nth| nth * self.stride == past_posts)?;
        let mut shapes = SHAPES.iter().flat_map(|shape| std::iter::repeat_n(shape, shape.count as usize));
        Some(Planted { set: self, query: nth % self.queries, shape: shapes.nth((nth / self.queries) as usize)? })
    }

    /// The language of a query: that of the searcher who asks it.
    pub(crate) fn language(&self, query: u32) -> Language {
        searcher_locale(self.searcher(query))
    }

    fn searcher(&self, query: u32) -> u32 {
        query % self.world.searchers
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Gold> {
        (0..self.queries * Gold::PER_QUERY).map(|nth| {
            let message_index = MessageIndex(self.first + nth * self.stride);
            let Planted { query, shape, .. } = self.at(message_index).expect("the shapes add up to Gold::PER_QUERY");
            Gold { query_index: query, message_index, kind: shape.kind, grade: shape.grade }
        })
    }
}

/// The words of a gold query.
pub(crate) fn words(lexicon: &Lexicon, query: u32) -> [Token; GOLD_WORDS as usize] {
    [0, 1].map(|nth| lexicon.reserved(query * GOLD_WORDS + nth))
}

impl Planted<'_> {
    /// Whether the message may stand in this channel and be by an author of this language.
    pub(crate) fn fits(&self, channel: ChannelIndex, language: Language) -> bool {
        let GoldSet { world, rights, .. } = self.set;
        let searcher = searcher_index(world, self.set.searcher(self.query));
        let is_hidden = !rights.may_read(searcher, rights.audience(channel));
        let is_decoy = self.shape.kind == GoldKind::Decoy;
        language == self.set.language(self.query) && is_hidden == is_decoy
    }

    /// Ordinary words, with the query's in their places.
    pub(crate) fn compose(&self, rng: &mut impl Rng, lexicon: &Lexicon) -> Vec<Token> {
        let Shape { kind, pairs, gap, length, .. } = *self.shape;
        let mut pair = words(lexicon, self.query);
        if kind == GoldKind::Inflected {
            // The endings that inflect. Those after them derive new words, which few stemmers undo.
            let last = if lexicon.language == Language::De { 4 } else { 3 };
            pair.iter_mut().for_each(|token| token.ending = rng.random_range(1..=last));
        }
        let mut tokens: Vec<_> = (0..length).map(|_| lexicon.any_word(rng)).collect();
        for run in tokens.chunks_exact_mut(gap + 2).take(pairs) {
            (run[0], run[gap + 1]) = (pair[0], pair[1]);
        }
        tokens
    }
}
