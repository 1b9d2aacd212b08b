//! From grants, groups, tenants and denials to the audiences that each user may read.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::artifacts::{Role, Rule, World};
use crate::index::{AudienceIndex, ChannelIndex, GroupIndex, SpaceIndex, UserIndex};

/// The audiences of a world: first its spaces, and then its private and direct channels.
pub(super) struct Audiences {
    /// Per channel: its audience.
    pub(super) of_channels: Vec<AudienceIndex>,
    /// Per audience: the space that it lies in.
    pub(super) spaces: Vec<SpaceIndex>,
}

impl Audiences {
    pub(super) fn new(world: &World) -> Self {
        let mut of_channels = Vec::from_iter(world.channels.iter().map(|channel| of_space(channel.space_index)));
        let mut spaces = Vec::from_iter(world.spaces.iter().map(|space| space.space_index));
        for channel in closed_channels(world) {
            of_channels[channel.at()] = AudienceIndex(spaces.len() as u32);
            spaces.push(world.channels[channel.at()].space_index);
        }
        Self { of_channels, spaces }
    }

    /// Per user: the audiences that they may read, in order.
    pub(super) fn readable(
        &self,
        world: &World,
        denials: &HashSet<(UserIndex, SpaceIndex)>,
    ) -> Vec<Vec<AudienceIndex>> {
        let mut readable = vec![Vec::new(); world.users.len()];
        for (user, space) in readers_of_spaces(world) {
            readable[user.at()].push(of_space(space));
        }
        for (user, channel) in members_of_channels(world) {
            let audience = self.of_channels[channel.at()];
            // An invitation to a channel that is not private gives nothing.
            if audience.at() >= world.spaces.len() {
                readable[user.at()].push(audience);
            }
        }
        for (audiences, user) in readable.iter_mut().zip((0..).map(UserIndex)) {
            audiences.retain(|audience| !denials.contains(&(user, self.spaces[audience.at()])));
            audiences.sort_unstable();
            audiences.dedup();
        }
        readable
    }
}

fn of_space(space: SpaceIndex) -> AudienceIndex {
    AudienceIndex(space.0)
}

fn closed_channels(world: &World) -> BTreeSet<ChannelIndex> {
    let closed = |rule: &Rule| match *rule {
        Rule::Private(channel) | Rule::Direct(channel, ..) => Some(channel),
        _ => None,
    };
    world.rules.iter().filter_map(closed).collect()
}

fn members_of_channels(world: &World) -> Vec<(UserIndex, ChannelIndex)> {
    let mut members = Vec::new();
    for rule in &world.rules {
        match *rule {
            Rule::Invited(user, channel) => members.push((user, channel)),
            Rule::Direct(channel, user, other) => members.extend([(user, channel), (other, channel)]),
            _ => {}
        }
    }
    members
}

/// Each user with each space that something lets them read. A pair may come several times.
fn readers_of_spaces(world: &World) -> Vec<(UserIndex, SpaceIndex)> {
    let mut of_groups: HashMap<_, Vec<_>> = HashMap::new();
    let mut of_tenants: HashMap<_, Vec<_>> = HashMap::new();
    for rule in &world.rules {
        match *rule {
            Rule::GroupGrant(group, space) => of_groups.entry(group).or_default().push(space),
            Rule::TenantSpace(space, tenant) => of_tenants.entry(tenant).or_default().push(space),
            _ => {}
        }
    }

    let nesting = Nesting::new(world);
    let signed_in = || world.users.iter().filter(|user| user.role != Role::Anonymous);
    let mut readers = Vec::from_iter(world.grants.iter().map(|grant| (grant.user_index, grant.space_index)));
    for rule in &world.rules {
        match *rule {
            Rule::Grant(user, space) | Rule::Moderator(user, space) => readers.push((user, space)),
            Rule::Member(user, group) => {
                let spaces = nesting.around(group).into_iter().filter_map(|group| of_groups.get(&group));
                readers.extend(spaces.flatten().map(|&space| (user, space)));
            }
            Rule::TenantUser(user, tenant) => {
                readers.extend(of_tenants.get(&tenant).into_iter().flatten().map(|&space| (user, space)));
            }
            Rule::Public(space) => readers.extend(signed_in().map(|user| (user.user_index, space))),
            Rule::OpenToAll(space) => readers.extend(world.users.iter().map(|user| (user.user_index, space))),
            _ => {}
        }
    }
    readers
}

/// Which groups lie within which.
pub(super) struct Nesting {
    parents: HashMap<GroupIndex, Vec<GroupIndex>>,
}

impl Nesting {
    pub(super) fn new(world: &World) -> Self {
        let mut parents: HashMap<_, Vec<_>> = HashMap::new();
        for rule in &world.rules {
            if let Rule::Nested(group, parent) = *rule {
                parents.entry(group).or_default().push(parent);
            }
        }
        Self { parents }
    }

    /// The group itself, and every group that it lies within.
    pub(super) fn around(&self, group: GroupIndex) -> BTreeSet<GroupIndex> {
        let mut around = BTreeSet::new();
        let mut open = vec![group];
        while let Some(group) = open.pop() {
            if around.insert(group) {
                open.extend(self.parents.get(&group).into_iter().flatten());
            }
        }
        around
    }
}
