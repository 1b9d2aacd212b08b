//! Holds each message against many queries at once, and counts their certain matches.

use anyhow::Result;
use rayon::prelude::*;
use searchbench_shared::artifacts::{Query, Rights};
use searchbench_shared::index::{MessageIndex, UserIndex};
use searchbench_shared::truth::{Pattern, Term};

use crate::placement::Placement;
use crate::text::Sentence;
use crate::{Corpus, Output};

/// The messages or posts that one task reads.
const BLOCK: u32 = 1 << 12;

/// The members of one *must*.
#[derive(Clone, Default)]
pub(crate) struct Members {
    pub(crate) count: u32,
    /// They include the newest [`Query::LISTED`].
    listed: Vec<u32>,
}

impl Members {
    /// Members come oldest first, and one may come several times in a row.
    pub(crate) fn add(&mut self, index: u32) {
        if self.listed.last() != Some(&index) {
            if self.listed.len() == 2 * Query::LISTED {
                self.listed.drain(..Query::LISTED);
            }
            self.count += 1;
            self.listed.push(index);
        }
    }

    /// The newest, newest first.
    pub(crate) fn newest(&self) -> Vec<u32> {
        let mut newest = self.listed.clone();
        newest.sort_unstable_by(|a, b| b.cmp(a));
        newest.truncate(Query::LISTED);
        newest
    }

    /// What two threads have found for the same queries.
    pub(crate) fn join(mut all: Vec<Self>, others: Vec<Self>) -> Vec<Self> {
        for (members, mut other) in all.iter_mut().zip(others) {
            members.count += other.count;
            members.listed.append(&mut other.listed);
        }
        all
    }
}

/// The indexes below `count` in blocks. Each thread takes them in rising order.
pub(crate) fn blocks(count: u32) -> impl ParallelIterator<Item = std::ops::Range<u32>> {
    (0..count).step_by(BLOCK as usize).map(move |start| start..count.min(start + BLOCK)).par_bridge()
}

/// Queries, by the rarest word of each.
pub(crate) struct Matcher<'a> {
    queries: Vec<&'a (UserIndex, Pattern)>,
    rights: &'a Rights,
    /// Per term: its slot, or 0 if it is no query's anchor.
    slots: Vec<u32>,
    /// Per slot: the queries whose rarest term it is, each with the slot of its next rarest.
    candidates: Vec<Vec<(u32, u32)>>,
}

impl<'a> Matcher<'a> {
    pub(crate) fn new(queries: Vec<&'a (UserIndex, Pattern)>, rights: &'a Rights) -> Self {
        let terms = queries.iter().map(|(_, pattern)| pattern.anchors()[0].at() + 1).max().unwrap_or(0);
        let (mut slots, mut candidates) = (vec![0; terms], vec![vec![]]);
        for ((_, pattern), query) in queries.iter().zip(0..) {
            let [rarest, next] = pattern.anchors().map(|term| {
                if slots[term.at()] == 0 {
                    slots[term.at()] = candidates.len() as u32;
                    candidates.push(vec![]);
                }
                slots[term.at()]
            });
            candidates[rarest as usize].push((next, query));
        }
        Self { queries, rights, slots, candidates }
    }

    /// A count of no message yet, for one thread.
    pub(crate) fn count(&self) -> Count<'_> {
        let (found, last_in) = (self.nothing(), vec![u32::MAX; self.candidates.len()]);
        Count { matcher: self, found, last_in, terms: vec![], slots: vec![] }
    }

    /// No member for any query.
    pub(crate) fn nothing(&self) -> Vec<Members> {
        vec![Members::default(); self.queries.len()]
    }

    /// Counts the whole corpus, without spelling it.
    pub(crate) fn scan(&'a self, corpus: &Corpus, output: &Output) -> Result<Vec<Members>> {
        let read = |mut count: Count<'a>, block: std::ops::Range<u32>| {
            output.advance(0)?;
            let mut sentence = Sentence::default();
            for message in block.map(MessageIndex) {
                let placement = corpus.placer.place(message);
                corpus.compose(message, &placement, &mut sentence);
                count.add(corpus, message, &placement, &sentence);
            }
            anyhow::Ok(count)
        };
        let counts = blocks(if self.queries.is_empty() { 0 } else { corpus.scenario.corpus.messages })
            .try_fold(|| self.count(), read)
            .collect::<Result<Vec<_>>>()?;
        Ok(counts.into_iter().map(|count| count.found).fold(self.nothing(), Members::join))
    }
}

/// The matches among the messages that one thread has seen.
pub(crate) struct Count<'a> {
    matcher: &'a Matcher<'a>,
    pub(crate) found: Vec<Members>,
    /// Per slot: the last message that had its term.
    last_in: Vec<u32>,
    terms: Vec<Term>,
    slots: Vec<u32>,
}

impl Count<'_> {
    /// Takes a message that is newer than those before.
    pub(crate) fn add(&mut self, corpus: &Corpus, message: MessageIndex, placement: &Placement, sentence: &Sentence) {
        let (Self { matcher, found, last_in, terms, slots }, lexicon) =
            (self, corpus.vocabulary.of(placement.language));
        terms.clear();
        terms.extend(sentence.tokens.iter().map(|&token| lexicon.term(token)));
        slots.resize(terms.len(), 0);
        // Which words are anchors cannot be predicted, so they are picked out without a branch.
        let mut anchors = 0;
        for term in terms.iter() {
            let slot = matcher.slots.get(term.at()).copied().unwrap_or(0);
            (slots[anchors], last_in[slot as usize]) = (slot, message.0);
            anchors += usize::from(slot > 0);
        }
        for &slot in &slots[..anchors] {
            for &(next, query) in &matcher.candidates[slot as usize] {
                let (searcher, pattern) = matcher.queries[query as usize];
                if last_in[next as usize] == message.0
                    && matcher.rights.may_read(*searcher, placement.space)
                    && pattern.must(terms)
                {
                    found[query as usize].add(message.0);
                }
            }
        }
    }
}
