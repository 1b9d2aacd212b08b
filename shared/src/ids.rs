//! From the ids that a server holds after a load to the indexes of the artifacts, and back.

use std::ops::Range;

use uuid::Uuid;

use crate::artifacts::Artifacts;
use crate::index::{MessageIndex, ThreadIndex};
use crate::timeline::{Micros, Offset, Timeline};

/// The hexadecimal digits that all ids of a load have in common.
pub const COMMON_DIGITS: Range<usize> = 12..22;

/// What an id stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identified {
    /// A message.
    Message(MessageIndex),
    /// A post, which the artifacts may lack.
    Post(ThreadIndex),
}

/// The ids of one load. Those who use it need not know that an id holds its index.
#[derive(Clone, Copy, Debug)]
pub struct LoadedIds {
    timeline: Timeline,
    offset: Offset,
    messages: u32,
}

impl LoadedIds {
    /// The ids of `artifacts`, after a load that moved them by `offset`.
    pub fn new(artifacts: &Artifacts, offset: Offset) -> Self {
        let rows = artifacts.message_files().into_iter().map(|file| artifacts.rows(file));
        let messages = rows.fold(0, u64::saturating_add).try_into().unwrap_or(u32::MAX);
        Self::on(artifacts.timeline, offset, messages)
    }

    /// The ids of so many `messages` on `timeline`, after such a load.
    pub fn on(timeline: Timeline, offset: Offset, messages: u32) -> Self {
        Self { timeline, offset, messages }
    }

    /// How many messages there are, those of the scratch space and the lab included.
    #[inline]
    pub fn messages(&self) -> u32 {
        self.messages
    }

    /// The message, of the corpus, the scratch space or the lab, that was loaded with this id.
    #[inline]
    pub fn message(&self, id: &str) -> Option<MessageIndex> {
        let loaded = Uuid::try_parse(id).ok()?;
        let message = self.timeline.message_index(self.offset.reversed().id(loaded))?;
        (message.0 < self.messages).then_some(message)
    }

    /// What has this id as it was loaded, or as the artifacts have it. The latter is a message's `client_msg_id`.
    pub fn identify(&self, id: Uuid) -> Option<Identified> {
        [self.offset.reversed().id(id), id].into_iter().find_map(|id| match self.timeline.message_index(id) {
            Some(message) => (message.0 < self.messages).then_some(Identified::Message(message)),
            None => self.timeline.post_index(id).map(Identified::Post),
        })
    }

    /// The time that a message was loaded with.
    pub fn time_of(&self, message: MessageIndex) -> Micros {
        self.offset.time(self.timeline.created_at(message))
    }

    /// The id that a message was loaded with.
    pub fn of_message(&self, message: MessageIndex) -> Uuid {
        self.offset.id(self.timeline.message_id(message))
    }

    /// The id that a post of the corpus was loaded with. Message `i` opens post `i`.
    pub fn of_post(&self, post: ThreadIndex) -> Uuid {
        self.offset.id(self.timeline.post_id(post, MessageIndex(post.0)))
    }
}
