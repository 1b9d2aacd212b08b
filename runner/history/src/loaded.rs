//! What a load left on the server, and what that cost.

use std::collections::BTreeMap;

use searchbench_shared::timeline::Offset;
use serde::{Deserialize, Serialize};

use crate::lab::LoadedLab;

/// What a load left in the database.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loaded {
    /// What to add to a time of the artifacts to get the database's.
    pub offset_ms: Offset,
    /// What the server said of the entities that were made.
    pub captures: Captures,
    /// The time of each step.
    pub seconds: LoadTimes,
    /// The lab, if one was loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lab: Option<LoadedLab>,
}

/// The members of one entity, as text.
pub type Members = BTreeMap<String, String>;

/// What seeding and loading captured, per entity by its index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Captures {
    /// The members of `setup`.
    pub setup: Members,
    /// The members of each space.
    pub spaces: Vec<Members>,
    /// The members of each channel.
    pub channels: Vec<Members>,
    /// The members of each user.
    pub users: Vec<Members>,
    /// The members of each group.
    #[serde(default)]
    pub groups: Vec<Members>,
    /// The members of each tenant.
    #[serde(default)]
    pub tenants: Vec<Members>,
    /// The ids that the server gave the posts, if it chose them.
    #[serde(default)]
    pub posts: BTreeMap<u32, String>,
    /// The ids that the server gave the messages, if it chose them.
    #[serde(default)]
    pub messages: BTreeMap<u32, String>,
}

impl Captures {
    /// The members of `setup`, and of every entity that seeding made.
    pub fn entities_mut(&mut self) -> impl Iterator<Item = &mut Members> {
        let Self { setup, spaces, channels, users, groups, tenants, .. } = self;
        [setup].into_iter().chain([spaces, channels, users, groups, tenants].into_iter().flatten())
    }
}

/// The seconds that each step of a load took.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LoadTimes {
    /// Building the world through the API, which is not part of `total`.
    pub seed: f64,
    /// Sending the posts.
    pub posts: f64,
    /// Sending the messages.
    pub messages: f64,
    /// Setting the threads' counters.
    pub counters: f64,
    /// Building indexes, or waiting for the server to.
    pub indexes: f64,
    /// Checking the foreign keys.
    pub foreign_keys: f64,
    /// Vacuuming and analysing.
    pub vacuum: f64,
    /// The whole load.
    pub total: f64,
    /// The share of the vectors.
    #[serde(default)]
    pub vectors: VectorCosts,
}

/// What the vectors of a load cost.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VectorCosts {
    /// The seconds of COPY, if they have a table of their own.
    pub copy: Option<f64>,
    /// The seconds of building their indexes, if those waited out the load.
    pub index: Option<f64>,
    /// The size of those indexes.
    pub index_bytes: Option<i64>,
}

/// Bytes on disk.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sizes {
    /// The message table with its partitions and TOAST, without indexes.
    pub table: i64,
    /// The indexes on the search column.
    pub search_index: i64,
    /// The whole database.
    pub database: i64,
}

/// Seconds of a maintenance window.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RewriteTimes {
    /// Making the search column anew.
    pub rewrite: f64,
    /// Building its indexes.
    pub index_build: f64,
}
