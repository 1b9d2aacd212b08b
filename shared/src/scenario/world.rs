//! The keys of the world, and who may read where in it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::Counts;
use super::world_rights::WorldRights;

/// Spaces, channels and users, without the scratch space.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct World {
    /// Spaces. The last is the probe space.
    pub spaces: u32,
    /// Channels per space with one main thread each.
    pub text_channels: u32,
    /// Channels per space that hold posts.
    pub forum_channels: u32,
    /// Posts per forum channel.
    pub posts_per_forum: u32,
    /// Users who may write everywhere: the first half in German, the rest in English.
    pub authors: u32,
    /// Users who search.
    pub searchers: u32,
    /// Spaces that a searcher may read, evenly spread.
    pub spaces_per_searcher: Counts,
    /// The rights beyond those grants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rights: Option<WorldRights>,
}

impl World {
    /// The spaces that the searcher number `searcher` may read.
    pub fn readable_spaces(&self, searcher: u32) -> impl Iterator<Item = u32> {
        let (spaces, count) = (self.spaces, self.spaces_per_searcher.of(searcher));
        (0..count).map(move |nth| (searcher + nth * spaces / count) % spaces)
    }

    /// The grants of all searchers together.
    pub fn searcher_grants(&self) -> u64 {
        self.spaces_per_searcher.sum(self.searchers)
    }

    /// The space whose messages carry the probe term.
    pub fn probe_space(&self) -> u32 {
        self.spaces - 1
    }

    /// The numbers of the searchers who may not read the probe space.
    pub fn probers(&self) -> Vec<u32> {
        (0..self.searchers).filter(|&nth| !self.reads_probe_space(nth)).collect()
    }

    /// Whether the searcher number `searcher` may read the probe space.
    pub(super) fn reads_probe_space(&self, searcher: u32) -> bool {
        self.readable_spaces(searcher).any(|space| space == self.probe_space())
    }
}
