//! What a run notes of the lab: the changes of rights that it makes, and the items that it reads.

use std::time::Duration;

use searchbench_shared::access::{Abilities, RightsChange};
use searchbench_shared::index::{MessageIndex, UserIndex};
use serde::{Deserialize, Serialize};

/// The check that the lab's rows belong to, unless a mixed phase made them.
pub const LAB: &str = "lab";

/// The lab that was loaded with a corpus.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoadedLab {
    /// The name of its folder.
    pub key: String,
    /// What the target could do about rights, which decided its scenes.
    pub abilities: Abilities,
}

/// One end of a change of rights. A change that began and has no confirmation may or may not have happened.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Turn {
    /// The right that changes.
    pub change: RightsChange,
    /// Whether it is taken, and not given back.
    pub is_loss: bool,
    /// Whether this is the server's confirmation, and not the start.
    pub is_confirmed: bool,
    /// The time, from the start of the phase or check.
    #[serde(with = "crate::micros")]
    pub at_us: Duration,
}

/// The answer to the target's `read_message`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ItemRead {
    /// Who asked.
    pub user_index: UserIndex,
    /// The message of the lab.
    pub message_index: MessageIndex,
    /// Whether the answer succeeded and held the message's text.
    pub shows_text: bool,
    /// Whether it held the text of a private note on the message.
    pub shows_note: bool,
}
