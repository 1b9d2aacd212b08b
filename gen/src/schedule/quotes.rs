//! Takes the words of a query from a live message that its searcher may read.

use std::ops::Range;

use anyhow::Result;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Class, Language};
use searchbench_shared::index::MessageIndex;
use searchbench_shared::refuse;

use super::question::{Question, word_count};
use crate::corpus::Corpus;
use crate::placement::Placement;
use crate::text::{Lexicon, Sentence, Token};

/// Messages drawn per space before a searcher counts as having none to quote.
const DRAWS_PER_SPACE: u32 = 5000;

/// The messages of one language, within a range, that one searcher may read.
pub(super) struct Quotes<'a> {
    corpus: &'a Corpus<'a>,
    pub(super) lexicon: &'a Lexicon,
    searcher: u32,
    messages: Range<u32>,
}

impl<'a> Quotes<'a> {
    pub(super) fn new(corpus: &'a Corpus, searcher: u32, language: Language) -> Self {
        Self { corpus, lexicon: corpus.vocabulary.of(language), searcher, messages: 0..corpus.scenario.corpus.messages }
    }

    /// The newest twentieth of them, or as many more as leave a choice.
    pub(super) fn recent(self) -> Self {
        const PER_SPACE: u32 = 1000;
        let count = (self.messages.end / 20).max(PER_SPACE * self.corpus.scenario.world.spaces);
        Self { messages: self.messages.end.saturating_sub(count)..self.messages.end, ..self }
    }

    /// The first `count` things that `take` finds in random messages, or all that it finds in time.
    /// Fails if that is none.
    pub(super) fn sample<R: Rng, T>(
        &self,
        rng: &mut R,
        count: usize,
        what: &str,
        take: impl Fn(&mut R, &[Token]) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut sentence = Sentence::default();
        self.sample_messages(rng, count, what, |rng, message, placement| {
            self.corpus.compose(message, placement, &mut sentence);
            take(rng, &sentence.tokens)
        })
    }

    /// The same for a `take` that looks at a message itself.
    pub(super) fn sample_messages<R: Rng, T>(
        &self,
        rng: &mut R,
        count: usize,
        what: &str,
        mut take: impl FnMut(&mut R, MessageIndex, &Placement) -> Option<T>,
    ) -> Result<Vec<T>> {
        let corpus = self.corpus;
        let scenario = corpus.scenario;
        let user = corpus.searcher(self.searcher);
        let draws = (0..DRAWS_PER_SPACE * scenario.world.spaces).filter_map(|_| {
            let message = MessageIndex(rng.random_range(self.messages.clone()));
            let placement = corpus.placer.place(message);
            if placement.deleted
                || placement.language != self.lexicon.language
                || !corpus.may_read_message(user, message, &placement)
            {
                return None;
            }
            take(rng, message, &placement)
        });
        let taken: Vec<_> = draws.take(count).collect();
        if taken.is_empty() {
            refuse!(
                "`corpus.messages`: with {} messages of up to {} words, searcher {} can read none in `{}` to take \
                 {what} from; raise it",
                scenario.corpus.messages,
                scenario.corpus.message_words.max,
                self.searcher + 1,
                self.lexicon.language
            );
        }
        Ok(taken)
    }

    /// A query of `class` that some message certainly matches. It never holds the probe term.
    pub(super) fn answerable<R: Rng>(&self, rng: &mut R, class: Class) -> Result<Question> {
        let take = |rng: &mut R, tokens: &[Token]| match class {
            Class::Phrase => self.adjacent(rng, tokens),
            Class::Negation => {
                let absent = self.lexicon.any_content_word(rng);
                let wanted = self.scattered(rng, tokens, 1)?[0];
                tokens.iter().all(|token| token.word != absent.word).then(|| vec![wanted, absent])
            }
            _ => self.scattered(rng, tokens, word_count(class)),
        };
        let tokens = self.sample(rng, 1, &format!("a query of the class {class}"), take)?.remove(0);
        Ok(Question::spelled(class, self.lexicon, &tokens))
    }

    /// The content words among `tokens`.
    pub(super) fn content_words(&self, tokens: &[Token]) -> impl Iterator<Item = Token> {
        tokens.iter().copied().filter(|&token| self.lexicon.is_content_word(token))
    }

    /// Two adjacent words, at least one of them a content word.
    fn adjacent(&self, rng: &mut impl Rng, tokens: &[Token]) -> Option<Vec<Token>> {
        let at = rng.random_range(1..tokens.len() as u32) as usize;
        let pair = &tokens[at - 1..=at];
        (!pair.contains(&Token::PROBE) && self.content_words(pair).next().is_some()).then(|| pair.into())
    }

    /// `count` content words of different families, in any order.
    fn scattered(&self, rng: &mut impl Rng, tokens: &[Token], count: usize) -> Option<Vec<Token>> {
        let mut words: Vec<_> = self.content_words(tokens).collect();
        let mut take_one = || {
            let word = (!words.is_empty()).then(|| *crate::random::pick(rng, &words))?;
            words.retain(|other| other.word != word.word);
            Some(word)
        };
        (0..count).map(|_| take_one()).collect()
    }
}
