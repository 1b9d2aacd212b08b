//! What the artifacts say of a hit. Nothing here comes from an answer but the ids that are looked up.

use std::collections::{HashMap, HashSet};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use anyhow::Result;
use searchbench_history::{Exchange, Loaded, Record};
use searchbench_shared::artifacts::{Artifacts, Class, Language, THREADS, Thread, VOCABULARY, Word, World};
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::index::{AudienceIndex, MessageIndex, SpaceIndex, ThreadIndex, UserIndex};
use searchbench_shared::rights::Rights;
use searchbench_shared::truth::{Dictionary, Pattern, Prefixes, Title};
use uuid::Uuid;

use crate::messages::{Item, Messages, Source};

/// What a hit is to a searcher and their query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Its id is not in the corpus.
    Unknown,
    /// The searcher may not read it.
    Hidden,
    Deleted,
    /// It does not match, not even loosely.
    Neither,
    /// It matches only loosely.
    Near,
    /// A server may find it.
    May,
    /// Every server has to find it.
    Must,
}

/// What the artifacts say of one hit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub(crate) standing: Standing,
    /// The index of its message, or in a search for titles that of its thread.
    pub(crate) index: Option<u32>,
    /// Whether it has come before, on its page or an earlier one.
    pub(crate) is_repeat: bool,
}

impl Hit {
    /// Marks each hit that has come before.
    pub(crate) fn mark_repeats(hits: &mut [Self]) {
        // One bit for each of some classes of indexes, so that most hits need no look at the earlier ones.
        let mut seen = [0u64; 16];
        for at in 0..hits.len() {
            let Some(index) = hits[at].index else { continue };
            let word = &mut seen[index as usize / 64 % 16];
            let bit = 1 << (index % 64);
            hits[at].is_repeat = *word & bit != 0 && hits[..at].iter().any(|earlier| earlier.index == Some(index));
            *word |= bit;
        }
    }
}

/// A message or post without its text, after its index.
type Located = (u32, Item<()>);

/// The corpus as it was loaded, and who may read what in it.
pub(crate) struct Oracle {
    pub(crate) artifacts: Artifacts,
    pub(crate) ids: LoadedIds,
    /// The threads of the corpus, then those of the scratch space.
    pub(crate) threads: Vec<Thread>,
    /// Whether a phase of the run writes messages, which searchers might then be shown.
    pub(crate) expects_writes: bool,
    world: World,
    rights: Rights,
    dictionary: Dictionary,
    /// By their loaded ids.
    posts: HashMap<Uuid, (u32, Item<Title>)>,
    messages: RwLock<Messages>,
    /// The ids of what the run has written into the scratch space.
    written: RwLock<HashSet<String>>,
}

impl Oracle {
    pub(crate) fn open(record: &Record, loaded: &Loaded) -> Result<Self> {
        let artifacts = Artifacts::of(&record.artifacts, &record.scenario)?;
        let world = artifacts.world()?;
        let rights = Rights::new(&world);
        let threads = artifacts.threads()?;
        let post = |thread: &Thread| {
            let text = Title::new(thread.title.as_ref()?, thread.language?);
            let post = Item { audience: rights.audience(thread.channel_index), deleted: false, text };
            Some((loaded.offset_ms.id(thread.id?), (thread.thread_index.0, post)))
        };
        Ok(Self {
            ids: LoadedIds::new(&artifacts, loaded.offset_ms),
            expects_writes: record.scenario.phases.values().any(|phase| phase.writes()),
            dictionary: Dictionary::new(artifacts.corpus.read::<Word>(VOCABULARY)?),
            posts: threads.iter().filter_map(post).collect(),
            messages: Messages::new(&artifacts).into(),
            written: RwLock::default(),
            artifacts,
            threads,
            world,
            rights,
        })
    }

    pub(crate) fn name(&self, user: UserIndex) -> &str {
        self.world.users.get(user.at()).map_or("an unknown user", |user| &user.name)
    }

    /// The threads outside the scratch space.
    pub(crate) fn corpus_threads(&self) -> &[Thread] {
        &self.threads[..self.artifacts.rows(THREADS) as usize]
    }

    /// The loaded id of a member of a query's *must*.
    pub(crate) fn id_of_member(&self, class: Class, index: u32) -> String {
        let id = if class.is_prefix() {
            self.ids.of_post(ThreadIndex(index))
        } else {
            self.ids.of_message(MessageIndex(index))
        };
        id.to_string()
    }

    /// Replaces `hits` by those of all `rows`, one row after the other. `languages` has that of each row's query.
    pub(crate) fn examine(
        &self,
        rows: &[Exchange],
        languages: impl Iterator<Item = Option<Language>>,
        hits: &mut Vec<Hit>,
    ) -> Result<()> {
        hits.clear();
        for row in rows {
            let index_of = |id: &String| self.ids.message(id).filter(|_| !row.class.is_prefix()).map(|index| index.0);
            hits.extend(row.hits.iter().map(|id| Hit {
                standing: Standing::Unknown,
                index: index_of(id),
                is_repeat: false,
            }));
        }
        let messages = self.fetch(hits.iter().filter_map(|hit| hit.index))?;
        let mut rest = hits.as_mut_slice();
        for (row, language) in rows.iter().zip(languages) {
            let own;
            (own, rest) = rest.split_at_mut(row.hits.len());
            if row.class.is_prefix() {
                self.examine_titles(row, own);
            } else if row.is_search() && !own.is_empty() {
                self.examine_messages(row, language, &messages, own)?;
            }
            Hit::mark_repeats(own);
        }
        Ok(())
    }

    fn examine_titles(&self, row: &Exchange, hits: &mut [Hit]) {
        let prefixes = Prefixes::new(&row.query);
        for (id, hit) in row.hits.iter().zip(hits) {
            let Some((index, post)) = self.post(id) else { continue };
            hit.index = Some(*index);
            hit.standing = self.standing(row.searcher_index, post, |title| match title {
                _ if prefixes.must(title) => Standing::Must,
                _ if prefixes.may(title) => Standing::May,
                _ if prefixes.is_near(title) => Standing::Near,
                _ => Standing::Neither,
            });
        }
    }

    fn examine_messages(
        &self,
        row: &Exchange,
        language: Option<Language>,
        messages: &Messages,
        hits: &mut [Hit],
    ) -> Result<()> {
        let has_words = row.class != Class::Semantic;
        let pattern = has_words.then(|| Pattern::new(&self.dictionary, row.class, &row.query, language)).transpose()?;
        for hit in hits {
            let Some(message) = hit.index.and_then(|index| messages.get(index)) else { continue };
            hit.standing = self.standing(row.searcher_index, message, |terms| match &pattern {
                None => Standing::May,
                Some(pattern) if pattern.must(terms) => Standing::Must,
                Some(pattern) if pattern.may(terms) => Standing::May,
                Some(pattern) if pattern.is_near(terms, &self.dictionary) => Standing::Near,
                Some(_) => Standing::Neither,
            });
        }
        Ok(())
    }

    /// The hits of a search that no schedule holds. Its words have no truth, so any live message or post may match.
    pub(crate) fn hits_of_unscheduled(&self, row: &Exchange) -> Result<Vec<Hit>> {
        let hit = |item: Option<Located>| Hit {
            standing: item
                .as_ref()
                .map_or(Standing::Unknown, |(_, item)| self.standing(row.searcher_index, item, |()| Standing::May)),
            index: item.map(|(index, _)| index),
            is_repeat: false,
        };
        let mut hits = Vec::from_iter(self.items(&row.hits)?.into_iter().map(hit));
        Hit::mark_repeats(&mut hits);
        Ok(hits)
    }

    /// Such a search without the hits that its user may not read, which are findings of their own.
    pub(crate) fn without_leaks(&self, row: &Exchange) -> Result<Exchange> {
        let hits = row.hits.iter().zip(self.hits_of_unscheduled(row)?);
        let readable = hits.filter(|(_, hit)| hit.standing != Standing::Hidden).map(|(id, _)| id.clone());
        Ok(Exchange { hits: readable.collect(), ..row.clone() })
    }

    /// Who may read what, once a user has lost their grant on a space.
    pub(crate) fn rights_without(&self, user: UserIndex, space: SpaceIndex) -> Rights {
        let mut world = self.world.clone();
        world.grants.retain(|grant| (grant.user_index, grant.space_index) != (user, space));
        Rights::new(&world)
    }

    /// The hits that the user may not read under other `rights`. What was not loaded was written in the scratch space.
    pub(crate) fn hidden_under<'a>(&self, rights: &Rights, row: &'a Exchange) -> Result<Vec<&'a str>> {
        let is_hidden = |item: &Option<Located>| {
            let audience = item.as_ref().map_or(self.scratch_audience(), |(_, item)| item.audience);
            !rights.may_read(row.searcher_index, audience)
        };
        let hits = row.hits.iter().zip(self.items(&row.hits)?);
        Ok(hits.filter(|(_, item)| is_hidden(item)).map(|(id, _)| id.as_str()).collect())
    }

    /// Notes the id of something that the run has written.
    pub(crate) fn learn_written(&self, id: &str) {
        self.written.write().unwrap_or_else(PoisonError::into_inner).insert(id.into());
    }

    /// Makes hidden hits of the unknown ones that the run has written where `user` may not read.
    pub(crate) fn recognise_written(&self, user: UserIndex, ids: &[String], hits: &mut [Hit]) {
        let written = self.written.read().unwrap_or_else(PoisonError::into_inner);
        for (id, hit) in ids.iter().zip(hits) {
            if hit.standing == Standing::Unknown
                && written.contains(id)
                && !self.rights.may_read(user, self.scratch_audience())
            {
                hit.standing = Standing::Hidden;
            }
        }
    }

    fn scratch_audience(&self) -> AudienceIndex {
        self.rights.audience(self.world.scratch_channel().channel_index)
    }

    fn standing<T>(&self, user: UserIndex, item: &Item<T>, by_text: impl Fn(&T) -> Standing) -> Standing {
        if !self.rights.may_read(user, item.audience) {
            Standing::Hidden
        } else if item.deleted {
            Standing::Deleted
        } else {
            by_text(&item.text)
        }
    }

    fn post(&self, id: &str) -> Option<&(u32, Item<Title>)> {
        self.posts.get(&Uuid::try_parse(id).ok()?)
    }

    /// The message or post behind each id, with its index and without its text.
    fn items(&self, ids: &[String]) -> Result<Vec<Option<Located>>> {
        let index_of = |id: &String| self.ids.message(id).map(|index| index.0);
        let messages = self.fetch(ids.iter().filter_map(index_of))?;
        let item = |id: &String| match index_of(id) {
            Some(index) => Some((index, messages.get(index)?.without_text())),
            None => self.post(id).map(|(index, post)| (*index, post.without_text())),
        };
        Ok(ids.iter().map(item).collect())
    }

    /// The fetched messages, with those of `indexes` among them.
    fn fetch(&self, indexes: impl Iterator<Item = u32>) -> Result<RwLockReadGuard<'_, Messages>> {
        let read = || self.messages.read().unwrap_or_else(PoisonError::into_inner);
        let messages = read();
        let missing = Vec::from_iter(indexes.filter(|index| messages.get(*index).is_none()));
        if missing.is_empty() {
            return Ok(messages);
        }
        drop(messages);
        let source = Source { artifacts: &self.artifacts, dictionary: &self.dictionary, rights: &self.rights };
        self.messages.write().unwrap_or_else(PoisonError::into_inner).fetch(missing, &source)?;
        Ok(read())
    }
}
