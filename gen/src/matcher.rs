//! Holds each message against many queries at once, and counts their certain matches.

use std::collections::HashMap;

use anyhow::Result;
use rayon::prelude::*;
use searchbench_shared::artifacts::Query;
use searchbench_shared::index::{AudienceIndex, MessageIndex, UserIndex};
use searchbench_shared::rights::Rights;
use searchbench_shared::truth::{Pattern, Term};

use crate::corpus::Corpus;
use crate::output::Output;
use crate::placement::Placement;
use crate::text::Sentence;

/// The messages or posts that one task reads.
const BLOCK: u32 = 1 << 12;
const SLOTS_PER_QUERY: usize = 4;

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

/// Queries, by the rarest word of each. Nearly all are ruled out without a branch, which could not be predicted.
pub(crate) struct Matcher<'a> {
    queries: Vec<&'a (UserIndex, Pattern)>,
    rights: &'a Rights,
    /// Per slot: the queries whose rarest term has it, and all their audiences.
    candidates: Vec<Vec<Candidate>>,
    audiences: Vec<Audiences>,
}

/// Goes through all messages, and returns each query's matches.
pub(crate) trait Pass: FnMut(&Matcher) -> Result<Vec<Members>> {}

impl<F: FnMut(&Matcher) -> Result<Vec<Members>>> Pass for F {}

/// Terms share slots, so that the tables stay in the processor's cache. `slots` is a power of two.
fn slot(term: Term, slots: usize) -> usize {
    term.at() & (slots - 1)
}

/// A set of audiences, in which those that are 63 apart count as one.
type Audiences = u64;

/// The last bit stands for the shared messages. Any searcher may be able to read one, whatever its audience.
const SHARED: Audiences = 1 << (Audiences::BITS - 1);

fn bit(audience: AudienceIndex) -> Audiences {
    1 << (audience.0 % (Audiences::BITS - 1))
}

#[derive(Clone)]
struct Candidate {
    query: u32,
    /// The slot of its next rarest term.
    next: u32,
    audiences: Audiences,
}

impl<'a> Matcher<'a> {
    pub(crate) fn new(queries: Vec<&'a (UserIndex, Pattern)>, rights: &'a Rights) -> Self {
        let slots = (SLOTS_PER_QUERY * queries.len()).next_power_of_two();
        let mut candidates = vec![vec![]; slots];
        let mut known = HashMap::new();
        for ((searcher, pattern), query) in queries.iter().zip(0..) {
            let [rarest, next] = pattern.anchors().map(|term| slot(term, slots) as u32);
            let readable = || rights.audiences(*searcher).iter().fold(SHARED, |all, audience| all | bit(*audience));
            candidates[rarest as usize].push(Candidate {
                query,
                next,
                audiences: *known.entry(searcher).or_insert_with(readable),
            });
        }
        let audiences =
            candidates.iter().map(|of_slot| of_slot.iter().fold(0, |all, one| all | one.audiences)).collect();
        Self { queries, rights, candidates, audiences }
    }

    /// A count of no message yet, for one thread.
    pub(crate) fn count(&self) -> Count<'_> {
        let (found, last_in) = (self.nothing(), vec![u32::MAX; self.candidates.len()]);
        Count { matcher: self, found, last_in, terms: vec![], slots: vec![], left: vec![0; self.queries.len()] }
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
            let mut source = String::new();
            for message in block.map(MessageIndex) {
                let placement = corpus.placer.place(message);
                corpus.compose(message, &placement, &mut sentence);
                corpus.compose_code(message, &placement, &mut source);
                count.add(corpus, message, &placement, &sentence, &source)?;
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
    /// Per slot: the last message that had one of its terms.
    last_in: Vec<u32>,
    terms: Vec<Term>,
    slots: Vec<usize>,
    /// The queries of one slot that are not ruled out.
    left: Vec<u32>,
}

impl Count<'_> {
    /// Takes a message that is newer than those before. `source` is its code, if it has any.
    pub(crate) fn add(
        &mut self,
        corpus: &Corpus,
        message: MessageIndex,
        placement: &Placement,
        sentence: &Sentence,
        source: &str,
    ) -> Result<()> {
        let Self { matcher, found, last_in, terms, slots, left } = self;
        let audience = matcher.rights.audience(placement.channel);
        let place = placement.place_of(message);
        let is_shared = !matcher.rights.shared_with(place).is_empty();
        let audience_bit = if is_shared { SHARED } else { bit(audience) };
        let lexicon = corpus.vocabulary.of(placement.language);
        let mut anchors = 0;
        terms.clear();
        terms.extend(sentence.tokens.iter().map(|&token| lexicon.term(token)));
        if let Some(code) = &corpus.code {
            code.names.add_terms(source, terms)?;
        }
        slots.resize(terms.len(), 0);
        for term in terms.iter() {
            let slot = slot(*term, last_in.len());
            (slots[anchors], last_in[slot]) = (slot, message.0);
            anchors += usize::from(matcher.audiences[slot] & audience_bit != 0);
        }
        for &slot in &slots[..anchors] {
            let mut count = 0;
            for candidate in &matcher.candidates[slot] {
                left[count] = candidate.query;
                count += usize::from(
                    (last_in[candidate.next as usize] == message.0) & (candidate.audiences & audience_bit != 0),
                );
            }
            for &query in &left[..count] {
                let (searcher, pattern) = matcher.queries[query as usize];
                // The cheapest test comes first, and the exact one last.
                let is_in_reach = is_shared || matcher.rights.may_read(*searcher, audience);
                if is_in_reach && pattern.must(terms) && matcher.rights.may_read_at(*searcher, place) {
                    found[query as usize].add(message.0);
                }
            }
        }
        Ok(())
    }
}
