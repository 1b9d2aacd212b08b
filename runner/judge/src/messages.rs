//! The messages that answers have named, as the corpus has them.

use std::num::NonZeroU32;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use rayon::prelude::*;
use searchbench_shared::artifacts::{Artifacts, lab_files};
use searchbench_shared::index::{ChannelIndex, MessageIndex, ThreadIndex};
use searchbench_shared::rights::Place;
use searchbench_shared::truth::{Dictionary, Term};

/// A file is searched for single messages so often. Then it is read whole, which costs about as much as those passes.
const MAX_PASSES: u32 = 4;

/// A message or post.
pub(crate) struct Item<T> {
    pub(crate) place: Place,
    pub(crate) deleted: bool,
    pub(crate) text: T,
}

impl<T> Item<T> {
    pub(crate) fn without_text(&self) -> Item<()> {
        Item { place: self.place, deleted: self.deleted, text: () }
    }
}

/// A message with its words as terms.
pub(crate) type Message = Item<Box<[Term]>>;

/// The messages that have been fetched so far. They grow with the corpus at most, never with the history.
pub(crate) struct Messages {
    files: Vec<MessageFile>,
    /// Per message of the corpus: its place in `fetched`, from 1, if it is there.
    places: Vec<Option<NonZeroU32>>,
    fetched: Vec<Message>,
}

struct MessageFile {
    name: String,
    /// The index of the first message after it.
    end: u32,
    passes: u32,
}

impl Messages {
    pub(crate) fn new(artifacts: &Artifacts) -> Self {
        let mut files = Vec::new();
        let mut end = 0;
        for name in artifacts.message_files() {
            end += artifacts.rows(name) as u32;
            files.push(MessageFile { name: name.into(), end, passes: 0 });
        }
        Self { files, places: vec![None; end as usize], fetched: vec![] }
    }

    /// The message of this index, if it has been fetched.
    pub(crate) fn get(&self, index: u32) -> Option<&Message> {
        Some(&self.fetched[self.places.get(index as usize).copied()??.get() as usize - 1])
    }

    /// Reads the messages of these `indexes` from the corpus, in one pass over each file that has any.
    pub(crate) fn fetch(&mut self, mut indexes: Vec<u32>, source: &Source) -> Result<()> {
        indexes.retain(|index| self.get(*index).is_none());
        indexes.sort_unstable();
        indexes.dedup();
        let mut passes = Vec::new();
        let mut rest = indexes.as_slice();
        for file in &mut self.files {
            let inside;
            (inside, rest) = rest.split_at(rest.partition_point(|index| *index < file.end));
            if !inside.is_empty() {
                file.passes += 1;
                passes.push((file.name.as_str(), (file.passes <= MAX_PASSES).then_some(inside)));
            }
        }
        let places = &self.places;
        let pass = |(file, only): (&str, Option<&[u32]>)| match only {
            Some(only) => source.read(file, |index| only.binary_search(&index).is_ok()),
            None => source.read(file, |index| places[index as usize].is_none()),
        };
        let read = passes.into_par_iter().map(pass).collect::<Result<Vec<_>>>()?;
        for (index, message) in read.into_iter().flatten() {
            self.fetched.push(message);
            self.places[index as usize] = NonZeroU32::new(self.fetched.len() as u32);
        }
        Ok(())
    }
}

/// What it takes to read messages.
pub(crate) struct Source<'a> {
    pub(crate) artifacts: &'a Artifacts,
    pub(crate) dictionary: &'a Dictionary,
}

impl Source<'_> {
    fn read(&self, file: &str, is_wanted: impl Fn(u32) -> bool) -> Result<Vec<(u32, Message)>> {
        let columns = ["message_index", "channel_index", "thread_index", "language", "deleted", "content"];
        let mut messages = Vec::new();
        for batch in self.artifacts.messages(file, Some(&columns))? {
            let batch = batch?;
            let indexes = batch["message_index"].as_primitive::<UInt32Type>().values();
            let channels = batch["channel_index"].as_primitive::<UInt32Type>();
            let threads = batch["thread_index"].as_primitive::<UInt32Type>();
            let languages = batch["language"].as_string::<i32>();
            let contents = batch["content"].as_string::<i32>();
            let deleted = batch["deleted"].as_boolean();
            for (row, &index) in indexes.iter().enumerate().filter(|(_, index)| is_wanted(**index)) {
                // No query of a schedule has a word of the lab.
                let content = if file == lab_files::MESSAGES { "" } else { contents.value(row) };
                let text = self.dictionary.terms(content, languages.value(row).parse()?)?.into();
                let place = Place {
                    channel: ChannelIndex(channels.value(row)),
                    thread: ThreadIndex(threads.value(row)),
                    message: Some(MessageIndex(index)),
                };
                messages.push((index, Item { place, deleted: deleted.value(row), text }));
            }
        }
        Ok(messages)
    }
}
