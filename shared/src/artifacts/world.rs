//! The entities that are seeded through a server's API.

use super::rows::{Channel, Grant, Role, Space, User};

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
}
