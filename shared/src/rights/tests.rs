//! The compiled rights against a naive reading of the rules, in random worlds.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::compiled::{Place, Rights};
use super::explanation::Explanation;
use crate::access::AccessPattern;
use crate::artifacts::{Channel, ChannelKind, Grant, Language, Level, Role, Rule, Space, SpaceKind, User, World};
use crate::index::{
    AudienceIndex, ChannelIndex, GroupIndex, MessageIndex, SpaceIndex, TenantIndex, ThreadIndex, UserIndex,
};
use crate::table::Row;

const USERS: u32 = 12;
const GROUPS: u32 = 6;
const TENANTS: u32 = 3;
const THREADS: u32 = 20;
const MESSAGES: u32 = 40;

/// Its grants and rules come in any order, some of them twice, and its groups may lie within each other in a circle.
fn random_world(seed: u64, spaces: u32, rules: u32) -> World {
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut world = World::default();
    for space_index in (0..spaces).map(SpaceIndex) {
        world.spaces.push(Space { space_index, name: format!("space {}", space_index.0), kind: SpaceKind::Corpus });
    }
    for channel_index in (0..2 * spaces).map(ChannelIndex) {
        let space_index = SpaceIndex(rng.random_range(0..spaces));
        world.channels.push(Channel { channel_index, space_index, name: String::new(), kind: ChannelKind::Text });
    }
    for user_index in (0..USERS).map(UserIndex) {
        let role = if user_index.0 == 0 { Role::Anonymous } else { Role::Searcher };
        let name = format!("user {}", user_index.0);
        world.users.push(User { user_index, name, email: String::new(), role, locale: Language::En });
    }
    for _ in 0..rng.random_range(1..=4 * spaces) {
        world.grants.push(Grant {
            user_index: UserIndex(rng.random_range(0..USERS)),
            space_index: SpaceIndex(rng.random_range(0..spaces)),
            level: if rng.random() { Level::Read } else { Level::Write },
        });
    }
    world.rules.extend((0..rules).map(|_| random_rule(&mut rng, spaces)));
    world
}

fn random_rule(rng: &mut Pcg64, spaces: u32) -> Rule {
    let [user, other] = [USERS; 2].map(|count| UserIndex(rng.random_range(0..count)));
    let [group, parent] = [GROUPS; 2].map(|count| GroupIndex(rng.random_range(0..count)));
    let tenant = TenantIndex(rng.random_range(0..TENANTS));
    let space = SpaceIndex(rng.random_range(0..spaces));
    let channel = ChannelIndex(rng.random_range(0..2 * spaces));
    let thread = ThreadIndex(rng.random_range(0..THREADS));
    let message = MessageIndex(rng.random_range(0..MESSAGES));
    let rules = [
        Rule::Grant(user, space),
        Rule::Moderator(user, space),
        Rule::Member(user, group),
        Rule::Nested(group, parent),
        Rule::GroupGrant(group, space),
        Rule::Private(channel),
        Rule::Invited(user, channel),
        Rule::Direct(channel, user, other),
        Rule::Public(space),
        Rule::OpenToAll(space),
        Rule::TenantUser(user, tenant),
        Rule::TenantSpace(space, tenant),
        // A message has one author, and a post one place.
        Rule::OwnOnly(message, UserIndex(message.0 % USERS)),
        Rule::Moved(thread, ChannelIndex((thread.0 + 1) % (2 * spaces))),
        Rule::Share(message, user),
        Rule::Restricted(thread),
        Rule::ThreadReader(thread, user),
        Rule::Deny(user, space),
    ];
    rules[rng.random_range(0..rules.len())]
}

fn places(world: &World) -> Vec<Place> {
    let place = |message| {
        let thread = message % THREADS;
        let channel = ChannelIndex(thread * 7 % world.channels.len() as u32);
        Place { channel, thread: ThreadIndex(thread), message: Some(MessageIndex(message)) }
    };
    (0..MESSAGES).map(place).collect()
}

/// Answers each question by a walk over all rules.
struct Naive<'a>(&'a World);

impl Naive<'_> {
    fn has(&self, rule: Rule) -> bool {
        self.0.rules.contains(&rule)
    }

    fn is_in(&self, user: UserIndex, group: GroupIndex, depth: u32) -> bool {
        let mut within = (0..GROUPS).map(GroupIndex).filter(|inner| self.has(Rule::Nested(*inner, group)));
        self.has(Rule::Member(user, group)) || depth < GROUPS && within.any(|inner| self.is_in(user, inner, depth + 1))
    }

    fn reads_space(&self, user: UserIndex, space: SpaceIndex) -> bool {
        let by_group = |group| self.has(Rule::GroupGrant(group, space)) && self.is_in(user, group, 0);
        let by_tenant = |tenant| self.has(Rule::TenantSpace(space, tenant)) && self.has(Rule::TenantUser(user, tenant));
        self.0.grants.iter().any(|grant| grant.user_index == user && grant.space_index == space)
            || self.has(Rule::Grant(user, space))
            || self.has(Rule::Moderator(user, space))
            || (0..GROUPS).map(GroupIndex).any(by_group)
            || (0..TENANTS).map(TenantIndex).any(by_tenant)
            || self.has(Rule::OpenToAll(space))
            || self.has(Rule::Public(space)) && self.0.users[user.at()].role != Role::Anonymous
    }

    fn reads_channel(&self, user: UserIndex, channel: ChannelIndex) -> bool {
        let space = self.space_of(channel);
        let parties = Vec::from_iter(self.0.rules.iter().flat_map(|rule| match *rule {
            Rule::Direct(direct, one, other) if direct == channel => vec![one, other],
            _ => vec![],
        }));
        if self.has(Rule::Deny(user, space)) {
            false
        } else if self.has(Rule::Private(channel)) || !parties.is_empty() {
            self.has(Rule::Invited(user, channel)) || parties.contains(&user)
        } else {
            self.reads_space(user, space)
        }
    }

    fn space_of(&self, channel: ChannelIndex) -> SpaceIndex {
        self.0.channels[channel.at()].space_index
    }

    fn channel_of(&self, place: Place) -> ChannelIndex {
        let mut channels = self.0.channels.iter().map(|channel| channel.channel_index);
        channels.find(|channel| self.has(Rule::Moved(place.thread, *channel))).unwrap_or(place.channel)
    }

    fn reads(&self, user: UserIndex, place: Place) -> bool {
        let message = place.message.unwrap();
        let channel = self.channel_of(place);
        let mut others = (0..USERS).map(UserIndex).filter(|other| *other != user);
        if self.has(Rule::Deny(user, self.space_of(channel))) {
            return false;
        }
        if self.has(Rule::Share(message, user)) {
            return true;
        }
        !others.any(|other| self.has(Rule::OwnOnly(message, other)))
            && (!self.has(Rule::Restricted(place.thread)) || self.has(Rule::ThreadReader(place.thread, user)))
            && self.reads_channel(user, channel)
    }
}

fn assert_follows_the_rules(world: &World) {
    let rights = Rights::new(world);
    let naive = Naive(world);
    for user in (0..USERS).map(UserIndex) {
        let mut channels = Vec::from_iter(world.channels.iter().map(|channel| channel.channel_index));
        channels.retain(|channel| naive.reads_channel(user, *channel));
        assert_eq!(Vec::from_iter(rights.channels(user)), channels);
        for audience in (0..rights.audience_count() as u32).map(AudienceIndex) {
            assert_eq!(rights.audiences(user).binary_search(&audience).is_ok(), rights.may_read(user, audience));
        }
        for place in places(world) {
            let reads = naive.reads(user, place);
            let moderates = naive.has(Rule::Moderator(user, naive.space_of(naive.channel_of(place))));
            assert_eq!(rights.may_read_at(user, place), reads, "{user:?} at {place:?}");
            assert_eq!(rights.may_read_note(user, place), reads && moderates);
            assert_eq!(rights.may_read_at(rights.first_peer(user), place), reads);
        }
    }
}

#[test]
fn rights_are_those_of_a_naive_walk_over_the_rules() {
    for seed in 0..12 {
        for (spaces, rules) in [(1, 10), (3, 0), (3, 40), (8, 40), (8, 120), (64, 60), (65, 0)] {
            assert_follows_the_rules(&random_world(seed, spaces, rules));
        }
    }
}

#[test]
fn users_with_the_same_grants_have_one_peer() {
    let world = random_world(1, 2, 0);
    let rights = Rights::new(&world);
    for user in (0..USERS).map(UserIndex) {
        let first = (0..USERS).map(UserIndex).find(|other| rights.audiences(*other) == rights.audiences(user));
        assert_eq!(Some(rights.first_peer(user)), first);
    }
}

#[test]
fn an_explanation_names_a_rule_that_is_there_and_never_the_user_as_a_reader() {
    let mut named = BTreeSet::new();
    for world in (0..10).map(|seed| random_world(seed, 8, 60)) {
        let rights = Rights::new(&world);
        let naive = Naive(&world);
        for (user, place) in (0..USERS).map(UserIndex).zip(places(&world).into_iter().skip(3)) {
            if rights.may_read_note(user, place) {
                continue;
            }
            let Explanation { pattern, readers, .. } = Explanation::new(&world, &rights, user, place);
            let space = naive.space_of(naive.channel_of(place));
            assert_eq!(pattern == AccessPattern::Deny, naive.has(Rule::Deny(user, space)));
            assert_eq!(pattern == AccessPattern::HiddenField, naive.reads(user, place));
            assert!(!readers.split(", ").any(|name| name == world.users[user.at()].name), "{readers}");
            named.insert(pattern);
        }
    }
    assert!(named.len() >= 8, "{named:?}");
}

#[test]
fn rules_come_back_from_their_table() {
    let rules = random_world(1, 5, 200).rules;
    assert_eq!(Rule::from_batch(&Rule::to_batch(&rules).unwrap()).unwrap(), rules);
}

#[test]
fn a_channel_keeps_its_audience_when_grants_are_taken() {
    let world = random_world(1, 20, 50);
    let before = Rights::new(&world);
    let after = Rights::new(&World { grants: vec![], ..world.clone() });
    for channel in &world.channels {
        assert_eq!(before.audience(channel.channel_index), after.audience(channel.channel_index));
    }
}

#[test]
fn a_user_that_the_world_lacks_may_read_nothing() {
    let rights = Rights::new(&random_world(1, 1, 0));
    assert!(!rights.may_read(UserIndex(USERS), AudienceIndex(0)));
    assert_eq!(rights.channels(UserIndex(u32::MAX)).count(), 0);
}
