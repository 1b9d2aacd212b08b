//! What a target can do about rights.

use std::collections::BTreeSet;

use crate::label;

label! {
    /// Something that a target can do about rights. All but the first two are keys of its table `access`.
    Ability {
        /// Takes a grant away.
        Revoke,
        /// Searches with nobody signed in.
        Anonymous,
        /// Makes a user a moderator of a space.
        Moderator,
        /// Creates a group.
        Group,
        /// Lets a group read a space.
        GroupGrant,
        /// Puts a user into a group.
        Join,
        /// Takes a user out of a group.
        Leave,
        /// Puts a group within another.
        Nest,
        /// Makes a user a member of a private channel.
        Invite,
        /// Makes a channel private.
        CloseChannel,
        /// Gives a private channel back to the readers of its space.
        OpenChannel,
        /// Creates a conversation of two.
        Direct,
        /// Opens a space to all who are signed in.
        Public,
        /// Opens a space to anybody.
        OpenToAll,
        /// Undoes either of those.
        CloseSpace,
        /// Creates a tenant.
        Tenant,
        /// Creates a space of a tenant.
        TenantSpace,
        /// Puts a user into a tenant.
        TenantUser,
        /// Keeps a message to its author.
        OwnOnly,
        /// Undoes that.
        Publish,
        /// Shares a message with a user.
        Share,
        /// Undoes that.
        Unshare,
        /// Keeps a thread to its readers.
        Restrict,
        /// Makes a user a reader of a restricted thread.
        ThreadReader,
        /// Denies a user a space.
        Deny,
        /// Undoes that.
        Allow,
        /// Adds a private note to a message.
        Note,
        /// Moves a post to another channel.
        Move,
        /// Gives a loaded message a new text.
        Rewrite,
    }
}

/// All that one target can do about rights.
pub type Abilities = BTreeSet<Ability>;

impl Ability {
    /// The key of a target file that gives it.
    pub fn key(self) -> String {
        match self {
            Self::Revoke => "operations.revoke".into(),
            Self::Anonymous => "operations.search".into(),
            _ => format!("access.{self}"),
        }
    }
}
