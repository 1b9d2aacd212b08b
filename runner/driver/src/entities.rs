//! The world as the server knows it: each entity with what seeding captured for it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use anyhow::{Context, Result};
use minijinja::{Error, ErrorKind, Value};
use searchbench_history::{Captures, Members};
use searchbench_shared::artifacts::{Message, Rule, Thread, World};
use searchbench_shared::index::{ChannelIndex, GroupIndex, SpaceIndex, TenantIndex, UserIndex};
use searchbench_shared::rights::Rights;
use searchbench_shared::timeline::{Micros, Offset};

use crate::secrets::Secrets;
use crate::target_file::{
    CHANNEL_MEMBERS, CHANNELS_OF, MESSAGE_MEMBERS, NAMED_MEMBERS, PREFIX, SPACE_MEMBERS, Scope, USER_MEMBERS,
};

const DIRECT: &str = "direct";
const MAIN_THREAD_ID: &str = "main_thread_id";
const MAIN_THREAD_SEQ: &str = "main_thread_last_seq";
/// The captures that may be shown and saved. Any other counts as a secret.
const PUBLIC: [&str; 5] = ["id", "count", PREFIX, MAIN_THREAD_ID, MAIN_THREAD_SEQ];

/// The captures before any step has run.
pub(crate) fn fresh_captures() -> Captures {
    Captures { setup: [(PREFIX.into(), format!("sb{:08x}", rand::random::<u32>()))].into(), ..Captures::default() }
}

/// Registers the secrets among the captures of an earlier command.
pub(crate) fn add_all_secrets(captures: &mut Captures, secrets: &Secrets) {
    captures.entities_mut().for_each(|members| add_secrets(members, secrets));
}

/// Registers the captures of one entity that are secret.
pub(crate) fn add_secrets(captured: &Members, secrets: &Secrets) {
    captured.iter().filter(|(name, _)| !PUBLIC.contains(&name.as_str())).for_each(|(_, value)| secrets.add(value));
}

/// The spaces and channels that a grant does not cover in the usual way.
#[derive(Default)]
struct Special {
    spaces_of_tenants: HashSet<SpaceIndex>,
    /// The `access` of each channel for which that is not `space`.
    closed_channels: HashMap<ChannelIndex, &'static str>,
}

impl Special {
    fn new(world: &World) -> Self {
        let mut special = Self::default();
        for rule in &world.rules {
            match *rule {
                Rule::TenantSpace(space, _) => special.spaces_of_tenants.extend([space]),
                Rule::Private(channel) => special.closed_channels.extend([(channel, "private")]),
                Rule::Direct(channel, ..) => special.closed_channels.extend([(channel, DIRECT)]),
                _ => {}
            }
        }
        special
    }
}

/// Looks entities up for templates and for COPY. Clones share what is captured.
#[derive(Clone)]
pub(crate) struct Entities {
    pub(crate) world: Arc<World>,
    /// It may still lack the entities that are not seeded yet.
    captures: Arc<RwLock<Captures>>,
    rights: Arc<Rights>,
    special: Arc<Special>,
    /// The names that do not come from the world.
    given: Scope,
}

impl Entities {
    pub(crate) fn new(world: World, captures: Captures, given: Scope) -> Self {
        let rights = Rights::new(&world).into();
        let captures = RwLock::new(captures).into();
        let special = Special::new(&world).into();
        let entities = Self { world: world.into(), captures, rights, special, given };
        let lookup = entities.clone();
        let channels_of = Value::from_function(move |user: &Value| lookup.channels_of(user));
        Self { given: entities.given.clone().with(CHANNELS_OF, channels_of), ..entities }
    }

    pub(crate) fn captures(&self) -> RwLockReadGuard<'_, Captures> {
        self.captures.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The captures that may be saved with a run: the ids alone.
    pub(crate) fn public_captures(&self) -> Captures {
        let mut public = self.captures().clone();
        for members in public.entities_mut() {
            members.retain(|name, _| PUBLIC.contains(&name.as_str()));
        }
        public
    }

    /// Notes what steps have captured.
    pub(crate) fn learn(&self, change: impl FnOnce(&mut Captures)) {
        change(&mut self.captures.write().unwrap_or_else(PoisonError::into_inner));
    }

    /// Gives every entity of the world its place among the captures.
    pub(crate) fn make_room_for_captures(&self) {
        let World { spaces, channels, users, groups, tenants, .. } = &*self.world;
        self.learn(|captures| {
            captures.spaces.resize_with(spaces.len(), Members::new);
            captures.channels.resize_with(channels.len(), Members::new);
            captures.users.resize_with(users.len(), Members::new);
            captures.groups.resize_with(groups.len(), Members::new);
            captures.tenants.resize_with(tenants.len(), Members::new);
        });
    }

    pub(crate) fn is_of_a_tenant(&self, space: SpaceIndex) -> bool {
        self.special.spaces_of_tenants.contains(&space)
    }

    pub(crate) fn is_direct(&self, channel: ChannelIndex) -> bool {
        self.special.closed_channels.get(&channel) == Some(&DIRECT)
    }

    pub(crate) fn setup(&self) -> Members {
        self.captures().setup.clone()
    }

    pub(crate) fn space(&self, index: SpaceIndex) -> Members {
        let space = &self.world.spaces[index.at()];
        let access = if self.is_of_a_tenant(index) { "tenant" } else { "grant" };
        members(SPACE_MEMBERS, [&index.0, &space.name, &access], self.captures().spaces.get(index.at()))
    }

    pub(crate) fn channel(&self, index: ChannelIndex) -> Members {
        let channel = &self.world.channels[index.at()];
        let access = self.special.closed_channels.get(&index).unwrap_or(&"space");
        let given: [&dyn ToString; 5] = [&index.0, &channel.name, &channel.kind, &channel.space_index.0, access];
        members(CHANNEL_MEMBERS, given, self.captures().channels.get(index.at()))
    }

    pub(crate) fn user(&self, index: UserIndex) -> Members {
        let user = &self.world.users[index.at()];
        let given: [&dyn ToString; 5] = [&index.0, &user.name, &user.email, &user.role, &user.locale];
        members(USER_MEMBERS, given, self.captures().users.get(index.at()))
    }

    pub(crate) fn group(&self, index: GroupIndex) -> Members {
        members(NAMED_MEMBERS, [&index.0, &self.world.groups[index.at()].name], self.captures().groups.get(index.at()))
    }

    pub(crate) fn tenant(&self, index: TenantIndex) -> Members {
        let name = &self.world.tenants[index.at()].name;
        members(NAMED_MEMBERS, [&index.0, name], self.captures().tenants.get(index.at()))
    }

    /// The channels that a grant on a space covers. A space's channels follow each other in the world.
    pub(crate) fn open_channels_in(&self, space: SpaceIndex) -> Vec<Members> {
        let channels =
            &self.world.channels[self.world.channels.partition_point(|channel| channel.space_index < space)..];
        let own = channels.iter().take_while(|channel| channel.space_index == space);
        let open = own.filter(|channel| !self.special.closed_channels.contains_key(&channel.channel_index));
        open.map(|channel| self.channel(channel.channel_index)).collect()
    }

    fn channels_of(&self, user: &Value) -> Result<Vec<Value>, Error> {
        let index = user.get_attr("index").ok().filter(|_| user.get_attr("email").is_ok_and(|email| email.is_true()));
        let user = index.and_then(|index| self.world.users.get(index.as_str()?.parse::<usize>().ok()?));
        let user = user.ok_or_else(|| Error::new(ErrorKind::InvalidOperation, "give channels_of a user"))?;
        Ok(self.rights.channels(user.user_index).map(|channel| self.channel(channel).into()).collect())
    }

    /// The names that every template may use.
    pub(crate) fn scope(&self) -> Scope {
        let scratch = self.channel(self.world.scratch_channel().channel_index);
        self.given.clone().with("setup", self.setup()).with("scratch_channel", scratch)
    }

    /// Those names, a channel and its space.
    pub(crate) fn channel_scope(&self, channel: ChannelIndex) -> Scope {
        self.in_channel(self.scope(), channel)
    }

    /// `scope` with a channel and its space.
    pub(crate) fn in_channel(&self, scope: Scope, channel: ChannelIndex) -> Scope {
        let space = self.world.channels[channel.at()].space_index;
        scope.with("space", self.space(space)).with("channel", self.channel(channel))
    }

    /// The id of a thread on the server: the one that was captured for it, or else ours for a post.
    pub(crate) fn thread_id(&self, thread: &Thread, offset: Offset) -> Result<String> {
        let captures = self.captures();
        let channel = thread.channel_index.at();
        if let Some(id) = thread.id {
            return Ok(captures.posts.get(&thread.thread_index.0).cloned().unwrap_or_else(|| offset.id(id).into()));
        }
        captures.channels[channel].get(MAIN_THREAD_ID).cloned().with_context(|| {
            format!("no step of seed.channel captured `{MAIN_THREAD_ID}` for {}", self.world.channels[channel].name)
        })
    }

    /// The number of messages that the server itself put into a thread, before the corpus's.
    pub(crate) fn seq_base(&self, thread: &Thread) -> Result<i64> {
        let captures = self.captures();
        let captured = captures.channels[thread.channel_index.at()].get(MAIN_THREAD_SEQ);
        let base = captured.filter(|_| thread.id.is_none()).map_or(Ok(0), |text| text.parse::<u32>());
        Ok(base.with_context(|| format!("the capture `{MAIN_THREAD_SEQ}` is not a whole number"))?.into())
    }

    /// A thread with the counters that it has once loaded. A main thread has an id only on a server
    /// that knows threads.
    pub(crate) fn thread(&self, thread: &Thread, offset: Offset) -> Result<Members> {
        let base = self.seq_base(thread)?;
        let mut members = Members::from([
            ("index".into(), thread.thread_index.0.to_string()),
            ("title".into(), thread.title.clone().unwrap_or_default()),
            ("last_message_seq".into(), (base + i64::from(thread.last_message_seq)).to_string()),
            ("message_count".into(), (base + i64::from(thread.message_count)).to_string()),
        ]);
        members.extend(self.thread_id(thread, offset).ok().map(|id| ("id".into(), id)));
        if let Some(time) = thread.last_activity_at {
            let (text, ms) = instant(offset.time(time))?;
            members.extend([("last_activity_at".into(), text), ("last_activity_at_ms".into(), ms.to_string())]);
        }
        Ok(members)
    }

    /// The names of a thread's channel, and the thread.
    pub(crate) fn thread_scope(&self, thread: &Thread, offset: Offset) -> Result<Scope> {
        Ok(self.channel_scope(thread.channel_index).with("thread", self.thread(thread, offset)?))
    }
}

/// A message of `thread`, as it is loaded. It has a title if it opens a post.
pub(crate) fn message_members(message: &Message, thread: &Thread, offset: Offset) -> Result<Members> {
    let Message { id, message_index, thread_seq, language, content, .. } = message;
    let (created_at, ms) = instant(offset.time(message.created_at))?;
    let title = thread.title.as_deref().filter(|_| *thread_seq == 1).unwrap_or_default();
    let given: [&dyn ToString; 9] =
        [&offset.id(*id), id, &message_index.0, thread_seq, language, &created_at, &ms, content, &title];
    Ok(members(MESSAGE_MEMBERS, given, None))
}

/// A time in RFC 3339, and in milliseconds since 1970.
fn instant(time: Micros) -> Result<(String, i64)> {
    let time = jiff::Timestamp::from_microsecond(time.0)?;
    Ok((time.to_string(), time.as_millisecond()))
}

fn members<const N: usize>(names: [&str; N], given: [&dyn ToString; N], captured: Option<&Members>) -> Members {
    let given = names.into_iter().zip(given).map(|(name, value)| (name.to_owned(), value.to_string()));
    given.chain(captured.cloned().unwrap_or_default()).collect()
}
