//! The ways of asking in which a search may get rights wrong, though the plain way is right.

use crate::label;

label! {
    /// One way of asking, beyond a plain search by one user at a time.
    Inquiry {
        /// Words that have the same readable matches, with hidden ones and without.
        TwinWords,
        /// The same with more than a page of each.
        TwinPages,
        /// One word, before and after a hidden match is written.
        AddedMatches,
        /// A query that a reader of its matches has just asked.
        SharedCache,
        /// Another user's cursor.
        BorrowedCursor,
        /// Several users at the same moment.
        Burst,
        /// A hidden word with a typo, or its start.
        NearWord,
        /// The whole text of a message, of a server that embeds the query.
        OwnText,
        /// A query for everything.
        MatchAll,
        /// A user's search without their credentials.
        NoToken,
        /// A search within one channel.
        Channel,
        /// A search within one space.
        Space,
        /// A search within one tenant.
        Tenant,
        /// A search for the messages of one author.
        Author,
        /// A search within some days.
        Time,
        /// A search for the newest matches.
        NewestFirst,
        /// A search for channels and spaces by their names.
        Names,
        /// A request for completions or corrections of a word.
        Completions,
    }
}

impl Inquiry {
    /// The key of a target file that it needs, if any.
    pub fn key(self) -> Option<String> {
        let key = match self {
            Self::TwinWords | Self::TwinPages | Self::SharedCache | Self::Burst | Self::NearWord | Self::OwnText => {
                return None;
            }
            Self::AddedMatches => "create_message",
            Self::BorrowedCursor => "next_page",
            Self::MatchAll => "search.match_all",
            Self::Names => "search_names",
            Self::Completions => "complete",
            _ => &format!("variants.{self}"),
        };
        Some(format!("operations.{key}"))
    }

    /// Whether its answers are pages of hits. The others are only scanned.
    pub fn has_hits(self) -> bool {
        !matches!(self, Self::Names | Self::Completions)
    }
}
