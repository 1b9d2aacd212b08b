//! Who may read what, by the artifacts alone. Nothing here comes from an answer.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use rayon::prelude::*;
use searchbench_shared::artifacts::{Artifacts, World};
use searchbench_shared::index::{SpaceIndex, UserIndex};
use searchbench_shared::timeline::{Offset, Timeline};
use uuid::Uuid;

/// A message or post that an answer names.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub(super) index: u32,
    pub(super) space: SpaceIndex,
    pub(super) deleted: bool,
}

pub(super) struct Access {
    world: World,
    readers: HashSet<(UserIndex, SpaceIndex)>,
    timeline: Timeline,
    /// Leads from a loaded id back to the artifacts'.
    back: Offset,
    /// Per message: its space, in 16 bits to keep a large corpus small, and whether it is deleted.
    messages: Vec<(u16, bool)>,
    posts: HashMap<Uuid, Hit>,
}

impl Access {
    pub(super) fn read(artifacts: &Artifacts, offset: Offset) -> Result<Self> {
        let world = artifacts.world()?;
        let space_of = |channel: u32| world.channels[channel as usize].space_index;
        let from_file = |file: &str| {
            let mut messages = Vec::new();
            for batch in artifacts.messages(file, Some(&["channel_index", "deleted"]))? {
                let batch = batch?;
                let channels = batch["channel_index"].as_primitive::<UInt32Type>().values();
                for (channel, deleted) in channels.iter().zip(batch["deleted"].as_boolean().values()) {
                    messages.push((u16::try_from(space_of(*channel).0)?, deleted));
                }
            }
            Ok(messages)
        };
        let messages = artifacts.message_files().into_par_iter().map(from_file).collect::<Result<Vec<_>>>()?.concat();
        let posts = artifacts.threads()?.into_iter().filter_map(|thread| {
            Some((
                thread.id?,
                Hit { index: thread.thread_index.0, space: space_of(thread.channel_index.0), deleted: false },
            ))
        });
        let (posts, readers) = (posts.collect(), world.readers());
        Ok(Self { world, readers, timeline: artifacts.timeline, back: offset.reversed(), messages, posts })
    }

    pub(super) fn message(&self, id: &str) -> Option<Hit> {
        let index = self.timeline.message_index(self.artifact_id(id)?)?;
        let &(space, deleted) = self.messages.get(index.at())?;
        Some(Hit { index: index.0, space: SpaceIndex(space.into()), deleted })
    }

    pub(super) fn post(&self, id: &str) -> Option<Hit> {
        self.posts.get(&self.artifact_id(id)?).copied()
    }

    pub(super) fn may_read(&self, user: UserIndex, space: SpaceIndex) -> bool {
        self.readers.contains(&(user, space))
    }

    pub(super) fn name(&self, user: UserIndex) -> &str {
        self.world.users.get(user.at()).map_or("an unknown user", |user| &user.name)
    }

    fn artifact_id(&self, id: &str) -> Option<Uuid> {
        Uuid::try_parse(id).ok().map(|id| self.back.id(id))
    }
}
