//! The columns of a schedule.

use std::time::Duration;

use super::Language;
use crate::index::UserIndex;
use crate::scenario::PhaseKind;
use crate::{label, row};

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
    }
}

impl Operation {
    /// Whether it may change the scratch space.
    pub fn writes(self) -> bool {
        !matches!(self, Self::Search | Self::ReadThread | Self::Health)
    }

    /// Whether it needs a message that an earlier request created.
    pub fn follows_up(self) -> bool {
        matches!(self, Self::Resend | Self::Edit | Self::Delete)
    }
}

label! {
    /// The shape of a query.
    Class {
        /// `a`
        OneWord,
        /// `a b`
        TwoWords,
        /// `a b c`
        ThreeWords,
        /// `"a b"`, from a message that the searcher may read.
        Phrase,
        /// `a -b`
        Negation,
        /// The start of one word of a title that the searcher may read.
        OnePrefix,
        /// The starts of two words of such a title.
        TwoPrefixes,
        /// The probe term, which occurs only where the searcher may not read.
        Hidden,
        /// A term that occurs nowhere.
        Absent,
        /// A query vector.
        Semantic,
        /// The request is no search.
        NoQuery,
    }
}

impl Class {
    /// Whether it is asked of the title search, and so finds posts.
    pub fn is_prefix(self) -> bool {
        matches!(self, Self::OnePrefix | Self::TwoPrefixes)
    }

    /// The kind of phase whose search it is asked of.
    pub fn search(self) -> PhaseKind {
        match self {
            Self::Semantic => PhaseKind::Semantic,
            _ if self.is_prefix() => PhaseKind::Prefix,
            _ => PhaseKind::Messages,
        }
    }

    /// The classes by which a phase's latency is reported.
    pub fn of(kind: PhaseKind) -> &'static [Self] {
        match kind {
            PhaseKind::Messages => &[Self::OneWord, Self::TwoWords, Self::ThreeWords, Self::Phrase, Self::Negation],
            PhaseKind::Prefix => &[Self::OnePrefix, Self::TwoPrefixes],
            PhaseKind::Probe => &[Self::Hidden, Self::Absent],
            PhaseKind::Checks | PhaseKind::Relevance | PhaseKind::Mixed | PhaseKind::Semantic => &[],
        }
    }
}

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

label! {
    /// What a directed query is there to catch.
    Purpose {
        /// Several words of one message.
        Words,
        /// Two adjacent words of one message.
        Phrase,
        /// `a -b`, where a recent message holds both.
        Excluded,
        /// A phrase of a recent message, backwards.
        Reversed,
        /// Two words of a recent message that have a third between them, as a phrase.
        Gapped,
        /// The last and the first word of a recent message, as a phrase.
        Seam,
        /// A word with an umlaut, in capitals.
        Capitals,
        /// A word of the language that is not the searcher's.
        OtherLanguage,
        /// A word whose newest matches are all hidden.
        MostlyHidden,
        /// The probe term, by somebody who may read it.
        ProbeTerm,
        /// A word with several pages of matches.
        Pages,
        /// Anything, by the user without a grant.
        Outsider,
    }
}

impl Purpose {
    /// Those that searchers ask.
    pub fn of_searchers() -> &'static [Self] {
        &Self::ALL[..Self::Outsider as usize]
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
        /// The post that it reads, or the number of the scratch thread that it writes into.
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
