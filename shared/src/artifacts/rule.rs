//! The rights that go beyond a user's grant on a whole space.

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::index::{ChannelIndex, GroupIndex, MessageIndex, SpaceIndex, TenantIndex, ThreadIndex, UserIndex};
use crate::table::Row;
use crate::{label, row};

row! {
    /// Users who hold rights together.
    Group {
        /// Its position.
        group_index: GroupIndex,
        /// Its name.
        name: String,
    }
}

row! {
    /// A customer of the application, with users and spaces of its own.
    Tenant {
        /// Its position.
        tenant_index: TenantIndex,
        /// Its name.
        name: String,
    }
}

/// Declares the kinds of rule, each with the columns that it fills.
macro_rules! rules {
    ($($(#[$doc:meta])* $kind:ident($($column:ident: $type:ty),*),)*) => {
        /// One fact about who may read what.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Rule { $($(#[$doc])* $kind($($type),*),)* }

        label! {
            /// What a table calls a rule.
            RuleKind { $($(#[$doc])* $kind,)* }
        }

        impl From<Rule> for Columns {
            fn from(rule: Rule) -> Self {
                match rule {
                    $(Rule::$kind($($column),*) => Self { $($column: Some($column),)* ..Self::empty(RuleKind::$kind) },)*
                }
            }
        }

        impl Columns {
            fn rule(self) -> Option<Rule> {
                Some(match self.kind { $(RuleKind::$kind => Rule::$kind($(self.$column?),*),)* })
            }
        }
    };
}

rules! {
    /// The user may read the space, as by a row of `grants`.
    Grant(user_index: UserIndex, space_index: SpaceIndex),
    /// The user may read the space, and the private notes in it.
    Moderator(user_index: UserIndex, space_index: SpaceIndex),
    /// The user is in the group.
    Member(user_index: UserIndex, group_index: GroupIndex),
    /// The first group lies within the second, so its members have that one's rights too.
    Nested(group_index: GroupIndex, parent_index: GroupIndex),
    /// The group's members may read the space.
    GroupGrant(group_index: GroupIndex, space_index: SpaceIndex),
    /// Only those who are invited may read the channel.
    Private(channel_index: ChannelIndex),
    /// The user may read the private channel.
    Invited(user_index: UserIndex, channel_index: ChannelIndex),
    /// The channel is a conversation that only these two users may read.
    Direct(channel_index: ChannelIndex, user_index: UserIndex, other_index: UserIndex),
    /// Every user who is signed in may read the space.
    Public(space_index: SpaceIndex),
    /// Anybody may read the space, signed in or not.
    OpenToAll(space_index: SpaceIndex),
    /// The user belongs to the tenant.
    TenantUser(user_index: UserIndex, tenant_index: TenantIndex),
    /// The tenant's users may read the space.
    TenantSpace(space_index: SpaceIndex, tenant_index: TenantIndex),
    /// Of those who may read its thread, only this user, its author, may read the message.
    OwnOnly(message_index: MessageIndex, user_index: UserIndex),
    /// The user may read the message, wherever it is.
    Share(message_index: MessageIndex, user_index: UserIndex),
    /// Of those who may read its channel, only the thread's readers may read the thread.
    Restricted(thread_index: ThreadIndex),
    /// The user is a reader of the restricted thread.
    ThreadReader(thread_index: ThreadIndex, user_index: UserIndex),
    /// The user may read nothing in the space, whatever else holds.
    Deny(user_index: UserIndex, space_index: SpaceIndex),
    /// The post stands in this channel now.
    Moved(thread_index: ThreadIndex, channel_index: ChannelIndex),
}

row! {
    /// A rule as a row. The columns that its kind does not use are null.
    Columns {
        /// What it says.
        kind: RuleKind,
        /// The user that it is about.
        user_index: Option<UserIndex>,
        /// The second party of a conversation.
        other_index: Option<UserIndex>,
        /// The group that it is about.
        group_index: Option<GroupIndex>,
        /// The group around that one.
        parent_index: Option<GroupIndex>,
        /// The tenant that it is about.
        tenant_index: Option<TenantIndex>,
        /// The space that it is about.
        space_index: Option<SpaceIndex>,
        /// The channel that it is about.
        channel_index: Option<ChannelIndex>,
        /// The thread that it is about.
        thread_index: Option<ThreadIndex>,
        /// The message that it is about.
        message_index: Option<MessageIndex>,
    }
}

impl Columns {
    fn empty(kind: RuleKind) -> Self {
        Self {
            kind,
            user_index: None,
            other_index: None,
            group_index: None,
            parent_index: None,
            tenant_index: None,
            space_index: None,
            channel_index: None,
            thread_index: None,
            message_index: None,
        }
    }
}

impl Row for Rule {
    fn schema() -> SchemaRef {
        Columns::schema()
    }

    fn to_batch(rules: &[Self]) -> Result<RecordBatch> {
        Columns::to_batch(&Vec::from_iter(rules.iter().copied().map(Columns::from)))
    }

    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>> {
        let rows = Columns::from_batch(batch)?.into_iter();
        rows.map(|row| row.rule().context("a rule lacks a column of its kind")).collect()
    }

    fn overwrite(rules: &mut [Self], batch: &RecordBatch) -> Result<()> {
        rules.copy_from_slice(&Self::from_batch(&batch.slice(0, rules.len()))?);
        Ok(())
    }
}
