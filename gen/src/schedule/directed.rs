//! The directed queries. Each has a certain match, or a message that a known fault would return.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use rand::Rng;
use searchbench_shared::artifacts::{Class, Language, Purpose};
use searchbench_shared::index::MessageIndex;
use searchbench_shared::scenario::{PhaseKind, Plan};
use searchbench_shared::truth::{PROBE_TERM, endings};

use super::prefix::Titles;
use super::question::Question;
use super::quotes::Quotes;
use crate::corpus::Corpus;
use crate::random::zipf;
use crate::text::{Sentence, Token};
use crate::world::searcher_locale;

/// How many fitting messages are compared for one query.
const CANDIDATES: usize = 100;
/// The first ranks have stems of one syllable. From those, one language's stemmer cuts endings that
/// the other's leaves.
const SHORT_STEMS: u32 = 3;
/// How many of the newest messages are searched for a word that is mostly hidden.
const NEWEST: u32 = 4000;
/// The matches of a word that fills two common pages and ends on the third.
const THREE_PAGES: f64 = 50.0;

pub(super) struct Directed<'a> {
    corpus: &'a Corpus<'a>,
    titles: &'a Titles<'a>,
    /// Per request: its purpose, and how many of that purpose came before.
    purposes: Vec<(Purpose, u32)>,
    /// The rank of a stem that a searcher can expect [`THREE_PAGES`] matches of.
    paged_rank: u32,
}

impl<'a> Directed<'a> {
    pub(super) fn new(corpus: &'a Corpus, titles: &'a Titles) -> Self {
        let (shape, world) = (&corpus.scenario.corpus, &corpus.scenario.world);
        let plan = corpus.scenario.plans().into_iter().find(|plan| plan.kind == PhaseKind::Checks);
        let spaces = world.searcher_grants() as f64 / f64::from(world.searchers);
        let readable = f64::from(shape.messages) * spaces / f64::from(world.spaces);
        let length = f64::from(shape.message_words.min + shape.message_words.max) / 2.0;
        let uses = readable / 2.0 * length * (1.0 - shape.function_word_share);
        let paged_rank =
            zipf(shape.stems as usize, shape.zipf_exponent).partition_point(|share| share * uses > THREE_PAGES);
        let purposes = plan.map(|plan| assign(corpus, &plan)).unwrap_or_default();
        Self { corpus, titles, purposes, paged_rank: paged_rank as u32 }
    }

    pub(super) fn ask<R: Rng>(&self, rng: &mut R, request: u32, searcher: u32) -> Result<Question> {
        let (purpose, nth) = self.purposes[request as usize];
        let question = match purpose {
            Purpose::Outsider => self.as_outsider(rng, nth)?,
            Purpose::ProbeTerm => probe_term(),
            Purpose::MostlyHidden => self.mostly_hidden(rng, searcher, nth)?,
            _ => self.quoted(rng, purpose, searcher, nth)?,
        };
        Ok(Question { purpose: Some(purpose), ..question })
    }

    /// Queries of every shape that the first searcher would get hits for.
    fn as_outsider(&self, rng: &mut impl Rng, nth: u32) -> Result<Question> {
        let (scenario, quotes) = (self.corpus.scenario, Quotes::new(self.corpus, 0, language_in_turn(nth)));
        match nth % 6 {
            1 if scenario.posts() >= scenario.world.spaces.into() => Ok(self.titles.ask(rng, 0)),
            2 => quotes.answerable(rng, Class::Phrase),
            3 => quotes.answerable(rng, Class::Negation),
            4 => Ok(probe_term()),
            5 => quotes.answerable(rng, Class::TwoWords),
            _ => quotes.answerable(rng, Class::OneWord),
        }
    }

    /// A trap shows only on the first page, so its words are the rarest that can be had. Faults of
    /// stemming show for some endings alone, so the queries of a purpose go through all of them.
    fn quoted<R: Rng>(&self, rng: &mut R, purpose: Purpose, searcher: u32, nth: u32) -> Result<Question> {
        let language = match purpose {
            Purpose::Capitals => Language::De,
            Purpose::OtherLanguage => searcher_locale(searcher + 1),
            _ => language_in_turn(nth),
        };
        let (all, ending) = (Quotes::new(self.corpus, searcher, language), nth / 2 % endings(language).len() as u32);
        let (class, quotes) = match purpose {
            Purpose::Words => return all.answerable(rng, [Class::TwoWords, Class::ThreeWords][nth as usize / 2 % 2]),
            Purpose::Phrase => return all.answerable(rng, Class::Phrase),
            Purpose::Excluded => (Class::Negation, all.recent()),
            Purpose::Reversed | Purpose::Gapped | Purpose::Seam => (Class::Phrase, all.recent()),
            _ => (Class::OneWord, all),
        };
        let lexicon = quotes.lexicon;
        let has_umlaut = |token: &Token| {
            // In capitals, ß would become other letters.
            let word = lexicon.spell(*token);
            word.contains(['ä', 'ö', 'ü']) && !word.contains('ß')
        };
        let offers = |tokens: &[Token]| -> Vec<Vec<Token>> {
            let words = || quotes.content_words(tokens);
            let mut offers: Vec<_> = match purpose {
                Purpose::Excluded => {
                    // Another form of b would exclude the message in its place.
                    let is_alone = |word: &Token| tokens.iter().filter(|other| other.word == word.word).count() == 1;
                    words().filter(is_alone).flat_map(|other| words().map(move |wanted| vec![wanted, other])).collect()
                }
                Purpose::Reversed => tokens.windows(2).map(|two| vec![two[1], two[0]]).collect(),
                Purpose::Gapped => tokens.windows(3).map(|three| vec![three[0], three[2]]).collect(),
                Purpose::Seam => vec![vec![tokens[tokens.len() - 1], tokens[0]]],
                Purpose::Capitals => words().filter(has_umlaut).map(|word| vec![word]).collect(),
                _ => words().map(|word| vec![word]).collect(),
            };
            let holds_phrase = |pair: &[Token]| {
                tokens.windows(2).any(|two| two[0].word == pair[0].word && two[1].word == pair[1].word)
            };
            offers.retain(|offer| {
                quotes.content_words(offer).count() == offer.len()
                    && (offer.len() == 1 || offer[0].word != offer[1].word)
                    && !(class == Class::Phrase && holds_phrase(offer))
            });
            offers
        };
        // A word without an ending is its own stem, so it matches whichever way a server reads it.
        let merit = |offer: &Vec<Token>| match purpose {
            Purpose::Excluded => {
                let is_short = lexicon.rank(offer[1]) <= SHORT_STEMS;
                (offer[1].ending == ending, offer[0].ending == 0 && is_short, offer[0].word)
            }
            Purpose::Seam => (offer[1].ending == 0, offer[0].ending == 0, offer[0].word.max(offer[1].word)),
            Purpose::Reversed | Purpose::Gapped => (true, true, offer[0].word.min(offer[1].word)),
            Purpose::Pages => {
                let wanted = if nth % 4 < 2 { self.paged_rank } else { 1 };
                (true, true, u32::MAX - lexicon.rank(offer[0]).abs_diff(wanted))
            }
            _ => (offer[0].ending == ending, true, offer[0].word),
        };
        let what = format!("the directed query `{purpose}`");
        let best = quotes.sample(rng, CANDIDATES, &what, |_, tokens| offers(tokens).into_iter().max_by_key(merit))?;
        let question = Question::spelled(class, lexicon, &best.into_iter().max_by_key(merit).expect("there is one"));
        Ok(if purpose == Purpose::Capitals {
            Question { text: question.text.to_uppercase(), ..question }
        } else {
            question
        })
    }

    /// A word with as many hidden matches as can be had before its newest readable one.
    fn mostly_hidden(&self, rng: &mut impl Rng, searcher: u32, nth: u32) -> Result<Question> {
        let corpus = self.corpus;
        let quotes = Quotes::new(corpus, searcher, language_in_turn(nth));
        let user = corpus.searcher(searcher);
        // Per family: its hidden uses so far, until a readable one comes.
        let mut hidden = HashMap::new();
        let mut sentence = Sentence::default();
        let mut best = None;
        for message in (0..corpus.scenario.corpus.messages).rev().take(NEWEST as usize).map(MessageIndex) {
            let placement = corpus.placer.place(message);
            if placement.language != quotes.lexicon.language {
                continue;
            }
            corpus.compose(message, &placement, &mut sentence);
            let is_hidden = !corpus.may_read_message(user, message, &placement);
            for token in quotes.content_words(&sentence.tokens) {
                let uses = hidden.entry(token.word).or_insert(Some(0));
                if is_hidden {
                    *uses = uses.map(|uses| uses + 1);
                } else if let Some(uses) = uses.take().filter(|uses| best.is_none_or(|(most, _)| *uses > most)) {
                    best = Some((uses, token));
                }
            }
        }
        match best {
            Some((_, token)) => Ok(Question::spelled(Class::OneWord, quotes.lexicon, &[token])),
            None => quotes.answerable(rng, Class::OneWord),
        }
    }
}

fn probe_term() -> Question {
    Question::new(Class::OneWord, None, PROBE_TERM.into())
}

fn language_in_turn(nth: u32) -> Language {
    Language::ALL[nth as usize % 2]
}

/// Deals the purposes out in turn. The probe term waits for a searcher who may read it; a request
/// that has nothing else left asks for words.
fn assign(corpus: &Corpus, plan: &Plan) -> Vec<(Purpose, u32)> {
    let world = &corpus.scenario.world;
    let probe_channel = corpus.world.channels.iter().find(|channel| channel.space_index.0 == world.probe_space());
    let probe_channel = probe_channel.expect("every space has a channel").channel_index;
    let rounds = 0..corpus.scenario.queries.per_purpose;
    let mut waiting: VecDeque<_> =
        rounds.flat_map(|nth| Purpose::of_searchers().iter().map(move |&purpose| (purpose, nth))).collect();
    let next = |request| {
        let searcher = plan.searcher(request);
        if searcher == world.searchers {
            return (Purpose::Outsider, plan.turn(request).0);
        }
        let reads_probe = corpus.may_read(corpus.searcher(searcher), probe_channel);
        let fitting = waiting.iter().position(|(purpose, _)| reads_probe || *purpose != Purpose::ProbeTerm);
        fitting.and_then(|at| waiting.remove(at)).unwrap_or((Purpose::Words, request))
    };
    (0..plan.requests()).map(next).collect()
}
