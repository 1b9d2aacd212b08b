//! The keys of a target file's `access`: the steps that set up each access pattern, and those that change rights.

use schemars::JsonSchema;
use searchbench_shared::access::{Ability, AccessPattern, Inquiry, RightsChange};
use serde::Deserialize;

use super::step::Step;

const USER_IN_SPACE: &[&str] = &["user", "space"];
const USER_IN_GROUP: &[&str] = &["user", "group"];
const CHANNEL: &[&str] = &["channel", "space"];
const ITEM: &[&str] = &["message", "thread", "channel", "space", "author", "user"];

/// The name under which steps that create no entity keep their captures.
pub(crate) const RULE: &str = "rule";

/// Declares each key with its ability, the entity that gets its captures, and the other entities that it knows.
macro_rules! access {
    ($($(#[$doc:meta])* $key:ident: $ability:ident, $subject:expr, $names:expr;)*) => {
        /// How to give and take rights beyond a grant. No key is required.
        #[derive(Default, Deserialize, JsonSchema)]
        #[serde(default)]
        pub(crate) struct Access {
            /// The patterns that the application does not have, so that they do not count as untested.
            pub(crate) lacks: Vec<AccessPattern>,
            /// The same for changes of rights. Those of a pattern that it lacks need not be listed.
            pub(crate) lacks_changes: Vec<RightsChange>,
            /// The same for inquiries.
            pub(crate) lacks_inquiries: Vec<Inquiry>,
            $($(#[$doc])* pub(crate) $key: Vec<Step>,)*
        }

        impl Access {
            /// Each list of steps, also the empty ones.
            pub(crate) fn lists(&self) -> impl Iterator<Item = AccessSteps<'_>> {
                [$(AccessSteps {
                    ability: Ability::$ability,
                    subject: $subject,
                    names: $names,
                    steps: &self.$key,
                }),*]
                .into_iter()
            }
        }
    };
}

access! {
    /// Makes `user` a moderator of `space`, on which they have a grant.
    moderator: Moderator, RULE, USER_IN_SPACE;
    /// Creates `group`.
    group: Group, "group", &[];
    /// Lets the members of `group` read `space`.
    group_grant: GroupGrant, RULE, &["group", "space"];
    /// Puts `user` into `group`.
    join: Join, RULE, USER_IN_GROUP;
    /// Takes `user` out of `group`.
    leave: Leave, RULE, USER_IN_GROUP;
    /// Puts `group` within `parent`, whose rights its members then have.
    nest: Nest, RULE, &["group", "parent"];
    /// Makes `user` a member of the private `channel`.
    invite: Invite, RULE, &["user", "channel", "space"];
    /// Makes `channel` private.
    close_channel: CloseChannel, RULE, CHANNEL;
    /// Gives `channel` back to the readers of its space.
    open_channel: OpenChannel, RULE, CHANNEL;
    /// Creates `channel` as a conversation of `user` and `other`, in place of `seed.channel`.
    direct: Direct, "channel", &["space", "user", "other"];
    /// Opens `space` to every user who is signed in.
    public: Public, RULE, &["space"];
    /// Opens `space` to anybody, signed in or not.
    open_to_all: OpenToAll, RULE, &["space"];
    /// Undoes `public` and `open_to_all`.
    close_space: CloseSpace, RULE, &["space"];
    /// Creates `tenant`.
    tenant: Tenant, "tenant", &[];
    /// Creates `space` for all users of `tenant`, in place of `seed.space`.
    tenant_space: TenantSpace, "space", &["tenant"];
    /// Puts `user` into `tenant`, after `seed.user`.
    tenant_user: TenantUser, "user", &["tenant"];
    /// Keeps `message` to its author.
    own_only: OwnOnly, RULE, ITEM;
    /// Undoes `own_only`.
    publish: Publish, RULE, ITEM;
    /// Shares `message` with `user`, who lacks its space.
    share: Share, RULE, ITEM;
    /// Undoes `share`.
    unshare: Unshare, RULE, ITEM;
    /// Keeps `thread` to its readers.
    restrict: Restrict, RULE, ITEM;
    /// Makes `user` a reader of the restricted `thread`.
    thread_reader: ThreadReader, RULE, ITEM;
    /// Denies `user` the `space`, on which they keep their grant.
    deny: Deny, RULE, USER_IN_SPACE;
    /// Undoes `deny`.
    allow: Allow, RULE, USER_IN_SPACE;
    /// Adds `note.content` to `message`, for moderators alone. `user` is one.
    note: Note, RULE, &["message", "thread", "channel", "space", "author", "user", "note"];
    /// Moves `thread` from the channel `origin` to `channel`.
    r#move: Move, RULE, &["message", "thread", "channel", "space", "author", "user", "origin"];
    /// Gives the loaded `message` the text `message.content`.
    rewrite: Rewrite, RULE, ITEM;
}

/// One key of `access`.
#[derive(Clone, Copy)]
pub(crate) struct AccessSteps<'a> {
    pub(crate) ability: Ability,
    /// The entity that gets the captures.
    pub(crate) subject: &'static str,
    /// The other entities that its templates know.
    pub(super) names: &'static [&'static str],
    pub(crate) steps: &'a [Step],
}

impl Access {
    /// The key that gives an ability of this table.
    pub(crate) fn of(&self, ability: Ability) -> AccessSteps<'_> {
        self.lists().find(|list| list.ability == ability).expect("the ability is a key of `access`")
    }
}

impl AccessSteps<'_> {
    /// Whether a step may be sent by a user.
    pub(super) fn has_user(&self) -> bool {
        self.subject == "user" || self.names.contains(&"user")
    }

    /// Whether the steps are about a whole space that exists, and so may go over its channels.
    pub(super) fn is_for_space(&self) -> bool {
        self.subject == RULE && self.names.contains(&"space") && !self.names.contains(&"channel")
    }
}
