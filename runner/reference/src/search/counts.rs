//! How many matches there are, in all and by channel.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use uuid::Uuid;

use super::candidates::{CAP, Candidate};

/// The channels that an answer counts the matches of.
const FACETS: usize = 10;

/// The counts of the matches that are ranked.
#[derive(Serialize)]
pub struct Counts {
    /// All of them.
    pub total: usize,
    /// Those in each of the channels that have the most.
    pub channels: Vec<Facet>,
}

/// The matches in one channel.
#[derive(Serialize)]
pub struct Facet {
    /// The channel.
    pub id: Uuid,
    /// How many it has.
    pub count: usize,
}

impl Counts {
    /// Counts the first [`CAP`] of `matches`.
    pub fn of(matches: &[Candidate]) -> Self {
        let ranked = &matches[..matches.len().min(CAP)];
        let mut by_channel = BTreeMap::new();
        for candidate in ranked {
            *by_channel.entry(candidate.channel).or_default() += 1;
        }
        let mut channels = Vec::from_iter(by_channel.into_iter().map(|(id, count)| Facet { id, count }));
        channels.sort_by_key(|facet| Reverse(facet.count));
        channels.truncate(FACETS);
        Self { total: ranked.len(), channels }
    }
}
