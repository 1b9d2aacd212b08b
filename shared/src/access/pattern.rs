//! The ways in which applications give rights and take them, and what a target needs for each.

use super::ability::{Abilities, Ability};
use crate::label;

label! {
    /// One way in which an application decides who may read an item.
    AccessPattern {
        /// A grant on a whole space.
        Space,
        /// A right to write or moderate, which holds in one space alone.
        Role,
        /// A grant to a group.
        Group,
        /// A group within a group.
        NestedGroup,
        /// A channel for its members alone.
        PrivateChannel,
        /// A conversation of two.
        Direct,
        /// A space that needs no grant.
        Public,
        /// The spaces of one customer.
        Tenant,
        /// An item for its author alone, such as a draft.
        OwnOnly,
        /// A single item that is shared with a user.
        Share,
        /// A thread for its readers alone.
        RestrictedThread,
        /// A denial, which beats a grant.
        Deny,
        /// A private note on an item that more users may read.
        HiddenField,
    }
}

impl AccessPattern {
    /// The first ability that this pattern needs and `abilities` lack.
    pub fn first_missing(self, abilities: &Abilities) -> Option<Ability> {
        let needs: &[Ability] = match self {
            Self::Space | Self::Role => &[],
            Self::Group => &[Ability::GroupGrant, Ability::Join],
            Self::NestedGroup => &[Ability::Nest, Ability::GroupGrant, Ability::Join],
            Self::PrivateChannel => &[Ability::Invite],
            Self::Direct => &[Ability::Direct],
            Self::Public if abilities.contains(&Ability::OpenToAll) => &[Ability::CloseSpace],
            Self::Public => &[Ability::Public, Ability::CloseSpace],
            Self::Tenant => &[Ability::TenantSpace, Ability::TenantUser],
            Self::OwnOnly => &[Ability::OwnOnly],
            Self::Share => &[Ability::Share],
            Self::RestrictedThread => &[Ability::ThreadReader],
            Self::Deny => &[Ability::Deny],
            Self::HiddenField => &[Ability::Note, Ability::Moderator],
        };
        first_missing(needs, abilities)
    }
}

label! {
    /// One way in which a user loses the right to read an item. Each is also undone.
    RightsChange {
        /// Their grant is revoked.
        Revoke,
        /// They leave a group.
        Leave,
        /// The item is no longer shared with them.
        Unshare,
        /// Its channel is made private.
        CloseChannel,
        /// Its author keeps it to themselves.
        OwnOnly,
        /// It is moved to a channel of another space.
        Move,
        /// They are denied its space.
        Deny,
    }
}

impl RightsChange {
    /// The pattern that it sets in motion.
    pub fn pattern(self) -> AccessPattern {
        match self {
            Self::Revoke | Self::Move => AccessPattern::Space,
            Self::Leave => AccessPattern::Group,
            Self::Unshare => AccessPattern::Share,
            Self::CloseChannel => AccessPattern::PrivateChannel,
            Self::OwnOnly => AccessPattern::OwnOnly,
            Self::Deny => AccessPattern::Deny,
        }
    }

    /// Whether the right is lost by a rule that comes, and not by one that goes.
    pub fn adds_a_rule(self) -> bool {
        !matches!(self, Self::Revoke | Self::Leave | Self::Unshare)
    }

    /// The first ability that this change and its undoing need, and `abilities` lack.
    pub fn first_missing(self, abilities: &Abilities) -> Option<Ability> {
        let needs: &[Ability] = match self {
            Self::Revoke => &[Ability::Revoke],
            Self::Leave => &[Ability::Leave],
            Self::Unshare => &[Ability::Unshare],
            Self::CloseChannel => &[Ability::CloseChannel, Ability::OpenChannel],
            Self::OwnOnly => &[Ability::Publish],
            Self::Move => &[Ability::Move],
            Self::Deny => &[Ability::Allow],
        };
        self.pattern().first_missing(abilities).or(first_missing(needs, abilities))
    }
}

fn first_missing(needs: &[Ability], abilities: &Abilities) -> Option<Ability> {
    needs.iter().copied().find(|ability| !abilities.contains(ability))
}
