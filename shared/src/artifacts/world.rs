//! The entities that are seeded through a server's API.

use super::rows::{Channel, Grant, Role, Space, SpaceKind, User};
use super::rule::{Group, Rule, Tenant};
use crate::index::UserIndex;

/// The entities of each kind in the order of their index, and their rights. The scratch space, its one channel and
/// its users follow those of the corpus, and those of a lab come last.
#[derive(Clone, Debug, Default)]
pub struct World {
    /// The spaces.
    pub spaces: Vec<Space>,
    /// The channels.
    pub channels: Vec<Channel>,
    /// The users.
    pub users: Vec<User>,
    /// The groups.
    pub groups: Vec<Group>,
    /// The tenants.
    pub tenants: Vec<Tenant>,
    /// Who may read or write in which space.
    pub grants: Vec<Grant>,
    /// All finer rights.
    pub rules: Vec<Rule>,
    /// Where the users of a lab start, if there is one.
    pub first_lab_user: Option<UserIndex>,
}

impl World {
    /// The users with a role, outside the lab.
    pub fn users_with(&self, role: Role) -> impl Iterator<Item = &User> {
        let end = self.first_lab_user.map_or(self.users.len(), UserIndex::at);
        self.users[..end].iter().filter(move |user| user.role == role)
    }

    /// The channel that takes every new message while testing.
    pub fn scratch_channel(&self) -> &Channel {
        let is_scratch = |channel: &&Channel| self.spaces[channel.space_index.at()].kind == SpaceKind::Scratch;
        self.channels.iter().rfind(is_scratch).expect("every world has a scratch channel")
    }

    /// Adds the part of a lab, whose indexes continue this world's.
    pub fn add_lab(&mut self, lab: &World) {
        self.first_lab_user = Some(UserIndex(self.users.len() as u32));
        self.spaces.extend_from_slice(&lab.spaces);
        self.channels.extend_from_slice(&lab.channels);
        self.users.extend_from_slice(&lab.users);
        self.groups.extend_from_slice(&lab.groups);
        self.tenants.extend_from_slice(&lab.tenants);
        self.grants.extend_from_slice(&lab.grants);
        self.rules.extend_from_slice(&lab.rules);
    }
}
