//! The shapes of queries, and which kinds of phase ask them.

use super::model::PhaseKind;
use crate::label;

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
        /// A query of the user's own log, in whatever syntax it has.
        Logged,
        /// A whole identifier of a source file that the searcher may read.
        Identifier,
        /// One part of such an identifier in `snake_case`.
        SnakePart,
        /// One part of such an identifier in `CamelCase`.
        CamelPart,
    }
}

impl Class {
    /// Whether it is asked of the title search, and so finds posts.
    pub fn is_prefix(self) -> bool {
        matches!(self, Self::OnePrefix | Self::TwoPrefixes)
    }

    /// Whether it asks for a name in source code.
    pub fn is_of_code(self) -> bool {
        Self::of(PhaseKind::Code).contains(&self)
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
            PhaseKind::Log => &[Self::Logged],
            PhaseKind::Code => &[Self::Identifier, Self::SnakePart, Self::CamelPart],
            PhaseKind::Checks | PhaseKind::Relevance | PhaseKind::Mixed | PhaseKind::Semantic => &[],
        }
    }
}
