//! Counts the certain matches of many queries in one pass over the corpus.

use std::collections::HashMap;
use std::hash::Hash;

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;
use searchbench_shared::artifacts::{Class, Query, Rights};
use searchbench_shared::index::{MessageIndex, ThreadIndex, UserIndex};
use searchbench_shared::truth::{Dictionary, Pattern, Prefixes, Title};

use crate::text::Sentence;
use crate::{Corpus, Output};

/// The messages or posts that one task reads.
const BLOCK: u32 = 1 << 15;

pub(super) struct Counter<'a> {
    corpus: &'a Corpus<'a>,
    output: &'a Output<'a>,
    dictionary: Dictionary,
    rights: Rights,
}

/// The members of one *must*, added newest first.
#[derive(Clone, Default)]
struct Members {
    count: u32,
    listed: Vec<u32>,
    last: Option<u32>,
}

impl Members {
    /// A message comes once for each use of the query's anchor.
    fn add(&mut self, index: u32) {
        if self.last.replace(index) != Some(index) {
            self.extend(1, &[index]);
        }
    }

    fn extend(&mut self, count: u32, older: &[u32]) {
        self.count += count;
        self.listed.extend(older.iter().take(Query::LISTED - self.listed.len()));
    }
}

/// Who asks what. Equal queries of one searcher are counted once.
type Asked<P> = IndexSet<(UserIndex, P)>;

impl<'a> Counter<'a> {
    pub(super) fn new(corpus: &'a Corpus, output: &'a Output) -> Self {
        Self { corpus, output, dictionary: Dictionary::new(corpus.vocabulary.rows()), rights: corpus.world.rights() }
    }

    /// Gives each query its truth.
    pub(super) fn fill(&self, queries: Vec<&mut Query>) -> Result<()> {
        let (of_titles, of_messages) = queries
            .into_iter()
            .filter(|query| query.class != Class::NoQuery)
            .partition(|query| query.class.is_prefix());
        let pattern = |query: &Query| Pattern::new(&self.dictionary, query.class, &query.query, query.language);
        fill(of_messages, pattern, |asked| self.messages(asked))?;
        fill(of_titles, |query| Ok(Prefixes::new(&query.query)), |asked| self.titles(asked))
    }

    fn messages(&self, asked: &Asked<Pattern>) -> Result<Vec<Members>> {
        // Per term: 0, or the position of its group of queries.
        let terms = asked.iter().map(|(_, pattern)| pattern.anchor().at() + 1).max().unwrap_or(0);
        let (mut group_of, mut groups) = (vec![0u32; terms], vec![vec![]]);
        for (at, (_, pattern)) in asked.iter().enumerate() {
            let group = &mut group_of[pattern.anchor().at()];
            if *group == 0 {
                *group = groups.len() as u32;
                groups.push(vec![]);
            }
            groups[*group as usize].push(at);
        }
        let corpus = self.corpus;
        self.scan(corpus.scenario.corpus.messages, asked.len(), |block, found| {
            let (mut sentence, mut terms) = (Sentence::default(), Vec::new());
            for message in block.map(MessageIndex) {
                let placement = corpus.placer.place(message);
                corpus.compose(message, &placement, &mut sentence);
                let lexicon = corpus.vocabulary.of(placement.language);
                terms.clear();
                terms.extend(sentence.tokens.iter().map(|&token| lexicon.term(token)));
                for term in &terms {
                    for &at in group_of.get(term.at()).map_or(&[][..], |&group| &groups[group as usize]) {
                        let (searcher, pattern) = &asked[at];
                        if self.rights.may_read(*searcher, placement.space) && pattern.must(&terms) {
                            found[at].add(message.0);
                        }
                    }
                }
            }
        })
    }

    fn titles(&self, asked: &Asked<Prefixes>) -> Result<Vec<Members>> {
        let mut groups: HashMap<_, Vec<_>> = HashMap::new();
        asked.iter().enumerate().for_each(|(at, (_, prefixes))| groups.entry(prefixes.anchor()).or_default().push(at));
        let corpus = self.corpus;
        self.scan(corpus.scenario.posts().try_into()?, asked.len(), |block, found| {
            for post in block {
                let placement = corpus.placer.place(MessageIndex(post));
                let title = Title::new(&corpus.title_text(ThreadIndex(post), placement.language), placement.language);
                let starts = title.words().flat_map(|word| (1..=word.len()).filter_map(|end| word.get(..end)));
                for &at in starts.filter_map(|start| groups.get(start)).flatten() {
                    let (searcher, prefixes) = &asked[at];
                    if self.rights.may_read(*searcher, placement.space) && prefixes.must(&title) {
                        found[at].add(post);
                    }
                }
            }
        })
    }

    /// Has `read` go through the indexes below `count`, block by block and newest first.
    fn scan(
        &self,
        count: u32,
        queries: usize,
        read: impl Fn(&mut dyn Iterator<Item = u32>, &mut [Members]) + Sync,
    ) -> Result<Vec<Members>> {
        let empty = || vec![Members::default(); queries];
        let blocks = (0..if queries == 0 { 0 } else { count.div_ceil(BLOCK) }).into_par_iter().rev();
        let read_block = |mut found: Vec<Members>, block: u32| {
            self.output.advance(0)?;
            read(&mut (block * BLOCK..count.min((block + 1) * BLOCK)).rev(), &mut found);
            Ok(found)
        };
        blocks.try_fold(empty, read_block).try_reduce(empty, |mut newer, older| {
            newer.iter_mut().zip(older).for_each(|(newer, older)| newer.extend(older.count, &older.listed));
            Ok(newer)
        })
    }
}

fn fill<P: Hash + Eq>(
    queries: Vec<&mut Query>,
    read: impl Fn(&Query) -> Result<P>,
    count: impl FnOnce(&Asked<P>) -> Result<Vec<Members>>,
) -> Result<()> {
    let mut asked = Asked::new();
    let places = queries.iter().map(|query| Ok(asked.insert_full((query.searcher_index, read(query)?)).0));
    let places = places.collect::<Result<Vec<_>>>()?;
    let found = count(&asked)?;
    for (query, at) in queries.into_iter().zip(places) {
        (query.must_count, query.must) = (found[at].count, found[at].listed.clone());
    }
    Ok(())
}
