//! What a search may be narrowed to, and the order of its hits.

use jiff::Timestamp;
use serde::Deserialize;
use uuid::Uuid;

use crate::bindings::Bindings;

/// The optional parameters of the message search. They only ever take matches away.
#[derive(Clone, Default, Deserialize)]
pub struct Filter {
    /// The channel of a match.
    pub channel: Option<Uuid>,
    /// Its space.
    pub space: Option<Uuid>,
    /// The tenant of that space.
    pub tenant: Option<Uuid>,
    /// Its author.
    pub author: Option<Uuid>,
    /// The earliest time at which it was written.
    pub since: Option<Timestamp>,
    /// The time before which it was written.
    pub until: Option<Timestamp>,
    /// Which matches come first.
    #[serde(default)]
    pub sort: Sort,
}

/// An order of hits.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    /// By score.
    #[default]
    Best,
    /// By time. Every score is 0.
    Newest,
}

impl Filter {
    /// The conditions on a row of `messages`, each starting with `AND`.
    pub fn conditions<'a>(&'a self, bindings: &mut Bindings<'a>) -> String {
        let of_spaces = "channel_id IN (SELECT channels.id FROM channels JOIN spaces ON spaces.id = space_id WHERE";
        let conditions = [
            self.channel.as_ref().map(|id| format!("channel_id = {}", bindings.bind(id))),
            self.space.as_ref().map(|id| format!("{of_spaces} space_id = {})", bindings.bind(id))),
            self.tenant.as_ref().map(|id| format!("{of_spaces} tenant_id = {})", bindings.bind(id))),
            self.author.as_ref().map(|id| format!("author_id = {}", bindings.bind(id))),
            self.since.as_ref().map(|time| format!("created_at >= {}", bindings.bind(time))),
            self.until.as_ref().map(|time| format!("created_at < {}", bindings.bind(time))),
        ];
        conditions.into_iter().flatten().map(|condition| format!(" AND {condition}")).collect()
    }
}
