//! The keys of the rights that go beyond grants on whole spaces.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::Counts;

/// Groups, private channels, denials, and messages with rights of their own. None of them concerns the probe space.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WorldRights {
    /// Groups of searchers.
    pub groups: u32,
    /// The most levels of groups within groups.
    pub group_depth: u32,
    /// Spaces on which each group has a grant.
    pub spaces_per_group: u32,
    /// Groups that a searcher joins.
    pub groups_per_searcher: Counts,
    /// Private channels per space.
    pub private_channels: u32,
    /// Searchers who are invited to each private channel, beside all authors.
    pub searchers_per_private_channel: u32,
    /// The share of the searchers in groups who are denied a space of one of their groups.
    pub denied_share: f64,
    /// The share of live replies that only their author may read.
    pub own_only_share: f64,
    /// The share of live replies that are shared with one searcher.
    pub shared_share: f64,
}

impl Default for WorldRights {
    fn default() -> Self {
        Self {
            groups: 0,
            group_depth: 1,
            spaces_per_group: 1,
            groups_per_searcher: Counts::Same(0),
            private_channels: 0,
            searchers_per_private_channel: 1,
            denied_share: 0.0,
            own_only_share: 0.0,
            shared_share: 0.0,
        }
    }
}
