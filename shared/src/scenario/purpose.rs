//! The kinds of directed query that a checks phase asks.

use crate::label;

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
