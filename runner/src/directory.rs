//! The world as the server knows it: each entity with what seeding captured for it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use minijinja::Value;
use searchbench_shared::artifacts::{Thread, World};
use searchbench_shared::index::{ChannelIndex, SpaceIndex, UserIndex};
use searchbench_shared::timeline::Offset;
use serde::{Deserialize, Serialize};

use crate::secrets::Secrets;
use crate::target::Scope;

/// The members that the artifacts give a space.
pub(crate) const SPACE_MEMBERS: [&str; 2] = ["index", "name"];
/// The members that the artifacts give a channel.
pub(crate) const CHANNEL_MEMBERS: [&str; 3] = ["index", "name", "kind"];
/// The members that the artifacts give a user.
pub(crate) const USER_MEMBERS: [&str; 5] = ["index", "name", "email", "role", "locale"];

const MAIN_THREAD_ID: &str = "main_thread_id";
const MAIN_THREAD_SEQ: &str = "main_thread_last_seq";
/// The captures that may be shown and saved. Any other counts as a secret.
const PUBLIC: [&str; 3] = ["id", MAIN_THREAD_ID, MAIN_THREAD_SEQ];

/// The members of one entity, as text.
pub(crate) type Members = BTreeMap<String, String>;

/// What seeding captured, per entity in the order of its index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Captures {
    pub(crate) setup: Members,
    pub(crate) spaces: Vec<Members>,
    pub(crate) channels: Vec<Members>,
    pub(crate) users: Vec<Members>,
}

impl Captures {
    /// The ids alone.
    pub(crate) fn public(&self) -> Self {
        let mut public = self.clone();
        let Self { setup, spaces, channels, users } = &mut public;
        for members in [setup].into_iter().chain(spaces).chain(channels).chain(users) {
            members.retain(|name, _| PUBLIC.contains(&name.as_str()));
        }
        public
    }

    pub(crate) fn add_to(&self, secrets: &Secrets) {
        let entities = [&self.setup].into_iter().chain(&self.spaces).chain(&self.channels).chain(&self.users);
        entities.for_each(|members| add_secrets(members, secrets));
    }
}

/// Registers the captures of one entity that are secret.
pub(crate) fn add_secrets(captured: &Members, secrets: &Secrets) {
    captured.iter().filter(|(name, _)| !PUBLIC.contains(&name.as_str())).for_each(|(_, value)| secrets.add(value));
}

/// Looks entities up for templates and for COPY.
pub(crate) struct Directory {
    pub(crate) world: World,
    /// It may still lack the entities that are not seeded yet.
    pub(crate) captures: Captures,
    secrets: Value,
}

impl Directory {
    pub(crate) fn new(world: World, captures: Captures, secrets: &Members) -> Self {
        Self { world, captures, secrets: secrets.clone().into() }
    }

    pub(crate) fn space(&self, index: SpaceIndex) -> Members {
        let space = &self.world.spaces[index.at()];
        members(SPACE_MEMBERS, [&index.0, &space.name], self.captures.spaces.get(index.at()))
    }

    pub(crate) fn channel(&self, index: ChannelIndex) -> Members {
        let channel = &self.world.channels[index.at()];
        members(CHANNEL_MEMBERS, [&index.0, &channel.name, &channel.kind], self.captures.channels.get(index.at()))
    }

    pub(crate) fn user(&self, index: UserIndex) -> Members {
        let user = &self.world.users[index.at()];
        let given: [&dyn ToString; 5] = [&index.0, &user.name, &user.email, &user.role, &user.locale];
        members(USER_MEMBERS, given, self.captures.users.get(index.at()))
    }

    /// The names that every template may use.
    pub(crate) fn scope(&self) -> Scope {
        let scratch = self.channel(self.world.scratch_channel().channel_index);
        let scope = Scope::default().with("secrets", self.secrets.clone()).with("setup", self.captures.setup.clone());
        scope.with("scratch_channel", scratch)
    }

    /// Those names, a channel and its space.
    pub(crate) fn channel_scope(&self, channel: ChannelIndex) -> Scope {
        let space = self.world.channels[channel.at()].space_index;
        self.scope().with("space", self.space(space)).with("channel", self.channel(channel))
    }

    /// The id of a thread in the database: ours for a post, the server's for a main thread.
    pub(crate) fn thread_id(&self, thread: &Thread, offset: Offset) -> Result<String> {
        if let Some(id) = thread.id {
            return Ok(offset.id(id).to_string());
        }
        let channel = thread.channel_index.at();
        self.captures.channels[channel].get(MAIN_THREAD_ID).cloned().with_context(|| {
            format!("no step of seed.channel captured `{MAIN_THREAD_ID}` for {}", self.world.channels[channel].name)
        })
    }

    /// The number of messages that the server itself put into a thread, before the corpus's.
    pub(crate) fn seq_base(&self, thread: &Thread) -> Result<i64> {
        let captured = self.captures.channels[thread.channel_index.at()].get(MAIN_THREAD_SEQ);
        let base = captured.filter(|_| thread.id.is_none()).map_or(Ok(0), |text| text.parse::<u32>());
        Ok(base.with_context(|| format!("the capture `{MAIN_THREAD_SEQ}` is not a whole number"))?.into())
    }

    /// The names of a thread's channel, and the thread with the counters that it has once loaded.
    pub(crate) fn thread_scope(&self, thread: &Thread, offset: Offset) -> Result<Scope> {
        let base = self.seq_base(thread)?;
        let mut members = Members::from([
            ("id".into(), self.thread_id(thread, offset)?),
            ("last_message_seq".into(), (base + i64::from(thread.last_message_seq)).to_string()),
            ("message_count".into(), (base + i64::from(thread.message_count)).to_string()),
        ]);
        if let Some(time) = thread.last_activity_at {
            let time = jiff::Timestamp::from_microsecond(offset.time(time).0)?;
            members.insert("last_activity_at".into(), time.to_string());
        }
        Ok(self.channel_scope(thread.channel_index).with("thread", members))
    }
}

fn members<const N: usize>(names: [&str; N], given: [&dyn ToString; N], captured: Option<&Members>) -> Members {
    let given = names.into_iter().zip(given).map(|(name, value)| (name.to_owned(), value.to_string()));
    given.chain(captured.cloned().unwrap_or_default()).collect()
}
