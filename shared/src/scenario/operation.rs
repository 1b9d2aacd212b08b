//! The kinds of request that a phase can mix.

use crate::label;

label! {
    /// What a request does.
    Operation {
        /// Searches.
        Search,
        /// Writes a message into one of many threads.
        Create,
        /// Writes a message into one of a few threads.
        HotCreate,
        /// Writes a message, and then searches for it until it is found.
        CreateAndFind,
        /// Sends a message that the server has confirmed once more.
        Resend,
        /// Changes the text of such a message.
        Edit,
        /// Deletes one.
        Delete,
        /// Reads the title and counters of a post.
        ReadThread,
        /// Searches, and hands the first hit to the target's chain of requests.
        Workflow,
        /// Asks whether the server is well.
        Health,
        /// Takes a right from a user of the lab or gives it back, and searches until that shows.
        ChangeRights,
    }
}

impl Operation {
    /// Whether it may change the scratch space.
    pub fn writes(self) -> bool {
        !matches!(self, Self::Search | Self::ReadThread | Self::Health | Self::ChangeRights)
    }

    /// Whether it needs a message that an earlier request created.
    pub fn follows_up(self) -> bool {
        matches!(self, Self::Resend | Self::Edit | Self::Delete)
    }
}
