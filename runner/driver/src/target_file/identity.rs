//! Turns the id by which a server knows a message or post into the loaded UUID.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::index::MessageIndex;
use serde::Deserialize;
use uuid::Uuid;

/// What a search names its hits by.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HitIds {
    /// The `id` that the load gave the row.
    #[default]
    Uuid,
    /// The row's index, as a number or its text.
    Index,
    /// The `id` that a step of `load.http` captured for the row.
    Captured,
}

/// The ids of one load, where they are not the UUIDs themselves.
pub(super) enum Identities {
    MessageIndexes(LoadedIds),
    Listed(HashMap<String, Uuid>),
}

impl Identities {
    /// The ids that the server gave the rows of these indexes. One that two rows share would let a
    /// hidden row pass for a readable one.
    pub(super) fn captured(ids: &BTreeMap<u32, String>, loaded_id: impl Fn(u32) -> Option<Uuid>) -> Result<Self> {
        let mut listed = HashMap::with_capacity(ids.len());
        for (id, loaded) in ids.iter().filter_map(|(index, id)| Some((id, loaded_id(*index)?))) {
            if listed.insert(id.clone(), loaded).is_some() {
                bail!("the load captured the id `{id}` for two rows; capture one that is unique on the whole server");
            }
        }
        Ok(Self::Listed(listed))
    }

    pub(super) fn loaded_id(&self, hit: &str) -> Option<Uuid> {
        match self {
            Self::MessageIndexes(ids) => {
                let index = hit.parse().ok().filter(|index| *index < ids.messages())?;
                Some(ids.of_message(MessageIndex(index)))
            }
            Self::Listed(ids) => ids.get(hit).copied(),
        }
    }
}
