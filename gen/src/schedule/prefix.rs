//! The queries of the title search.

use rand::{Rng, RngExt};
use searchbench_shared::artifacts::Class;
use searchbench_shared::index::{MessageIndex, ThreadIndex};

use super::question::Question;
use crate::corpus::Corpus;
use crate::placement::Venue;
use crate::random::pick;

pub(super) struct Titles<'a> {
    corpus: &'a Corpus<'a>,
    forums_by_audience: Vec<Vec<Venue>>,
}

impl<'a> Titles<'a> {
    pub(super) fn new(corpus: &'a Corpus) -> Self {
        let mut forums_by_audience = vec![vec![]; corpus.rights.audience_count()];
        for forum in corpus.placer.forums() {
            forums_by_audience[corpus.rights.audience(forum.channel).at()].push(*forum);
        }
        Self { corpus, forums_by_audience }
    }

    /// A post that the searcher may read. A valid scenario that asks for one has a post in every space.
    pub(super) fn any_post(&self, rng: &mut impl Rng, searcher: u32) -> ThreadIndex {
        let mut audiences = self.corpus.rights.audiences(self.corpus.searcher(searcher)).to_vec();
        // A private channel may have no posts.
        audiences.retain(|audience| !self.forums_by_audience[audience.at()].is_empty());
        // The draw counts from the searcher's first grant. Another order would change every schedule.
        let first_granted = searcher % self.corpus.scenario.world.spaces;
        let before_it = audiences.partition_point(|audience| audience.0 < first_granted);
        audiences.rotate_left(before_it);
        let audience = pick(rng, &audiences);
        pick(rng, &self.forums_by_audience[audience.at()]).any_thread(rng)
    }

    /// The starts of one or two words of the title of such a post.
    pub(super) fn ask(&self, rng: &mut impl Rng, searcher: u32) -> Question {
        let (corpus, scenario) = (self.corpus, self.corpus.scenario);
        let post = self.any_post(rng, searcher);
        let language = corpus.placer.place(MessageIndex(post.0)).language;
        let mut tokens = corpus.title(post, language).tokens;
        let two = rng.random_bool(scenario.queries.two_prefix_share);
        let (class, words) = if two { (Class::TwoPrefixes, 2) } else { (Class::OnePrefix, 1) };
        while tokens.len() > words {
            tokens.remove(rng.random_range(0..tokens.len() as u32) as usize);
        }
        let prefixes = tokens.into_iter().map(|token| {
            let word = corpus.vocabulary.of(language).spell(token);
            let letters = rng.random_range(scenario.queries.min_prefix_letters..=word.chars().count() as u32);
            word.chars().take(letters as usize).collect::<String>()
        });
        Question::new(class, Some(language), Vec::from_iter(prefixes).join(" "))
    }
}
