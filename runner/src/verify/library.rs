//! The messages and posts that answers name, as the artifacts have them. Nothing here comes from an
//! answer but the ids that are looked up.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use rayon::prelude::*;
use searchbench_shared::artifacts::{Artifacts, Class, Language, Rights, VOCABULARY, Word, World};
use searchbench_shared::index::{MessageIndex, SpaceIndex, ThreadIndex, UserIndex};
use searchbench_shared::timeline::{Offset, Timeline};
use searchbench_shared::truth::{Dictionary, Pattern, Prefixes, Term, Title};
use uuid::Uuid;

/// A message or post.
pub(super) struct Entry<T> {
    index: u32,
    space: SpaceIndex,
    deleted: bool,
    text: T,
}

/// What a hit is to a searcher and their query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Unknown,
    Hidden,
    Deleted,
    /// It does not match, not even loosely.
    Neither,
    /// It matches only loosely.
    Near,
    May,
    Must,
}

/// Per hit: its standing, and its index if it has one.
pub(super) type Standings = Vec<(Standing, Option<u32>)>;

/// Leads from the ids that a server has to the indexes of the artifacts, and back.
#[derive(Clone, Copy)]
pub(super) struct Ids {
    pub(super) timeline: Timeline,
    pub(super) offset: Offset,
}

impl Ids {
    /// The corpus may lack a message of this index.
    pub(super) fn message_index(self, id: &str) -> Option<MessageIndex> {
        self.timeline.message_index(self.of_artifacts(id)?)
    }

    /// The id of a member of a query's *must*.
    pub(super) fn of_member(self, class: Class, index: u32) -> String {
        let (post, message) = (ThreadIndex(index), MessageIndex(index));
        let id =
            if class.is_prefix() { self.timeline.post_id(post, message) } else { self.timeline.message_id(message) };
        self.offset.id(id).to_string()
    }

    fn of_artifacts(self, id: &str) -> Option<Uuid> {
        Uuid::try_parse(id).ok().map(|id| self.offset.reversed().id(id))
    }
}

pub(super) struct Library {
    pub(super) ids: Ids,
    world: World,
    rights: Rights,
    dictionary: Dictionary,
    messages: Vec<Entry<Box<[Term]>>>,
    /// Per message of the corpus: its place in `messages`, if it is there.
    places: Vec<Option<NonZeroU32>>,
    posts: HashMap<Uuid, Entry<Title>>,
    /// The ids of the messages that the run wrote into the scratch space, which no searcher may read.
    pub(super) written: HashSet<String>,
}

impl Library {
    /// Reads the posts, and in one pass the messages that `is_named` picks by their index.
    pub(super) fn read(artifacts: &Artifacts, ids: Ids, is_named: &[bool]) -> Result<Self> {
        let (world, dictionary) = (artifacts.world()?, Dictionary::new(artifacts.corpus.read::<Word>(VOCABULARY)?));
        let space_of = |channel: u32| world.channels[channel as usize].space_index;
        let from_file = |file: &str| {
            let (mut messages, columns) =
                (Vec::new(), ["message_index", "channel_index", "language", "deleted", "content"]);
            for batch in artifacts.messages(file, Some(&columns))? {
                let batch = batch?;
                let [indexes, channels] =
                    ["message_index", "channel_index"].map(|name| batch[name].as_primitive::<UInt32Type>().values());
                let [languages, contents] = ["language", "content"].map(|name| batch[name].as_string::<i32>());
                for (row, &index) in indexes.iter().enumerate().filter(|(_, index)| is_named[**index as usize]) {
                    let text = dictionary.terms(contents.value(row), languages.value(row).parse()?)?.into();
                    let deleted = batch["deleted"].as_boolean().value(row);
                    messages.push(Entry { index, space: space_of(channels[row]), deleted, text });
                }
            }
            Ok(messages)
        };
        let messages = artifacts.message_files().into_par_iter().map(from_file).collect::<Result<Vec<_>>>()?;
        let posts = artifacts.threads()?.into_iter().filter_map(|thread| {
            let (text, space) = (Title::new(&thread.title?, thread.language?), space_of(thread.channel_index.0));
            Some((thread.id?, Entry { index: thread.thread_index.0, space, deleted: false, text }))
        });
        let (messages, posts) = (Vec::from_iter(messages.into_iter().flatten()), posts.collect());
        let mut places = vec![None; is_named.len()];
        messages.iter().zip(1..).for_each(|(message, nth)| places[message.index as usize] = NonZeroU32::new(nth));
        Ok(Self { ids, rights: world.rights(), world, dictionary, messages, places, posts, written: HashSet::new() })
    }

    pub(super) fn judge(
        &self,
        searcher: UserIndex,
        query: (Class, &str, Option<Language>),
        hits: &[String],
    ) -> Result<Standings> {
        let mut standings = self.judge_loaded(searcher, query, hits)?;
        for (id, (standing, _)) in hits.iter().zip(&mut standings) {
            if *standing == Standing::Unknown && self.written.contains(id) {
                *standing = Standing::Hidden;
            }
        }
        Ok(standings)
    }

    fn judge_loaded(
        &self,
        searcher: UserIndex,
        (class, query, language): (Class, &str, Option<Language>),
        hits: &[String],
    ) -> Result<Standings> {
        if class.is_prefix() {
            let prefixes = Prefixes::new(query);
            let posts = hits.iter().map(|id| self.posts.get(&self.ids.of_artifacts(id)?));
            return Ok(self.standings(searcher, posts, |title| match title {
                _ if prefixes.must(title) => Standing::Must,
                _ if prefixes.may(title) => Standing::May,
                _ if prefixes.is_near(title) => Standing::Near,
                _ => Standing::Neither,
            }));
        }
        let messages = hits.iter().map(|id| {
            let nth = (*self.places.get(self.ids.message_index(id)?.at())?)?;
            Some(&self.messages[nth.get() as usize - 1])
        });
        if class == Class::Semantic {
            return Ok(self.standings(searcher, messages, |_| Standing::May));
        }
        let pattern = Pattern::new(&self.dictionary, class, query, language)?;
        Ok(self.standings(searcher, messages, |terms| match terms {
            _ if pattern.must(terms) => Standing::Must,
            _ if pattern.may(terms) => Standing::May,
            _ if pattern.is_near(terms, &self.dictionary) => Standing::Near,
            _ => Standing::Neither,
        }))
    }

    pub(super) fn name(&self, user: UserIndex) -> &str {
        self.world.users.get(user.at()).map_or("an unknown user", |user| &user.name)
    }

    fn standings<'a, T: 'a>(
        &self,
        searcher: UserIndex,
        entries: impl Iterator<Item = Option<&'a Entry<T>>>,
        by_text: impl Fn(&T) -> Standing,
    ) -> Standings {
        let standing = |entry: Option<&Entry<T>>| match entry {
            None => Standing::Unknown,
            Some(entry) if !self.rights.may_read(searcher, entry.space) => Standing::Hidden,
            Some(entry) if entry.deleted => Standing::Deleted,
            Some(entry) => by_text(&entry.text),
        };
        entries.map(|entry| (standing(entry), entry.map(|entry| entry.index))).collect()
    }
}
