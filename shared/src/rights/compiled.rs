//! The rights of a world, in a form that is quick to ask.
//!
//! The unit is the *audience*: channels that have the same readers. Each space is one audience, and so is each private
//! or direct channel. So an audience keeps its index when a grant is given or taken. The few threads and messages with
//! rights of their own are looked up on top of that.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::audiences::Audiences;
use crate::artifacts::{Message, Rule, World};
use crate::index::{AudienceIndex, ChannelIndex, MessageIndex, SpaceIndex, ThreadIndex, UserIndex};

const WORD_BITS: usize = u64::BITS as usize;

/// Where a message or a title was loaded.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Its channel.
    pub channel: ChannelIndex,
    /// Its thread.
    pub thread: ThreadIndex,
    /// The message. A title has the rights of its post's first message, which need not be named if it has none of its own.
    pub message: Option<MessageIndex>,
}

impl Place {
    /// The place of a message.
    pub fn of(message: &Message) -> Self {
        Self { channel: message.channel_index, thread: message.thread_index, message: Some(message.message_index) }
    }
}

/// The grants and rules of a world, compiled to one bit for each user and audience.
#[derive(Clone, Debug)]
pub struct Rights {
    /// Per channel: its audience.
    audiences: Vec<AudienceIndex>,
    /// Per audience: the space that it lies in.
    spaces: Vec<SpaceIndex>,
    /// Per user: their place in `peers`.
    places: Vec<u32>,
    peers: Vec<Peers>,
    exceptions: Exceptions,
}

/// Users who may read the very same, and so share one set of bits.
#[derive(Clone, Debug)]
struct Peers {
    first: UserIndex,
    /// What they may read, in order.
    audiences: Vec<AudienceIndex>,
    /// The same audiences as bits, up to the word of the last one.
    bits: Vec<u64>,
}

impl Peers {
    fn new(first: UserIndex, audiences: Vec<AudienceIndex>) -> Self {
        let words = audiences.last().map_or(0, |last| last.at() / WORD_BITS + 1);
        let mut bits = vec![0; words];
        for audience in &audiences {
            bits[audience.at() / WORD_BITS] |= 1 << (audience.at() % WORD_BITS);
        }
        Self { first, audiences, bits }
    }
}

/// The rules that an audience does not settle.
#[derive(Clone, Debug, Default)]
struct Exceptions {
    denials: HashSet<(UserIndex, SpaceIndex)>,
    moderators: HashSet<(UserIndex, SpaceIndex)>,
    moved: BTreeMap<ThreadIndex, ChannelIndex>,
    /// The readers of each restricted thread.
    restricted: BTreeMap<ThreadIndex, Vec<UserIndex>>,
    own_only: BTreeMap<MessageIndex, UserIndex>,
    shares: BTreeMap<MessageIndex, Vec<UserIndex>>,
}

impl Exceptions {
    fn new(rules: &[Rule]) -> Self {
        let mut exceptions = Self::default();
        let mut thread_readers = Vec::new();
        for rule in rules {
            match *rule {
                Rule::Deny(user, space) => exceptions.denials.extend([(user, space)]),
                Rule::Moderator(user, space) => exceptions.moderators.extend([(user, space)]),
                Rule::Moved(thread, channel) => exceptions.moved.extend([(thread, channel)]),
                Rule::Restricted(thread) => exceptions.restricted.extend([(thread, vec![])]),
                Rule::ThreadReader(thread, user) => thread_readers.push((thread, user)),
                Rule::OwnOnly(message, author) => exceptions.own_only.extend([(message, author)]),
                Rule::Share(message, user) => exceptions.shares.entry(message).or_default().push(user),
                _ => {}
            }
        }
        for (thread, user) in thread_readers {
            exceptions.restricted.entry(thread).and_modify(|readers| readers.push(user));
        }
        exceptions
    }

    /// The users whom a rule on a thread or message sets apart from those with the same audiences.
    fn named_users(&self) -> HashSet<UserIndex> {
        let listed = self.restricted.values().chain(self.shares.values()).flatten();
        listed.chain(self.own_only.values()).copied().collect()
    }
}

impl Rights {
    /// The rights that the world's grants and rules give. A grant of any level allows reading.
    pub fn new(world: &World) -> Self {
        let exceptions = Exceptions::new(&world.rules);
        let audiences = Audiences::new(world);
        let readable = audiences.readable(world, &exceptions.denials);
        let named = exceptions.named_users();

        let mut known = HashMap::new();
        let mut places = Vec::with_capacity(readable.len());
        let mut peers = Vec::new();
        for (audiences, user) in readable.iter().zip((0..).map(UserIndex)) {
            let place = *known.entry((audiences, named.get(&user))).or_insert(peers.len());
            if place == peers.len() {
                peers.push(Peers::new(user, audiences.clone()));
            }
            places.push(place as u32);
        }
        Self { audiences: audiences.of_channels, spaces: audiences.spaces, places, peers, exceptions }
    }

    /// How many audiences there are. Their indexes count from 0.
    pub fn audience_count(&self) -> usize {
        self.spaces.len()
    }

    /// The audience of what stands in a channel of the world, and has no rights of its own.
    #[inline]
    pub fn audience(&self, channel: ChannelIndex) -> AudienceIndex {
        self.audiences[channel.at()]
    }

    /// Whether `user` is among the readers of `audience`. A user that the world lacks may read nothing.
    #[inline]
    pub fn may_read(&self, user: UserIndex, audience: AudienceIndex) -> bool {
        let word = self.peers_of(user).and_then(|peers| peers.bits.get(audience.at() / WORD_BITS));
        word.is_some_and(|word| word & (1 << (audience.at() % WORD_BITS)) != 0)
    }

    /// Whether `user` may read the message or title at `place`.
    #[inline]
    pub fn may_read_at(&self, user: UserIndex, place: Place) -> bool {
        if self.shared_with(place).contains(&user) {
            return !self.is_denied(user, place);
        }
        self.may_read(user, self.audience(self.channel_of(place)))
            && !self.is_kept_by_another(user, place)
            && !self.is_restricted_to_others(user, place)
    }

    /// Whether `user` may read a private note on the message at `place`.
    pub fn may_read_note(&self, user: UserIndex, place: Place) -> bool {
        self.may_read_at(user, place) && self.exceptions.moderators.contains(&(user, self.space_of(place)))
    }

    /// The users with whom the message at `place` is shared.
    #[inline]
    pub fn shared_with(&self, place: Place) -> &[UserIndex] {
        place.message.and_then(|message| self.exceptions.shares.get(&message)).map_or(&[], Vec::as_slice)
    }

    /// The messages that are shared with `user`, be they denied to them or not.
    pub fn shares_of(&self, user: UserIndex) -> impl Iterator<Item = MessageIndex> {
        self.exceptions.shares.iter().filter(move |(_, holders)| holders.contains(&user)).map(|(message, _)| *message)
    }

    /// The channel in which `place` is now.
    #[inline]
    pub(super) fn channel_of(&self, place: Place) -> ChannelIndex {
        self.exceptions.moved.get(&place.thread).copied().unwrap_or(place.channel)
    }

    fn space_of(&self, place: Place) -> SpaceIndex {
        self.spaces[self.audience(self.channel_of(place)).at()]
    }

    pub(super) fn is_denied(&self, user: UserIndex, place: Place) -> bool {
        self.exceptions.denials.contains(&(user, self.space_of(place)))
    }

    #[inline]
    pub(super) fn is_kept_by_another(&self, user: UserIndex, place: Place) -> bool {
        place.message.and_then(|message| self.exceptions.own_only.get(&message)).is_some_and(|author| *author != user)
    }

    #[inline]
    pub(super) fn is_restricted_to_others(&self, user: UserIndex, place: Place) -> bool {
        self.exceptions.restricted.get(&place.thread).is_some_and(|readers| !readers.contains(&user))
    }

    /// The audiences that `user` may read, in order.
    pub fn audiences(&self, user: UserIndex) -> &[AudienceIndex] {
        self.peers_of(user).map_or(&[], |peers| &peers.audiences)
    }

    /// The channels that `user` may read, in order.
    pub fn channels(&self, user: UserIndex) -> impl Iterator<Item = ChannelIndex> {
        let all = (0..self.audiences.len() as u32).map(ChannelIndex);
        all.filter(move |&channel| self.may_read(user, self.audience(channel)))
    }

    /// An early user who may read the very same messages as `user`, which may be `user` themselves.
    pub fn first_peer(&self, user: UserIndex) -> UserIndex {
        self.peers_of(user).map_or(user, |peers| peers.first)
    }

    #[inline]
    fn peers_of(&self, user: UserIndex) -> Option<&Peers> {
        self.places.get(user.at()).map(|&place| &self.peers[place as usize])
    }
}
