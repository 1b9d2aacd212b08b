//! The entities that are seeded through a server's API.

use std::collections::HashMap;

use super::{Channel, Grant, Role, Space, User};
use crate::index::{SpaceIndex, UserIndex};

/// Spaces, channels, users and grants, each in the order of its index. The scratch space, its one
/// channel and its users come last.
#[derive(Clone, Debug)]
pub struct World {
    /// The spaces.
    pub spaces: Vec<Space>,
    /// The channels.
    pub channels: Vec<Channel>,
    /// The users.
    pub users: Vec<User>,
    /// Who may read or write where.
    pub grants: Vec<Grant>,
}

impl World {
    /// The users with a role.
    pub fn users_with(&self, role: Role) -> impl Iterator<Item = &User> {
        self.users.iter().filter(move |user| user.role == role)
    }

    /// The channel that takes every write made while testing.
    pub fn scratch_channel(&self) -> &Channel {
        self.channels.last().expect("every world has a scratch channel")
    }

    /// Who may read where.
    pub fn rights(&self) -> Rights {
        let mut spaces = vec![Vec::new(); self.users.len()];
        self.grants.iter().for_each(|grant| spaces[grant.user_index.at()].push(grant.space_index));
        spaces.iter_mut().for_each(|spaces| spaces.sort());
        Rights(spaces)
    }
}

/// Per user, the spaces that they may read, in order.
#[derive(Debug)]
pub struct Rights(Vec<Vec<SpaceIndex>>);

impl Rights {
    /// Per user: the first user who may read the very same spaces.
    pub fn peers(&self) -> Vec<UserIndex> {
        let mut first = HashMap::new();
        self.0.iter().zip(0..).map(|(spaces, user)| *first.entry(spaces).or_insert(UserIndex(user))).collect()
    }

    /// The spaces that `user` may read, in order.
    pub fn spaces(&self, user: UserIndex) -> &[SpaceIndex] {
        self.0.get(user.at()).map_or(&[], Vec::as_slice)
    }

    /// Whether `user` has a grant on `space`.
    pub fn may_read(&self, user: UserIndex, space: SpaceIndex) -> bool {
        self.spaces(user).binary_search(&space).is_ok()
    }
}
