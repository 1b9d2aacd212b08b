//! What the checks of the lab have seen hold.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use searchbench_shared::access::{AccessPattern, Inquiry, RightsChange};
use serde::{Deserialize, Serialize};

/// What a reader's searches showed of the items of one pattern. A later variant outweighs an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Sight {
    /// They may read none, and found none.
    Hidden,
    /// They found those that they may read, and no other.
    Finds,
    /// They did not find one that they may read.
    Missing,
    /// They found one that they may not read.
    Leak,
}

/// One kind of reader against the items of each pattern.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReaderRow {
    /// The user's name.
    pub user: String,
    /// What they are to their own pattern.
    pub kind: String,
    /// The pattern in whose scene they stand.
    pub pattern: AccessPattern,
    /// What they saw of each pattern's items.
    pub sights: BTreeMap<AccessPattern, Sight>,
}

#[derive(Default)]
pub(crate) struct LabTally {
    pub(crate) readers: Vec<ReaderRow>,
    /// The patterns of which every case was answered, and some item found.
    pub(crate) patterns: BTreeSet<AccessPattern>,
    /// The changes that were seen to show, there and back.
    pub(crate) changes: BTreeSet<RightsChange>,
    /// The inquiries that got an answer which could be judged.
    pub(crate) inquiries: BTreeSet<Inquiry>,
}
