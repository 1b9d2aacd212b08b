//! All that a run sees beside its scheduled requests. An observation says what was there, never whether that is right.

use std::collections::BTreeMap;

use searchbench_shared::artifacts::Language;
use searchbench_shared::index::{SpaceIndex, ThreadIndex, UserIndex};
use serde::{Deserialize, Serialize};

use crate::audit::Read;
use crate::lab::{ItemRead, Turn};
use crate::search::Search;

/// One row of `history/observations.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    /// The phase, or the check: `load`, `read_back`, `lab`, `writes` or `rewrite`.
    pub phase: String,
    /// What was seen.
    #[serde(flatten)]
    pub seen: Seen,
}

/// What was seen. A text that may be content is kept as its digest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Seen {
    /// A search that no schedule holds.
    Search(Box<Search>),
    /// An untimed request that was refused or got no usable answer, so that the steps after it were left out.
    Failure {
        /// What the run was doing, and what came back.
        detail: String,
    },
    /// A write that the server confirmed, and that has no row among the requests.
    Write(Write),
    /// A change of rights that the server confirmed.
    Grant {
        /// Whose grant it is.
        user_index: UserIndex,
        /// Where it holds.
        space_index: SpaceIndex,
        /// Whether the user has it from now on.
        is_held: bool,
    },
    /// The start of a change of rights in the lab, or its confirmation.
    Turn(Turn),
    /// Whether the server lets a user read one message of the lab.
    ItemRead(ItemRead),
    /// In an audit: whether the server lets an account read an item that a search has found.
    Read(Read),
    /// A number that the database, the server or the host gave.
    Count {
        /// What was counted.
        of: Counted,
        /// How many there are.
        count: i64,
    },
    /// The title and counters of a loaded thread, as the API gives them.
    Thread(ThreadRead),
    /// The first messages of a loaded thread, as the API lists them.
    LoadedMessages {
        /// The thread.
        thread_index: ThreadIndex,
        /// How many messages the server itself put there, before the corpus's.
        base: i64,
        /// The messages after those.
        messages: Vec<Listed>,
    },
    /// All messages of a thread that a phase wrote into, as the API lists them afterwards.
    WrittenMessages {
        /// The messages, in order.
        messages: Vec<Listed>,
    },
    /// The notifications that the server sent during a phase.
    Announcements {
        /// How often each id was announced, by its digest.
        counts: BTreeMap<String, u32>,
    },
    /// Every write of the phase has been read back: by the lists above, or else by the searches above.
    Audited,
    /// The search languages that the database holds for a loaded row, and for one that its author has just written.
    Languages {
        /// `message` or `post`.
        of: String,
        /// The author's language.
        author: Language,
        /// The language of the loaded row, unless the database lacks it.
        loaded: Option<String>,
        /// The language of the new row, unless the database lacks it.
        new: Option<String>,
    },
    /// Lines that were logged during a soak and look like errors. They are not quoted, as a line may hold content.
    Logged {
        /// The log, and the sign of an error that the lines have.
        detail: String,
        /// How many there were.
        lines: u64,
    },
    /// The search column on both sides of its rewrite.
    Rewrite {
        /// Its state before.
        before: IndexState,
        /// Its state afterwards.
        after: IndexState,
    },
}

/// What a count is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Counted {
    /// The messages in a database that COPY has filled, the deleted ones included.
    CopiedMessages,
    /// The messages in a database that was filled through the API, which got no deleted one.
    UploadedMessages,
    /// The live messages, as the server counts them.
    ServedMessages,
    /// The threads whose counters disagree with their messages.
    WrongThreads,
    /// The rows whose search column is not what its expression gives.
    DifferingVectors,
    /// The processes of the server that the run started.
    ServerProcesses,
}

/// A confirmed write in the scratch space.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    /// Who wrote.
    pub user_index: UserIndex,
    /// The id of the message or post, if the answer has it.
    pub id: Option<String>,
    /// What was written.
    #[serde(flatten)]
    pub written: Written,
}

/// What a write did.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "written", rename_all = "snake_case")]
pub enum Written {
    /// It opened a post.
    Post,
    /// It added a message to a thread.
    Message,
    /// It added a message to a loaded thread, to see that the server carries on from the load.
    Continuation {
        /// The language of the thread's author.
        author: Language,
        /// The `thread_seq` of the thread's last message before, or 0 if it listed none. Absent if it cannot list.
        after_seq: Option<i64>,
        /// Whether the target says where an answer has the `thread_seq`.
        has_seq: bool,
        /// The `thread_seq` of the new message.
        thread_seq: Option<i64>,
    },
    /// A step of a scheduled workflow added a message, which no later step changed.
    Workflow {
        /// The workflow's row in the schedule.
        created_by: u32,
    },
    /// It changed the text of a message.
    Edit,
    /// It deleted a message.
    Deletion,
}

/// The answer to the target's `read_thread`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadRead {
    /// The thread.
    pub thread_index: ThreadIndex,
    /// The row of the schedule that asked and its user, if one did.
    pub asked_by: Option<(u32, UserIndex)>,
    /// How many messages the server itself put there, before the corpus's.
    pub base: i64,
    /// The digest of its title.
    pub title: Option<String>,
    /// The place of its last message.
    pub last_message_seq: Option<i64>,
    /// The number of its live messages.
    pub message_count: Option<i64>,
}

/// A message as the API lists it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    /// Its id.
    pub id: String,
    /// Its place in the thread.
    pub thread_seq: i64,
    /// The digest of its text.
    pub content: String,
    /// The request of this phase whose word it holds.
    pub word_of: Option<u32>,
}

/// What a rewrite must leave as it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IndexState {
    /// The digest of the definitions of the column and its indexes.
    pub definitions: String,
    /// How many rows a phrase of the corpus finds.
    pub found: usize,
    /// The digest of their ids.
    pub ids: String,
}
