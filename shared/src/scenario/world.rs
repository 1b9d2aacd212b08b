//! The keys of the world, and who may read where in it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
}

/// A number for each searcher.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a whole number, or a list of them")]
pub enum Counts {
    /// The same for all.
    Same(u32),
    /// The searchers take these in turn.
    InTurn(Vec<u32>),
}

impl Counts {
    /// The numbers, in turn.
    pub fn all(&self) -> &[u32] {
        match self {
            Self::Same(count) => std::slice::from_ref(count),
            Self::InTurn(counts) => counts,
        }
    }

    /// That of the searcher number `searcher`.
    pub fn of(&self, searcher: u32) -> u32 {
        self.all()[searcher as usize % self.all().len()]
    }
}

impl World {
    /// The spaces that the searcher number `searcher` may read.
    pub fn readable_spaces(&self, searcher: u32) -> impl Iterator<Item = u32> {
        let (spaces, count) = (self.spaces, self.spaces_per_searcher.of(searcher));
        (0..count).map(move |nth| (searcher + nth * spaces / count) % spaces)
    }

    /// The grants of all searchers together.
    pub fn searcher_grants(&self) -> u64 {
        (0..self.searchers).map(|searcher| u64::from(self.spaces_per_searcher.of(searcher))).sum()
    }

    /// The space whose messages carry the probe term.
    pub fn probe_space(&self) -> u32 {
        self.spaces - 1
    }

    /// The numbers of the searchers who may not read the probe space.
    pub fn probers(&self) -> Vec<u32> {
        (0..self.searchers).filter(|&nth| self.readable_spaces(nth).all(|space| space != self.probe_space())).collect()
    }
}
