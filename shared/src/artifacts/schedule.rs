//! The columns of a schedule.

use std::time::Duration;

use super::Language;
use crate::index::UserIndex;
use crate::scenario::PhaseKind;
use crate::{label, row};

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
    }
}

impl Class {
    /// Whether it is asked of the title search, and so finds posts.
    pub fn is_prefix(self) -> bool {
        matches!(self, Self::OnePrefix | Self::TwoPrefixes)
    }

    /// The classes by which a phase's latency is reported.
    pub fn of(kind: PhaseKind) -> &'static [Self] {
        match kind {
            PhaseKind::Messages => &[Self::OneWord, Self::TwoWords, Self::ThreeWords, Self::Phrase, Self::Negation],
            PhaseKind::Prefix => &[Self::OnePrefix, Self::TwoPrefixes],
            PhaseKind::Probe => &[Self::Hidden, Self::Absent],
            PhaseKind::Checks | PhaseKind::Relevance => &[],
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
        /// Its shape.
        class: Class,
        /// The band of its words, where they were drawn from one.
        band: Option<Band>,
        /// The language of its words, where they have one.
        language: Option<Language>,
        /// The text that is searched for.
        query: String,
        /// For a directed query: what it is there to catch.
        purpose: Option<Purpose>,
        /// How many live messages, or posts, the searcher may read that every server has to find.
        must_count: u32,
        /// Their indexes, newest first, up to [`Query::LISTED`].
        must: Vec<u32>,
    }
}

impl Query {
    /// How many members of *must* a schedule lists.
    pub const LISTED: usize = 32;
}
