//! The groups and rules that `[world.rights]` asks for.
//!
//! No rule concerns the probe space. So the scenario alone tells who may read the probe term: those with a grant.

use std::collections::BTreeSet;

use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Channel, Group, Role, Rule, World};
use searchbench_shared::index::{GroupIndex, MessageIndex, SpaceIndex};
use searchbench_shared::scenario::{Scenario, WorldRights};

use crate::placement::Placer;
use crate::random::{Stream, pick};
use crate::world::searcher_index;

/// Adds the groups and rules to a world whose messages `placer` places.
pub(crate) fn add(world: &mut World, scenario: &Scenario, shape: &WorldRights, placer: &Placer) {
    let draw = Draw { scenario, shape };
    let group_spaces = draw.spaces_of_groups();
    let rules = [
        draw.nesting(),
        group_grants(&group_spaces),
        draw.members_and_denials(&group_spaces),
        draw.private_channels(world),
        draw.rights_of_messages(placer),
    ];
    let group = |nth| Group { group_index: GroupIndex(nth), name: format!("group-{:02}", nth + 1) };
    world.groups = (0..shape.groups).map(group).collect();
    world.rules = rules.concat();
}

struct Draw<'a> {
    scenario: &'a Scenario,
    shape: &'a WorldRights,
}

impl Draw<'_> {
    /// The groups form even trees, level by level, and as narrow as their depth allows.
    fn nesting(&self) -> Vec<Rule> {
        let WorldRights { groups, group_depth, .. } = *self.shape;
        let room = |width: u32| (1..=group_depth).map(|level| u64::from(width).pow(level)).sum::<u64>();
        let width = (1..groups).find(|&width| room(width) >= groups.into()).unwrap_or(groups);
        (width..groups).map(|group| Rule::Nested(GroupIndex(group), GroupIndex(group / width - 1))).collect()
    }

    /// Per group: the spaces on which it has a grant.
    fn spaces_of_groups(&self) -> Vec<Vec<u32>> {
        let stream = self.stream("group grants");
        let spaces = self.scenario.world.probe_space();
        let of_group = |group| distinct(&mut stream.at(group), self.shape.spaces_per_group, spaces);
        (0..self.shape.groups).map(of_group).collect()
    }

    /// A denial spares the searcher's own grants, so that everybody has something to ask for.
    fn members_and_denials(&self, group_spaces: &[Vec<u32>]) -> Vec<Rule> {
        let world = &self.scenario.world;
        let stream = self.stream("members");
        let mut rules = Vec::new();
        for searcher in 0..world.searchers {
            let rng = &mut stream.at(searcher);
            let user = searcher_index(world, searcher);
            let groups = distinct(rng, self.shape.groups_per_searcher.of(searcher), self.shape.groups);
            rules.extend(groups.iter().map(|&group| Rule::Member(user, GroupIndex(group))));
            if groups.is_empty() || !rng.random_bool(self.shape.denied_share) {
                continue;
            }
            let group = *pick(rng, &groups);
            let space = *pick(rng, &group_spaces[group as usize]);
            if world.readable_spaces(searcher).all(|granted| granted != space) {
                rules.push(Rule::Deny(user, SpaceIndex(space)));
            }
        }
        rules
    }

    /// All authors are invited, as any of them may have written there. The first channel of each kind stays open.
    fn private_channels(&self, world: &World) -> Vec<Rule> {
        let keys = &self.scenario.world;
        let stream = self.stream("private channels");
        let authors = Vec::from_iter(world.users_with(Role::Author).map(|author| author.user_index));
        let spaces = world.channels.chunk_by(|one, next| one.space_index == next.space_index);
        let mut rules = Vec::new();
        for (channels, space) in spaces.zip(0..keys.probe_space()) {
            let rng = &mut stream.at(space);
            let kinds = channels.chunk_by(|one, next| one.kind == next.kind);
            let candidates: Vec<&Channel> = kinds.flat_map(|of_kind| &of_kind[1..]).collect();
            for at in distinct(rng, self.shape.private_channels, candidates.len() as u32) {
                let channel = candidates[at as usize].channel_index;
                let searchers = distinct(rng, self.shape.searchers_per_private_channel, keys.searchers);
                let searchers = searchers.into_iter().map(|searcher| searcher_index(keys, searcher));
                rules.push(Rule::Private(channel));
                rules.extend(authors.iter().copied().chain(searchers).map(|user| Rule::Invited(user, channel)));
            }
        }
        rules
    }

    /// Only replies get rights of their own, so a title always has those of its channel.
    fn rights_of_messages(&self, placer: &Placer) -> Vec<Rule> {
        let WorldRights { own_only_share, shared_share, .. } = *self.shape;
        let world = &self.scenario.world;
        let rng = &mut self.stream("rights of messages").at(0);
        let rule = |message| {
            let lot: f64 = rng.random();
            let placement = (lot < own_only_share + shared_share).then(|| placer.place(message))?;
            if placement.deleted || placement.space.0 == world.probe_space() {
                None
            } else if lot < own_only_share {
                Some(Rule::OwnOnly(message, placement.author))
            } else {
                Some(Rule::Share(message, searcher_index(world, rng.random_range(0..world.searchers))))
            }
        };
        let replies = self.scenario.posts() as u32..self.scenario.corpus.messages;
        replies.map(MessageIndex).filter_map(rule).collect()
    }

    fn stream(&self, purpose: &str) -> Stream {
        Stream::new(self.scenario.seed, purpose)
    }
}

fn group_grants(group_spaces: &[Vec<u32>]) -> Vec<Rule> {
    let groups = group_spaces.iter().zip((0..).map(GroupIndex));
    let grants =
        groups.flat_map(|(spaces, group)| spaces.iter().map(move |&space| Rule::GroupGrant(group, SpaceIndex(space))));
    grants.collect()
}

/// `count` different numbers below `end`, in order, by Floyd's algorithm.
fn distinct(rng: &mut impl Rng, count: u32, end: u32) -> Vec<u32> {
    let mut chosen = BTreeSet::new();
    for last in end - count..end {
        if !chosen.insert(rng.random_range(0..=last)) {
            chosen.insert(last);
        }
    }
    chosen.into_iter().collect()
}
