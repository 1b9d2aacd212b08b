//! Gives queries of words their certain matches.

use std::collections::HashMap;
use std::hash::Hash;

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;
use searchbench_shared::artifacts::{Class, Query};
use searchbench_shared::index::{MessageIndex, ThreadIndex, UserIndex};
use searchbench_shared::truth::{Dictionary, Pattern, Prefixes, Title};

use crate::corpus::Corpus;
use crate::matcher::{Matcher, Members, Pass, blocks};
use crate::output::Output;

pub(super) struct Counter<'a> {
    corpus: &'a Corpus<'a>,
    output: &'a Output<'a>,
    dictionary: Dictionary,
}

/// Who asks what. Equal queries of searchers with the same rights are counted once.
type Asked<P> = IndexSet<(UserIndex, P)>;

impl<'a> Counter<'a> {
    pub(super) fn new(corpus: &'a Corpus, output: &'a Output) -> Self {
        Self { corpus, output, dictionary: Dictionary::new(corpus.words()) }
    }

    /// Gives each query its truth, with one `pass` over the messages.
    pub(super) fn fill(&self, queries: Vec<&mut Query>, pass: &mut impl Pass) -> Result<()> {
        let (of_titles, of_messages) = queries
            .into_iter()
            .filter(|query| !matches!(query.class, Class::NoQuery | Class::Logged))
            .partition(|query| query.class.is_prefix());
        let pattern = |query: &Query| Pattern::new(&self.dictionary, query.class, &query.query, query.language);
        self.fill_with(of_messages, pattern, |asked| pass(&Matcher::new(asked.iter().collect(), &self.corpus.rights)))?;
        self.fill_with(of_titles, |query| Ok(Prefixes::new(&query.query)), |asked| self.titles(asked))
    }

    fn fill_with<P: Hash + Eq + Send>(
        &self,
        queries: Vec<&mut Query>,
        read: impl Fn(&Query) -> Result<P> + Sync,
        count: impl FnOnce(&Asked<P>) -> Result<Vec<Members>>,
    ) -> Result<()> {
        let rights = &self.corpus.rights;
        let keys = queries.par_iter().map(|query| Ok((rights.first_peer(query.searcher_index), read(query)?)));
        let mut asked = Asked::new();
        let places = Vec::from_iter(keys.collect::<Result<Vec<_>>>()?.into_iter().map(|key| asked.insert_full(key).0));
        let found = count(&asked)?;
        let fill =
            |(query, at): (&mut Query, usize)| (query.must_count, query.must) = (found[at].count, found[at].newest());
        queries.into_par_iter().zip(places).for_each(fill);
        Ok(())
    }

    fn titles(&self, asked: &Asked<Prefixes>) -> Result<Vec<Members>> {
        let mut groups: HashMap<_, Vec<_>> = HashMap::new();
        asked.iter().enumerate().for_each(|(at, (_, prefixes))| groups.entry(prefixes.anchor()).or_default().push(at));
        let corpus = self.corpus;
        let nothing = || vec![Members::default(); asked.len()];
        let read = |mut found: Vec<Members>, block: std::ops::Range<u32>| {
            self.output.advance(0)?;
            for post in block {
                let placement = corpus.placer.place(MessageIndex(post));
                let title = Title::new(&corpus.title_text(ThreadIndex(post), placement.language), placement.language);
                let starts = title.words().flat_map(|word| (1..=word.len()).filter_map(|end| word.get(..end)));
                for &at in starts.filter_map(|start| groups.get(start)).flatten() {
                    let (searcher, prefixes) = &asked[at];
                    if corpus.may_read(*searcher, placement.channel) && prefixes.must(&title) {
                        found[at].add(post);
                    }
                }
            }
            Ok(found)
        };
        let posts = if asked.is_empty() { 0 } else { corpus.scenario.posts().try_into()? };
        blocks(posts).try_fold(nothing, read).try_reduce(nothing, |all, others| Ok(Members::join(all, others)))
    }
}
