//! The lab: a small world beside the timed one, with a scene for each access pattern and each change of rights.
//!
//! The items of a scene share a word, by which its readers search. Those of all patterns share a second one. Every
//! other word and every name occurs once.

use anyhow::{Context, Result};

use super::layout::lab_files as files;
use super::manifest::Folder;
use super::rows::{Message, Thread};
use super::rule::Rule;
use super::world::World;
use crate::access::{AccessPattern, RightsChange};
use crate::index::{ChannelIndex, GroupIndex, MessageIndex, ThreadIndex, UserIndex};
use crate::row;
use crate::scenario::Class;

row! {
    /// A user who searches in the scene of a pattern.
    Reader {
        /// The user.
        user_index: UserIndex,
        /// The pattern.
        pattern: AccessPattern,
        /// What they are to it, such as "member of a sibling group".
        kind: String,
    }
}

row! {
    /// A message in the scene of a pattern.
    Exhibit {
        /// The message.
        message_index: MessageIndex,
        /// The pattern.
        pattern: AccessPattern,
    }
}

row! {
    /// A private note on a message.
    Note {
        /// The message.
        message_index: MessageIndex,
        /// The moderator who writes the note.
        user_index: UserIndex,
        /// Its text.
        content: String,
    }
}

row! {
    /// One search by a reader, with its truth. A title counts as its post's first message.
    Case {
        /// Its position.
        case_index: u32,
        /// Who asks.
        user_index: UserIndex,
        /// The search that is asked.
        class: Class,
        /// The word that is asked for. The semantic search is asked for the vector of the first hidden message.
        word: String,
        /// The messages that must be found.
        must: Vec<u32>,
        /// The messages that have the word, and must not be found.
        hidden: Vec<u32>,
    }
}

row! {
    /// A right that a user has at first, and that can be taken and given back again and again.
    Switch {
        /// How it is taken.
        change: RightsChange,
        /// The user who loses it.
        user_index: UserIndex,
        /// The post that they then may not read, by its first message.
        message_index: MessageIndex,
        /// A word of that post, and of one that they may always read.
        word: String,
        /// The group that they leave.
        group_index: Option<GroupIndex>,
        /// The channel to which the post is moved.
        destination_index: Option<ChannelIndex>,
    }
}

row! {
    /// The scene in which one user asks in every way. They may read three posts in two spaces, by two authors, and
    /// each of those has the lone, the twinned and the spare words. The author of the last also writes in the scratch space.
    #[derive(Default)]
    Study {
        /// That user.
        user_index: UserIndex,
        /// The user who stands for nobody signed in.
        anonymous_index: UserIndex,
        /// Words that no other text has.
        lone_words: Vec<String>,
        /// As many words that hidden items have too: one of each pattern that can hide an item from a reader.
        twinned_words: Vec<String>,
        /// Two words that no other text has, until a run writes them into the scratch space.
        spare_words: Vec<String>,
        /// Words that only many readable replies have.
        lone_page_words: Vec<String>,
        /// As many words that those replies have, and still more hidden ones.
        twinned_page_words: Vec<String>,
        /// The word that the items of all patterns share.
        common_word: String,
    }
}

/// The rows of a lab. Their indexes continue those of the corpus and its scratch space.
#[derive(Debug, Default)]
pub struct Lab {
    /// Its own part of the world.
    pub world: World,
    /// The rules that open spaces to everybody. They hold only while the cases are asked, so that the user without
    /// grants has nothing to read in the phases.
    pub openings: Vec<Rule>,
    /// Its threads.
    pub threads: Vec<Thread>,
    /// Their messages.
    pub messages: Vec<Message>,
    /// The private notes on those.
    pub notes: Vec<Note>,
    /// The pattern of each message that has one.
    pub exhibits: Vec<Exhibit>,
    /// Those who search for them.
    pub readers: Vec<Reader>,
    /// What they ask.
    pub cases: Vec<Case>,
    /// The rights that change.
    pub switches: Vec<Switch>,
    /// The scene of the inquiries.
    pub study: Study,
}

/// The word of a text of the lab that no other text has: its last.
pub fn canary(text: &str) -> &str {
    let text = text.trim_end_matches('.');
    text.rsplit_once(' ').map_or(text, |(_, last)| last)
}

impl Lab {
    pub(super) fn read(folder: &Folder) -> Result<Self> {
        let world = World {
            spaces: folder.read(files::SPACES)?,
            channels: folder.read(files::CHANNELS)?,
            users: folder.read(files::USERS)?,
            groups: folder.read(files::GROUPS)?,
            tenants: folder.read(files::TENANTS)?,
            grants: folder.read(files::GRANTS)?,
            rules: folder.read(files::RULES)?,
            first_lab_user: None,
        };
        Ok(Self {
            world,
            openings: folder.read(files::OPENINGS)?,
            threads: folder.read(files::THREADS)?,
            messages: folder.read(files::MESSAGES)?,
            notes: folder.read(files::NOTES)?,
            exhibits: folder.read(files::EXHIBITS)?,
            readers: folder.read(files::READERS)?,
            cases: folder.read(files::CASES)?,
            switches: folder.read(files::SWITCHES)?,
            study: folder.read(files::STUDY)?.pop().context("the lab has no study")?,
        })
    }

    /// The message of this index, if it is the lab's.
    pub fn message(&self, index: MessageIndex) -> Option<&Message> {
        self.messages.get(index.at().checked_sub(self.messages.first()?.message_index.at())?)
    }

    /// The thread of one of the lab's messages.
    pub fn thread_of(&self, message: &Message) -> &Thread {
        &self.threads[message.thread_index.at() - self.threads[0].thread_index.at()]
    }

    /// The first message of a thread, if that is the lab's.
    pub fn first_message(&self, thread: ThreadIndex) -> Option<&Message> {
        self.messages.iter().find(|message| message.thread_index == thread)
    }

    /// The private notes on a message.
    pub fn notes_on(&self, message: MessageIndex) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(move |note| note.message_index == message)
    }

    /// The post that a switch hides, by its first message.
    pub fn item_of(&self, switch: &Switch) -> &Message {
        self.message(switch.message_index).expect("a switch hides a message of its lab")
    }

    /// The rule that comes or goes when the user of `switch` loses their right. `world` includes the lab.
    pub fn rule_of(&self, switch: &Switch, world: &World) -> Rule {
        let user = switch.user_index;
        let item = self.item_of(switch);
        let space = world.channels[item.channel_index.at()].space_index;
        match switch.change {
            RightsChange::Revoke => Rule::Grant(user, space),
            RightsChange::Leave => Rule::Member(user, switch.group_index.expect("there is a group to leave")),
            RightsChange::Unshare => Rule::Share(item.message_index, user),
            RightsChange::CloseChannel => Rule::Private(item.channel_index),
            RightsChange::OwnOnly => Rule::OwnOnly(item.message_index, item.author_index),
            RightsChange::Move => Rule::Moved(item.thread_index, switch.destination_index.expect("a move has a goal")),
            RightsChange::Deny => Rule::Deny(user, space),
        }
    }

    /// `world` while the cases are asked.
    pub fn opened(&self, world: &World) -> World {
        World { rules: [world.rules.as_slice(), &self.openings].concat(), ..world.clone() }
    }

    /// `world` while the user of `switch` lacks their right.
    pub fn after_loss(&self, switch: &Switch, world: &World) -> World {
        let rule = self.rule_of(switch, world);
        let mut changed = world.clone();
        changed.rules.retain(|other| *other != rule);
        changed.rules.extend(switch.change.adds_a_rule().then_some(rule));
        changed
    }
}
