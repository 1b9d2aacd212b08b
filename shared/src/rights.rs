//! Who may read what. The generator counts with this code, and the judge checks with it.
//!
//! The unit is the *audience*: items that have the same readers. Each space is one audience, so an
//! audience keeps its index when a grant is given or taken.

use std::collections::HashMap;

use crate::artifacts::World;
use crate::index::{AudienceIndex, ChannelIndex, UserIndex};

const WORD_BITS: usize = u64::BITS as usize;

/// The grants of a world, compiled to one bit for each user and audience.
#[derive(Clone, Debug)]
pub struct Rights {
    audience_count: usize,
    /// Per channel: its audience.
    audiences: Vec<AudienceIndex>,
    /// Per user: their place in `peers`.
    places: Vec<u32>,
    peers: Vec<Peers>,
}

/// Users who may read the very same audiences, and so share one set of bits.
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

impl Rights {
    /// The rights that the world's grants give. A grant of any level allows reading.
    pub fn new(world: &World) -> Self {
        let mut readable = vec![Vec::new(); world.users.len()];
        for grant in &world.grants {
            readable[grant.user_index.at()].push(AudienceIndex(grant.space_index.0));
        }

        let mut known = HashMap::new();
        let mut places = Vec::with_capacity(readable.len());
        let mut peers = Vec::new();
        for (audiences, user) in readable.iter_mut().zip(0..) {
            audiences.sort_unstable();
            audiences.dedup();
            let place = *known.entry(audiences.as_slice()).or_insert(peers.len());
            if place == peers.len() {
                peers.push(Peers::new(UserIndex(user), audiences.clone()));
            }
            places.push(place as u32);
        }

        let audiences = world.channels.iter().map(|channel| AudienceIndex(channel.space_index.0)).collect();
        Self { audience_count: world.spaces.len(), audiences, places, peers }
    }

    /// How many audiences there are. Their indexes count from 0.
    pub fn audience_count(&self) -> usize {
        self.audience_count
    }

    /// The audience of all that stands in a channel of the world.
    #[inline]
    pub fn audience(&self, channel: ChannelIndex) -> AudienceIndex {
        self.audiences[channel.at()]
    }

    /// Whether `user` may read the items of `audience`. A user that the world lacks may read nothing.
    #[inline]
    pub fn may_read(&self, user: UserIndex, audience: AudienceIndex) -> bool {
        let word = self.peers_of(user).and_then(|peers| peers.bits.get(audience.at() / WORD_BITS));
        word.is_some_and(|word| word & (1 << (audience.at() % WORD_BITS)) != 0)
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

    /// The first user who may read the very same as `user`, which may be `user` themselves.
    pub fn first_peer(&self, user: UserIndex) -> UserIndex {
        self.peers_of(user).map_or(user, |peers| peers.first)
    }

    #[inline]
    fn peers_of(&self, user: UserIndex) -> Option<&Peers> {
        self.places.get(user.at()).map(|&place| &self.peers[place as usize])
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use crate::artifacts::{Channel, ChannelKind, Grant, Language, Level, Role, Space, SpaceKind, User};
    use crate::index::SpaceIndex;

    const USERS: u32 = 12;

    /// Its grants come in any order, and some of them twice.
    fn random_world(seed: u64, spaces: u32) -> World {
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut world = World { spaces: vec![], channels: vec![], users: vec![], grants: vec![] };
        for space_index in (0..spaces).map(SpaceIndex) {
            world.spaces.push(Space { space_index, name: String::new(), kind: SpaceKind::Corpus });
        }
        for channel_index in (0..2 * spaces).map(ChannelIndex) {
            let space_index = SpaceIndex(rng.random_range(0..spaces));
            world.channels.push(Channel { channel_index, space_index, name: String::new(), kind: ChannelKind::Text });
        }
        for user_index in (0..USERS).map(UserIndex) {
            let name = String::new();
            let email = String::new();
            world.users.push(User { user_index, name, email, role: Role::Searcher, locale: Language::En });
        }
        for _ in 0..rng.random_range(1..=4 * spaces) {
            world.grants.push(Grant {
                user_index: UserIndex(rng.random_range(0..USERS)),
                space_index: SpaceIndex(rng.random_range(0..spaces)),
                level: if rng.random() { Level::Read } else { Level::Write },
            });
        }
        world
    }

    fn granted_spaces(world: &World, user: UserIndex) -> Vec<SpaceIndex> {
        let has_grant = |space: &SpaceIndex| {
            world.grants.iter().any(|grant| grant.user_index == user && grant.space_index == *space)
        };
        world.spaces.iter().map(|space| space.space_index).filter(has_grant).collect()
    }

    fn assert_follows_the_grants(world: &World) {
        let rights = Rights::new(world);
        let granted = Vec::from_iter((0..USERS).map(|user| granted_spaces(world, UserIndex(user))));
        for (spaces, user) in granted.iter().zip((0..).map(UserIndex)) {
            let mut readable = Vec::new();
            for channel in &world.channels {
                let is_granted = spaces.contains(&channel.space_index);
                let audience = rights.audience(channel.channel_index);
                assert_eq!(rights.may_read(user, audience), is_granted);
                assert_eq!(rights.audiences(user).binary_search(&audience).is_ok(), is_granted);
                readable.extend(is_granted.then_some(channel.channel_index));
            }
            assert_eq!(Vec::from_iter(rights.channels(user)), readable);
            assert_eq!(Some(rights.first_peer(user).at()), granted.iter().position(|other| other == spaces));
        }
    }

    #[test]
    fn rights_are_those_of_a_naive_walk_over_the_grants() {
        for seed in 0..10 {
            for spaces in [1, 3, 64, 65, 130] {
                let mut world = random_world(seed, spaces);
                assert_follows_the_grants(&world);
                world.grants.remove(0);
                assert_follows_the_grants(&world);
            }
        }
    }

    #[test]
    fn a_channel_keeps_its_audience_when_grants_are_taken() {
        let world = random_world(1, 20);
        let before = Rights::new(&world);
        let after = Rights::new(&World { grants: vec![], ..world.clone() });
        for channel in &world.channels {
            assert_eq!(before.audience(channel.channel_index), after.audience(channel.channel_index));
        }
    }

    #[test]
    fn a_user_that_the_world_lacks_may_read_nothing() {
        let rights = Rights::new(&random_world(1, 1));
        assert!(!rights.may_read(UserIndex(USERS), AudienceIndex(0)));
        assert_eq!(rights.channels(UserIndex(u32::MAX)).count(), 0);
    }
}
