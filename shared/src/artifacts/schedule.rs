//! The columns of a schedule.

use std::time::Duration;

use super::rows::Language;
use crate::index::UserIndex;
use crate::scenario::{Class, Operation, Purpose};
use crate::{label, row};

label! {
    /// How common a query's words are.
    Band {
        /// The most frequent stems.
        Frequent,
        /// Those in between.
        Medium,
        /// All the rest.
        Rare,
    }
}

row! {
    /// One request of a schedule.
    Query {
        /// Its position in the phase.
        query_index: u32,
        /// When it is due, from the start of the phase.
        due_us: Duration,
        /// Whether it is due before the window.
        warmup: bool,
        /// The user who sends it.
        searcher_index: UserIndex,
        /// What it does.
        operation: Operation,
        /// The post that it reads, the number of the scratch thread that it writes into, or one that picks its change.
        thread: Option<u32>,
        /// The shape of its query.
        class: Class,
        /// The band of its words, where they were drawn from one.
        band: Option<Band>,
        /// The language of its words, where they have one.
        language: Option<Language>,
        /// The text that is searched for, or written.
        query: String,
        /// For a directed query: what it is there to catch.
        purpose: Option<Purpose>,
        /// How many live messages, or posts, the searcher may read that every server has to find.
        /// For a query vector: all live messages that they may read.
        must_count: u32,
        /// Their indexes, newest first, up to [`Query::LISTED`]. For a query vector: the
        /// [`Query::NEIGHBOURS`] nearest in order, and then those that tie with the last.
        must: Vec<u32>,
    }
}

impl Query {
    /// How many members of *must* a schedule lists.
    pub const LISTED: usize = 32;
    /// How many neighbours of a query vector count towards the recall.
    pub const NEIGHBOURS: usize = 10;

    /// A search for one word that no schedule holds, and so without a truth.
    pub fn of_word(searcher_index: UserIndex, word: &str) -> Self {
        Self {
            query_index: 0,
            due_us: Duration::ZERO,
            warmup: false,
            searcher_index,
            operation: Operation::Search,
            thread: None,
            class: Class::OneWord,
            band: None,
            language: None,
            query: word.into(),
            purpose: None,
            must_count: 0,
            must: vec![],
        }
    }
}

row! {
    /// One of the distinct queries of a user's log. Schedules and histories hold only its name.
    LoggedQuery {
        /// What they call it, such as `query 17`.
        name: String,
        /// What is sent.
        text: String,
    }
}
