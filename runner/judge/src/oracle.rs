//! What the artifacts say of a hit. Nothing here comes from an answer but the ids that are looked up.

use std::collections::{HashMap, HashSet};
use std::slice;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use anyhow::{Context, Result, ensure};
use searchbench_history::{Exchange, LAB, Loaded, Matching, Part, Record, Sketch};
use searchbench_shared::access::RightsChange;
use searchbench_shared::artifacts::{
    Artifacts, Class, Lab, Language, Query, Role, Switch, Thread, VOCABULARY, Word, World,
};
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::index::{AudienceIndex, MessageIndex, SpaceIndex, ThreadIndex, UserIndex};
use searchbench_shared::rights::{Explanation, Place, Rights};
use searchbench_shared::truth::{Dictionary, Pattern, Prefixes, Title};
use uuid::Uuid;

use crate::lab_rights::{LabRights, State};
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
    /// It has a word that is near one of the query's.
    Near,
    /// It has the query's words as parts of longer ones.
    Within,
    /// A server may find it.
    May,
    /// Every server has to find it.
    Must,
}

impl Standing {
    /// Whether it is that of a readable item which a server that matches in this way has no reason to find.
    pub(crate) fn is_false(self, matching: Matching) -> bool {
        match matching {
            Matching::Exact => matches!(self, Self::Neither | Self::Near | Self::Within),
            Matching::Substring => matches!(self, Self::Neither | Self::Near),
            Matching::Typos | Matching::Loose => self == Self::Neither,
            Matching::Embedding => false,
        }
    }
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
    /// The threads of the corpus, the scratch space and the lab.
    pub(crate) threads: Vec<Thread>,
    /// Whether a phase of the run writes messages, which searchers might then be shown.
    pub(crate) expects_writes: bool,
    pub(crate) world: World,
    /// The rights that hold in the phases.
    pub(crate) rights: Rights,
    lab_rights: LabRights,
    /// Whether a leak is explained. The findings of a run of format 1 stay as they were.
    explains: bool,
    dictionary: Dictionary,
    /// By their loaded ids.
    posts: HashMap<Uuid, (u32, Item<Title>)>,
    messages: RwLock<Messages>,
    /// The ids of what the run has written into the scratch space.
    written: RwLock<HashSet<String>>,
    /// The messages whose ids a workflow was given, and may have written into the scratch space.
    quoted: RwLock<HashSet<MessageIndex>>,
}

impl Oracle {
    pub(crate) fn open(record: &Record, loaded: &Loaded) -> Result<Self> {
        let mut artifacts = Artifacts::of(&record.artifacts, &record.scenario)?;
        if let Some(lab) = &loaded.lab {
            artifacts = artifacts.with_lab(&lab.key)?;
        }
        let world = artifacts.world()?;
        let rights = Rights::new(&world);
        let threads = artifacts.threads()?;
        let post = |thread: &Thread| {
            let text = Title::new(thread.title.as_ref()?, thread.language?);
            let first = artifacts.lab().and_then(|lab| lab.first_message(thread.thread_index));
            let message = first.map(|message| message.message_index);
            let place = Place { channel: thread.channel_index, thread: thread.thread_index, message };
            let post = Item { place, deleted: false, text };
            Some((loaded.offset_ms.id(thread.id?), (thread.thread_index.0, post)))
        };
        Ok(Self {
            ids: LoadedIds::new(&artifacts, loaded.offset_ms),
            expects_writes: record.scenario.phases.values().any(|phase| phase.writes()),
            dictionary: Dictionary::new(artifacts.corpus.read::<Word>(VOCABULARY)?),
            posts: threads.iter().filter_map(post).collect(),
            messages: Messages::new(&artifacts).into(),
            written: RwLock::default(),
            quoted: RwLock::default(),
            lab_rights: LabRights::default(),
            explains: !record.is_format_1(),
            artifacts,
            threads,
            world,
            rights,
        })
    }

    pub(crate) fn name(&self, user: UserIndex) -> &str {
        self.world.users.get(user.at()).map_or("an unknown user", |user| &user.name)
    }

    pub(crate) fn role(&self, user: UserIndex) -> Option<Role> {
        self.world.users.get(user.at()).map(|user| user.role)
    }

    /// The threads outside the scratch space.
    pub(crate) fn counted_threads(&self) -> Vec<&Thread> {
        let scratch = self.world.scratch_channel().channel_index;
        self.threads.iter().filter(|thread| thread.channel_index != scratch).collect()
    }

    /// The lab, for a row that needs one.
    pub(crate) fn lab(&self) -> Result<&Lab> {
        self.artifacts.lab().context("the history has a row of the lab, and the load has no lab")
    }

    /// The right of the lab that is taken by `change`.
    pub(crate) fn switch(&self, change: RightsChange) -> Result<&Switch> {
        let switch = self.lab()?.switches.iter().find(|switch| switch.change == change);
        switch.with_context(|| format!("the lab has no change `{change}`"))
    }

    /// Who may read what in the lab while the right of `lost` is taken, or while none is.
    pub(crate) fn lab_state(&self, lost: Option<&Switch>) -> Result<&State> {
        Ok(self.lab_rights.state(self.lab()?, &self.world, lost))
    }

    /// Who may read what in `phase`. The lab's public spaces are open in the lab alone.
    pub(crate) fn rights_in(&self, phase: &str) -> Result<(&World, &Rights)> {
        if phase != LAB {
            return Ok((&self.world, &self.rights));
        }
        self.lab_state(None).map(|State { world, rights }| (world, rights))
    }

    /// The loaded id by which a search of `class` names a message of the lab.
    pub(crate) fn id_in_lab(&self, class: Class, message: MessageIndex) -> String {
        let is_its_post = |(_, (_, post)): &(_, &(_, Item<Title>))| post.place.message == Some(message);
        let post = class.is_prefix().then(|| self.posts.iter().find(is_its_post)).flatten();
        post.map_or_else(|| self.ids.of_message(message), |(id, _)| *id).to_string()
    }

    /// Where the message or post behind each id was loaded.
    pub(crate) fn places(&self, ids: &[String]) -> Result<Vec<Option<Place>>> {
        Ok(self.items(ids)?.into_iter().map(|item| item.map(|(_, item)| item.place)).collect())
    }

    /// Where each of these messages was loaded.
    pub(crate) fn places_of(&self, indexes: &[MessageIndex]) -> Result<Vec<Place>> {
        ensure!(indexes.iter().all(|index| index.0 < self.ids.messages()), "the history names an unknown message");
        let messages = self.fetch(indexes.iter().map(|index| index.0))?;
        Ok(indexes.iter().filter_map(|index| Some(messages.get(index.0)?.place)).collect())
    }

    /// The words that the text of a hit of `class` may have: those of its post's title, and of its message if it is one.
    pub(crate) fn words_of(&self, class: Class, index: u32) -> Result<Sketch> {
        let mut sketch = Sketch::default();
        let mut thread = ThreadIndex(index);
        if !class.is_prefix() {
            let messages = self.fetch([index].into_iter())?;
            let message = messages.get(index).context("a hit is not in the corpus")?;
            let planted = message.text.iter().filter(|term| term.name_number().is_none());
            planted.for_each(|term| sketch.add(&self.dictionary.spell(*term)));
            let of_lab = self.artifacts.lab().and_then(|lab| lab.message(MessageIndex(index)));
            of_lab.iter().flat_map(|message| message.content.split(' ')).for_each(|word| sketch.add(word));
            thread = message.place.thread;
        }
        self.threads[thread.at()].title.iter().flat_map(|title| title.split(' ')).for_each(|word| sketch.add(word));
        Ok(sketch)
    }

    /// The row of a phase's schedule that `row` has asked again.
    pub(crate) fn scheduled(&self, phase: &str, row: &Exchange) -> Result<Query> {
        self.artifacts.schedule(phase)?.nth(row.query_index as usize).context("the schedule has no such query")?
    }

    /// Why `user` may not read the hit `id`, if that was loaded.
    pub(crate) fn explain(&self, user: UserIndex, id: &String) -> Result<Option<Explanation>> {
        let place = self.places(slice::from_ref(id))?.remove(0).filter(|_| self.explains);
        Ok(place.map(|place| Explanation::new(&self.world, &self.rights, user, place)))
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
        // One pass over the corpus also serves the messages that the answers mention.
        let mentions = rows.iter().flat_map(|row| &row.mentions.0).filter(|mention| mention.part == Part::Id);
        let mentioned = mentions.map(|mention| mention.index).filter(|index| *index < self.ids.messages());
        let messages = self.fetch(hits.iter().filter_map(|hit| hit.index).chain(mentioned))?;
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
            hit.standing = standing(&self.rights, row.searcher_index, post, |title| match title {
                _ if prefixes.must(title) => Standing::Must,
                _ if prefixes.may(title) => Standing::May,
                _ if prefixes.is_within(title) => Standing::Within,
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
        let has_words = !matches!(row.class, Class::Semantic | Class::Logged);
        let pattern = has_words.then(|| Pattern::new(&self.dictionary, row.class, &row.query, language)).transpose()?;
        for hit in hits {
            let Some(message) = hit.index.and_then(|index| messages.get(index)) else { continue };
            hit.standing = standing(&self.rights, row.searcher_index, message, |terms| match &pattern {
                None => Standing::May,
                Some(pattern) if pattern.must(terms) => Standing::Must,
                Some(pattern) if pattern.may(terms) => Standing::May,
                Some(pattern) if pattern.is_within(terms, &self.dictionary) => Standing::Within,
                Some(pattern) if pattern.is_near(terms, &self.dictionary) => Standing::Near,
                Some(_) => Standing::Neither,
            });
        }
        Ok(())
    }

    /// The hits of a search that no schedule holds. Its words have no truth, so any live message or post may match.
    pub(crate) fn hits_of_unscheduled(&self, row: &Exchange) -> Result<Vec<Hit>> {
        let (_, rights) = self.rights_in(&row.phase)?;
        let hit = |item: Option<Located>| Hit {
            standing: item
                .as_ref()
                .map_or(Standing::Unknown, |(_, item)| standing(rights, row.searcher_index, item, |()| Standing::May)),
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
        let is_hidden = |item: &Option<Located>| match item {
            Some((_, item)) => !rights.may_read_at(row.searcher_index, item.place),
            None => !rights.may_read(row.searcher_index, self.scratch_audience()),
        };
        let hits = row.hits.iter().zip(self.items(&row.hits)?);
        Ok(hits.filter(|(_, item)| is_hidden(item)).map(|(id, _)| id.as_str()).collect())
    }

    /// Notes the id of something that the run has written.
    pub(crate) fn learn_written(&self, id: &str) {
        self.written.write().unwrap_or_else(PoisonError::into_inner).insert(id.into());
    }

    /// Notes the id of a hit that a workflow was given.
    pub(crate) fn learn_quoted(&self, id: &str) {
        self.quoted.write().unwrap_or_else(PoisonError::into_inner).extend(self.ids.message(id));
    }

    /// Whether `user` may read a message into which a workflow may have written the id of `message`.
    pub(crate) fn is_quoted_to(&self, user: UserIndex, message: MessageIndex) -> bool {
        self.rights.may_read(user, self.scratch_audience())
            && self.quoted.read().unwrap_or_else(PoisonError::into_inner).contains(&message)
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
        let source = Source { artifacts: &self.artifacts, dictionary: &self.dictionary };
        self.messages.write().unwrap_or_else(PoisonError::into_inner).fetch(missing, &source)?;
        Ok(read())
    }
}

fn standing<T>(rights: &Rights, user: UserIndex, item: &Item<T>, by_text: impl Fn(&T) -> Standing) -> Standing {
    if !rights.may_read_at(user, item.place) {
        Standing::Hidden
    } else if item.deleted {
        Standing::Deleted
    } else {
        by_text(&item.text)
    }
}
