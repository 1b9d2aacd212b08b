//! Why a user may not read an item, in words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::audiences::Nesting;
use super::compiled::{Place, Rights};
use crate::access::AccessPattern;
use crate::artifacts::{Role, Rule, World};
use crate::index::{SpaceIndex, UserIndex};

/// The readers that are named.
const NAMED_READERS: usize = 4;

/// Why a hit is a leak.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    /// The pattern that hides the item from this user.
    pub pattern: AccessPattern,
    /// Where the item lives.
    pub place: String,
    /// Who may read it.
    pub readers: String,
    /// Why this user may not.
    pub reason: String,
}

impl Explanation {
    /// Why `user` may not read the item at `place` or, if they may, a private note on it. `rights` are those of `world`.
    pub fn new(world: &World, rights: &Rights, user: UserIndex, place: Place) -> Self {
        let channel = &world.channels[rights.channel_of(place).at()];
        let is_about_note = rights.may_read_at(user, place);
        let may_read = if is_about_note { Rights::may_read_note } else { Rights::may_read_at };
        let readers = world.users.iter().filter(|reader| may_read(rights, reader.user_index, place));
        let (pattern, reason) = Refusal { world, rights, user, place }.reason();
        Self {
            pattern,
            place: format!("the channel {} of {}", channel.name, world.spaces[channel.space_index.at()].name),
            readers: some_names(readers.map(|reader| reader.name.as_str()).collect()),
            reason: reason.into(),
        }
    }
}

fn some_names(names: Vec<&str>) -> String {
    match names.split_at_checked(NAMED_READERS) {
        Some((named, others @ [_, ..])) => format!("{} and {} more", named.join(", "), others.len()),
        _ if names.is_empty() => "nobody".into(),
        _ => names.join(", "),
    }
}

struct Refusal<'a> {
    world: &'a World,
    rights: &'a Rights,
    user: UserIndex,
    place: Place,
}

impl Refusal<'_> {
    /// The narrowest rule that stands in the user's way.
    fn reason(&self) -> (AccessPattern, &'static str) {
        let Self { world, rights, user, place } = *self;
        let channel = rights.channel_of(place);
        if rights.may_read_at(user, place) {
            (AccessPattern::HiddenField, "the word is in a private note, and they do not moderate the space")
        } else if rights.is_denied(user, place) {
            (AccessPattern::Deny, "they are denied the space, which beats any grant")
        } else if rights.is_kept_by_another(user, place) {
            (AccessPattern::OwnOnly, "it is for its author alone")
        } else if rights.is_restricted_to_others(user, place) {
            (AccessPattern::RestrictedThread, "its thread is restricted, and they are not among its readers")
        } else if self.has(|rule| rule == Rule::Private(channel)) {
            (AccessPattern::PrivateChannel, "its channel is private, and they are no member")
        } else if self.has(|rule| matches!(rule, Rule::Direct(direct, ..) if direct == channel)) {
            (AccessPattern::Direct, "it is in a conversation of two others")
        } else if channel != place.channel {
            (AccessPattern::Space, "it was moved to a space on which they have no grant")
        } else if !rights.shared_with(place).is_empty() {
            (AccessPattern::Share, "it is shared with others, and they have no grant on its space")
        } else {
            self.lacks_space(world.channels[channel.at()].space_index)
        }
    }

    fn lacks_space(&self, space: SpaceIndex) -> (AccessPattern, &'static str) {
        if self.world.users.get(self.user.at()).is_some_and(|user| user.role == Role::Anonymous) {
            (AccessPattern::Public, "they are not signed in, and its space is not open to all")
        } else if self.has(|rule| matches!(rule, Rule::TenantSpace(own, _) if own == space)) {
            (AccessPattern::Tenant, "its space belongs to a tenant that is not theirs")
        } else if self.is_above_a_group_of(space) {
            (AccessPattern::NestedGroup, "its space is granted to a group within theirs, and rights pass only inwards")
        } else if self.has(|rule| matches!(rule, Rule::GroupGrant(_, own) if own == space)) {
            (AccessPattern::Group, "they are in no group that has a grant on its space, and have none of their own")
        } else {
            (AccessPattern::Space, "they have no grant on its space")
        }
    }

    /// Whether a group with a grant on `space` lies within a group of the user.
    fn is_above_a_group_of(&self, space: SpaceIndex) -> bool {
        let nesting = Nesting::new(self.world);
        let is_theirs = |group| self.has(|rule| rule == Rule::Member(self.user, group));
        self.has(|rule| match rule {
            Rule::GroupGrant(group, granted) if granted == space => nesting.around(group).into_iter().any(is_theirs),
            _ => false,
        })
    }

    fn has(&self, fits: impl Fn(Rule) -> bool) -> bool {
        self.world.rules.iter().copied().any(fits)
    }
}
