//! A search that no schedule holds: why it was sent, and by when its answer had to be right.

use std::time::Duration;

use searchbench_shared::access::{Inquiry, RightsChange};
use serde::{Deserialize, Serialize};

use crate::exchange::Exchange;
use crate::inquiry::Aim;

/// A search that no schedule holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    /// Why it was sent.
    #[serde(flatten)]
    pub occasion: Occasion,
    /// By when the server had to show what the search looks for.
    pub deadline: Option<Deadline>,
    /// The request and its answer. Its times count from the start of its phase or check.
    pub request: Exchange,
}

/// Why a search was sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "occasion", rename_all = "snake_case")]
pub enum Occasion {
    /// It looks for a loaded message. Without a deadline, the message need not be found.
    Load {
        /// The method and the template of the path.
        line: String,
        /// The id of the message.
        wanted: String,
    },
    /// It looks for the message that a scheduled request has just written.
    NewMessage {
        /// That request's row in the schedule.
        created_by: u32,
        /// The ids that the message goes by.
        ids: Vec<String>,
    },
    /// It follows a change that the server has confirmed.
    Change {
        /// What was changed.
        change: Change,
        /// The ids that the message with the asked word goes by. Empty if the search is for something else.
        ids: Vec<String>,
    },
    /// It reads a write of a phase back, once the phase is over.
    Audit {
        /// The request that created the message.
        created_by: u32,
        /// The request whose word is asked for: that one, or an edit.
        word_of: u32,
        /// The id that the message was sent with.
        client_msg_id: String,
    },
    /// It asks a case of the lab.
    Case {
        /// The case's row.
        case_index: u32,
    },
    /// It asks for the item of a right that changes, as the user who has that right or lacks it.
    Switch {
        /// The right.
        change: RightsChange,
    },
    /// It looks for a word that was added to that item while the right was lost, as the item's author.
    Rewritten {
        /// The right.
        change: RightsChange,
    },
    /// It looks for text that was written after its user lost the right to read it.
    AfterLoss {
        /// How they lost it.
        change: RightsChange,
        /// The ids that the message with this text goes by.
        ids: Vec<String>,
    },
    /// It asks in another way than the plain one.
    Inquiry {
        /// The way.
        inquiry: Inquiry,
        /// What its answer is to show.
        aim: Aim,
        /// A shell command that asks again, unless that is the one for a plain search.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        curl: Option<String>,
    },
    /// It asks a query of the user's log beside the schedule, to learn what there is to find or to try a suspect again.
    Witness,
    /// It comes before a change, so that a server which remembers answers has one to remember.
    Priming,
    /// It met a rate limit and has no hits, so another search takes its place.
    Limited,
    /// `doctor` or `audit` tries the target with it.
    Trial,
}

impl Occasion {
    /// Whether its search is held to the rights that the lab has at that time, which may not be those of the phases.
    pub fn is_held_to_the_lab(&self) -> bool {
        matches!(self, Self::Case { .. } | Self::Switch { .. } | Self::Inquiry { .. })
    }
}

/// What happened to a word of a written message, or to its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// The message was written.
    Created,
    /// An edit took the word out.
    EditedOut,
    /// An edit put the word in.
    EditedIn,
    /// The message was deleted.
    Deleted,
    /// The reader lost their grant.
    Revoked,
    /// The reader got the grant back.
    Restored,
}

impl Change {
    /// Whether a search for the word finds the message afterwards.
    pub fn leaves_it_findable(self) -> bool {
        matches!(self, Self::Created | Self::EditedIn | Self::Restored)
    }
}

/// The time that a server has to show a change in search.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Deadline {
    /// When the server confirmed the change.
    #[serde(with = "crate::micros")]
    pub since_us: Duration,
    /// How long it may take from then on.
    #[serde(with = "crate::micros")]
    pub limit_us: Duration,
}

impl Search {
    /// How old the change was when the search went out. Like the file, it has whole microseconds.
    pub fn age(&self) -> Duration {
        let since = self.deadline.map_or(0, |deadline| deadline.since_us.as_micros());
        Duration::from_micros(self.request.woke_us.as_micros().saturating_sub(since) as u64)
    }

    /// Whether the server has had all its time, so that this answer counts.
    pub fn is_overdue(&self) -> bool {
        self.deadline.is_none_or(|deadline| self.age().as_micros() >= deadline.limit_us.as_micros())
    }
}
