//! What one user may read, and the SQL conditions that say so of a row.

use deadpool_postgres::GenericClient;
use uuid::Uuid;

use crate::bindings::Bindings;
use crate::problem::Result;

/// The planner is shown at most this many channels, since it makes an estimate for each.
const MOST_PLANNED_CHANNELS: usize = 128;

/// A kind of row that rights apply to.
#[derive(Clone, Copy)]
pub enum Item {
    /// A row of `messages`.
    Message,
    /// A row of `threads`. A post has the rights of its first message.
    Thread,
}

/// What one user may read: `channels` less their hidden items, and whatever is shared.
#[derive(Clone, Default)]
pub struct Rights {
    /// The user, unless nobody is signed in.
    pub user: Option<Uuid>,
    /// The channels that the user may read.
    pub channels: Vec<Uuid>,
    /// The restricted threads in `channels` that do not list the user.
    pub hidden_threads: Vec<Uuid>,
    /// Whether `channels` hold an own-only message. There may be too many of them to list.
    pub meets_own_only: bool,
    /// The messages that are shared with the user, outside the spaces of their denials.
    pub shared_messages: Vec<Uuid>,
    /// The posts that those messages open.
    pub shared_posts: Vec<Uuid>,
    /// The channels in which the user sees the notes of readable messages.
    pub moderated_channels: Vec<Uuid>,
}

impl Item {
    fn table(self) -> &'static str {
        match self {
            Self::Message => "messages",
            Self::Thread => "threads",
        }
    }
}

impl Rights {
    /// The condition that the user may read a row. Rules that apply to nothing leave no trace in it.
    pub fn allow<'a>(&'a self, item: Item, bindings: &mut Bindings<'a>) -> String {
        let by_channel = self.in_channels(bindings) + &self.and_not_hidden(item, bindings);
        let shared = match item {
            Item::Message => &self.shared_messages,
            Item::Thread => &self.shared_posts,
        };
        if shared.is_empty() {
            return by_channel;
        }
        format!("({by_channel} OR {}.id = ANY ({}))", item.table(), bindings.bind(shared))
    }

    /// The channel of an item, if it exists and the user may read it.
    pub async fn channel_of(&self, client: &impl GenericClient, item: Item, id: Uuid) -> Result<Option<Uuid>> {
        let mut bindings = Bindings::default();
        let allowed = self.allow(item, &mut bindings);
        let sql = format!("SELECT channel_id FROM {} WHERE {allowed} AND id = {}", item.table(), bindings.bind(&id));
        Ok(client.query_opt(&sql, bindings.values()).await?.map(|row| row.get(0)))
    }

    /// The part of [`Self::allow`] that asks for one of the user's channels.
    pub fn in_channels<'a>(&'a self, bindings: &mut Bindings<'a>) -> String {
        let channels = bindings.bind(&self.channels);
        if self.channels.len() <= MOST_PLANNED_CHANNELS {
            return format!("channel_id = ANY ({channels})");
        }
        // `IS TRUE` makes it a look-up in a hash table, and no join.
        format!("(channel_id IN (SELECT unnest({channels}::uuid[]))) IS TRUE")
    }

    /// The part of [`Self::allow`] that hides items within those channels: conditions that start with `AND`, if any.
    pub fn and_not_hidden<'a>(&'a self, item: Item, bindings: &mut Bindings<'a>) -> String {
        let (thread, is_this_row) = match item {
            Item::Message => ("messages.thread_id", "own_only.message_id = messages.id"),
            Item::Thread => ("threads.id", "own_only.post_id = threads.id"),
        };
        let mut conditions = String::new();
        if !self.hidden_threads.is_empty() {
            conditions += &format!(" AND {thread} <> ALL ({})", bindings.bind(&self.hidden_threads));
        }
        if self.meets_own_only {
            // `OFFSET 0` keeps it one look-up for each row, where a join might read the whole table.
            conditions += &format!(
                " AND NOT EXISTS (
                     SELECT FROM own_only WHERE {is_this_row} AND own_only.author_id IS DISTINCT FROM {} OFFSET 0)",
                bindings.bind(&self.user)
            );
        }
        conditions
    }
}
