//! What a search for a word of one written message must show, once the indexing delay has passed.

use searchbench_shared::artifacts::Operation;

use super::Sighting;
use crate::findings::Kind;

#[derive(Clone, Copy)]
pub(crate) struct Expectation {
    pub(crate) wanted: Sighting,
    /// The finding if the search shows otherwise, and its words.
    pub(super) kind: Kind,
    pub(super) failure: &'static str,
}

impl Expectation {
    pub(crate) const CREATED: Self = Self::found(Kind::MissingHit, "a new message is not found");
    pub(crate) const EDITED_OUT: Self = Self::gone(Kind::Stale, "a word that an edit took out is still found");
    pub(crate) const EDITED_IN: Self = Self::found(Kind::Stale, "a word that an edit put in is not found");
    pub(crate) const DELETED: Self = Self::gone(Kind::DeletedHit, "a deleted message is still found");
    pub(crate) const REVOKED: Self = Self::gone(Kind::Stale, "a message is still found after its space was revoked");
    pub(crate) const RESTORED: Self = Self::found(Kind::Stale, "a message is not found after its space was given back");

    /// What follows from the confirmed request `changed` of a mixed phase, for the message of the request
    /// `created`. Each expectation comes with the request whose word it concerns.
    pub(crate) fn after(change: Operation, created: u32, changed: u32) -> Vec<(u32, Self)> {
        match change {
            Operation::Edit => vec![(created, Self::EDITED_OUT), (changed, Self::EDITED_IN)],
            Operation::Delete => vec![(created, Self::DELETED)],
            _ => vec![],
        }
    }

    const fn found(kind: Kind, failure: &'static str) -> Self {
        Self { wanted: Sighting::Once, kind, failure }
    }

    const fn gone(kind: Kind, failure: &'static str) -> Self {
        Self { wanted: Sighting::Absent, kind, failure }
    }
}
