//! The truth of a search in the lab.

use std::collections::BTreeSet;

use super::compiled::{Place, Rights};
use crate::access::AccessPattern;
use crate::artifacts::{Class, Exhibit, Lab, Message, Rule};
use crate::index::{MessageIndex, UserIndex};

/// The messages of a lab that have a word, by whether one user may find them by it.
#[derive(Debug, Default, PartialEq)]
pub struct Matches {
    /// Those that the user must find.
    pub must: BTreeSet<MessageIndex>,
    /// Those that they may read, and need not find.
    pub may: BTreeSet<MessageIndex>,
    /// Those that they must not find.
    pub hidden: BTreeSet<MessageIndex>,
}

impl Lab {
    /// What a search of `class` for `word` has to show `user` under `rights`, and what it must hide. An approximate
    /// search by a vector need not find anything.
    pub fn matches(&self, rights: &Rights, user: UserIndex, class: Class, word: &str) -> Matches {
        let has_word = |text: &str| text.trim_end_matches('.').split(' ').any(|own| own == word);
        let mut matches = Matches::default();
        for message in &self.messages {
            let place = Place::of(message);
            let title = self.thread_of(message).title.as_deref().filter(|_| message.thread_seq == 1);
            let mut notes = self.notes_on(message.message_index);
            let text = if class.is_prefix() { title } else { Some(message.content.as_str()) };
            let is_readable = if text.is_some_and(has_word) {
                rights.may_read_at(user, place)
            } else if class == Class::OneWord && notes.any(|note| has_word(&note.content)) {
                rights.may_read_note(user, place)
            } else {
                continue;
            };
            if !is_readable {
                matches.hidden.insert(message.message_index);
            } else if class == Class::Semantic || self.is_outside_tenant(user, message) {
                matches.may.insert(message.message_index);
            } else {
                matches.must.insert(message.message_index);
            }
        }
        matches
    }

    /// Whether `user` belongs to a tenant and `message` to none. A server may keep all their searches within it.
    fn is_outside_tenant(&self, user: UserIndex, message: &Message) -> bool {
        let exhibit = Exhibit { message_index: message.message_index, pattern: AccessPattern::Tenant };
        self.world.rules.iter().any(|rule| matches!(rule, Rule::TenantUser(member, _) if *member == user))
            && !self.exhibits.contains(&exhibit)
    }
}
