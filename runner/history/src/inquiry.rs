//! What a run notes of an inquiry: a search that is asked in another way than the plain one.

use std::collections::BTreeMap;

use searchbench_shared::index::{ChannelIndex, MessageIndex, SpaceIndex, TenantIndex, UserIndex};
use serde::{Deserialize, Serialize};

/// What one search of an inquiry is there to show, beside that it gives nothing away.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aim {
    /// Nothing else. The server may refuse it.
    Hiding,
    /// Whether the server gives something away even without being provoked.
    Control,
    /// That it finds all the lab's readable items with its word.
    Finding,
    /// That it finds those of them which are within this scope, and no other.
    Within(Scope),
    /// That it finds this message or, if it has no hits, names a canary of it.
    Message(MessageIndex),
    /// That it names this channel.
    Channel(ChannelIndex),
    /// That it gives the newest matches of a query of this phase, which has the request's `query_index`.
    Newest(String),
    /// That it gives the matches of such a query from one period, and no other.
    Period {
        /// The phase.
        phase: String,
        /// The start of the period, in microseconds since 1970.
        since_us: i64,
        /// The first time after it.
        until_us: i64,
    },
    /// Which of its members depend on hidden matches.
    Sample(Sample),
}

/// What a search is narrowed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// One channel.
    Channel(ChannelIndex),
    /// One space.
    Space(SpaceIndex),
    /// The spaces of one tenant.
    Tenant(TenantIndex),
    /// The messages of one author.
    Author(UserIndex),
}

/// An answer in a form that can be compared member by member.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    /// What the server held when it answered.
    pub setting: Setting,
    /// The digest of each member, header and the status, by its path. A text's figures follow it as `PATH#1` and so on.
    pub members: BTreeMap<String, String>,
    /// The numbers whose names say that they are scores. A whole one is among the `members` too.
    pub scores: BTreeMap<String, f64>,
    /// The digests of the headers that follow from the whole body, such as its length.
    pub sums: BTreeMap<String, String>,
    /// The digests of what may follow from the members and scores: the cursor, and how the body is laid out.
    pub forms: BTreeMap<String, String>,
    /// The digest of the ids of the hits, in order.
    pub order: String,
}

impl Sample {
    /// A sample with nothing in it yet.
    pub fn new(setting: Setting) -> Self {
        Self {
            setting,
            members: BTreeMap::new(),
            scores: BTreeMap::new(),
            sums: BTreeMap::new(),
            forms: BTreeMap::new(),
            order: String::new(),
        }
    }
}

/// The hidden matches of a sample's word. The samples of one user and search are compared between the settings of a round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    /// In this round, it has none yet.
    Without(u8),
    /// In this round, it has some.
    With(u8),
    /// It has those of the last round, and as much time has passed since as all rounds took.
    Later,
}
