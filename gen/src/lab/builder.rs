//! Adds entities and messages to a lab, with the indexes and ids that continue a corpus.

use searchbench_shared::access::{Abilities, Ability, AccessPattern};
use searchbench_shared::artifacts::{
    Channel, ChannelKind, Exhibit, Grant, Group, Lab, Language, Level, Message, Reader, Role, Rule, Space, SpaceKind,
    Tenant, Thread, User, World,
};
use searchbench_shared::index::{
    ChannelIndex, GroupIndex, MessageIndex, SpaceIndex, TenantIndex, ThreadIndex, UserIndex,
};
use searchbench_shared::timeline::Timeline;

use super::names::Names;

/// The role of those who write in a lab. A target may take an `author` for somebody who writes everywhere and never
/// searches, while it gives the scratch users just their grants.
pub(super) const WRITER: Role = Role::Scratch;

/// What a lab continues.
pub(super) struct Base<'a> {
    pub(super) world: &'a World,
    pub(super) threads: u32,
    pub(super) messages: u32,
    pub(super) timeline: Timeline,
}

/// A space with one forum.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) space: SpaceIndex,
    pub(super) channel: ChannelIndex,
}

pub(super) struct Builder<'a> {
    base: Base<'a>,
    abilities: &'a Abilities,
    pub(super) lab: Lab,
    pub(super) names: Names,
    /// The word that the items of all patterns share.
    pub(super) common_word: String,
    /// The word of each pattern's scene.
    pub(super) pattern_words: Vec<(AccessPattern, String)>,
    /// The word of the present scene.
    pub(super) word: String,
    /// The pattern of the present scene, unless that is for a change.
    pattern: Option<AccessPattern>,
    /// Who writes, and gets the right to in each new space.
    pub(super) author: UserIndex,
    first_author: UserIndex,
}

impl<'a> Builder<'a> {
    pub(super) fn new(seed: u64, base: Base<'a>, abilities: &'a Abilities) -> Self {
        let mut names = Names::new(seed);
        let author = UserIndex(base.world.users.len() as u32);
        let mut builder = Self {
            base,
            abilities,
            lab: Lab::default(),
            common_word: names.word(),
            names,
            pattern_words: vec![],
            word: String::new(),
            pattern: None,
            author,
            first_author: author,
        };
        builder.new_author();
        builder
    }

    pub(super) fn can(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }

    pub(super) fn has(&self, pattern: AccessPattern) -> bool {
        pattern.first_missing(self.abilities).is_none()
    }

    /// Starts a scene with a word of its own.
    pub(super) fn enter(&mut self, scene: &str, pattern: Option<AccessPattern>) {
        self.names.enter(scene);
        self.word = self.names.word();
        self.pattern = pattern;
        self.pattern_words.extend(pattern.map(|pattern| (pattern, self.word.clone())));
        self.author = self.first_author;
    }

    pub(super) fn new_author(&mut self) -> UserIndex {
        let name = self.names.name("author");
        self.user_named(name, WRITER)
    }

    pub(super) fn user(&mut self, role: Role) -> UserIndex {
        let name = if role == Role::Anonymous { "anonymous".into() } else { self.names.name("searcher") };
        self.user_named(name, role)
    }

    fn user_named(&mut self, name: String, role: Role) -> UserIndex {
        let user_index = UserIndex((self.base.world.users.len() + self.lab.world.users.len()) as u32);
        let email = format!("{name}@example.com");
        self.lab.world.users.push(User { user_index, name, email, role, locale: Language::En });
        user_index
    }

    /// A user who searches, and is of this `kind` to the scene's pattern.
    pub(super) fn reader(&mut self, role: Role, kind: &str) -> UserIndex {
        let user_index = self.user(role);
        self.lab.readers.extend(self.pattern.map(|pattern| Reader { user_index, pattern, kind: kind.into() }));
        user_index
    }

    /// Such a user with a grant to read `room`.
    pub(super) fn reader_of(&mut self, room: Room, kind: &str) -> UserIndex {
        let user = self.reader(Role::Searcher, kind);
        self.grant(user, room, Level::Read);
        user
    }

    pub(super) fn grant(&mut self, user_index: UserIndex, room: Room, level: Level) {
        self.lab.world.grants.push(Grant { user_index, space_index: room.space, level });
    }

    pub(super) fn rule(&mut self, rule: Rule) {
        self.lab.world.rules.push(rule);
    }

    pub(super) fn group(&mut self) -> GroupIndex {
        let group_index = GroupIndex((self.base.world.groups.len() + self.lab.world.groups.len()) as u32);
        self.lab.world.groups.push(Group { group_index, name: self.names.name("group") });
        group_index
    }

    pub(super) fn tenant(&mut self) -> TenantIndex {
        let tenant_index = TenantIndex((self.base.world.tenants.len() + self.lab.world.tenants.len()) as u32);
        self.lab.world.tenants.push(Tenant { tenant_index, name: self.names.name("tenant") });
        tenant_index
    }

    pub(super) fn room(&mut self) -> Room {
        let name = self.names.name("space");
        self.room_named(name)
    }

    pub(super) fn room_named(&mut self, name: String) -> Room {
        let space = SpaceIndex((self.base.world.spaces.len() + self.lab.world.spaces.len()) as u32);
        self.lab.world.spaces.push(Space { space_index: space, name, kind: SpaceKind::Lab });
        let room = Room { space, channel: self.channel(ChannelKind::Forum) };
        self.grant(self.author, room, Level::Write);
        room
    }

    /// A room that holds one post.
    pub(super) fn room_with_post(&mut self) -> Room {
        let room = self.room();
        self.post(room.channel);
        room
    }

    /// A further channel of the newest space.
    pub(super) fn channel(&mut self, kind: ChannelKind) -> ChannelIndex {
        let World { spaces, channels, .. } = &mut self.lab.world;
        let space = spaces.last().expect("a space comes before its channels");
        let nth = channels.iter().filter(|channel| channel.space_index == space.space_index).count() + 1;
        let name = format!("{}-{nth}", space.name.replace("space", kind.label()));
        let channel_index = ChannelIndex((self.base.world.channels.len() + channels.len()) as u32);
        channels.push(Channel { channel_index, space_index: space.space_index, name, kind });
        channel_index
    }

    /// A post that has the scene's word. Returns its first message.
    pub(super) fn post(&mut self, channel: ChannelIndex) -> Message {
        self.post_with(channel, &self.word.clone())
    }

    /// A post that has `word` in place of the scene's.
    pub(super) fn post_with(&mut self, channel: ChannelIndex, word: &str) -> Message {
        let title = self.text(word);
        let first = self.next_message();
        let timeline = self.base.timeline;
        let author = self.author;
        let thread = self.thread(channel);
        thread.id = Some(timeline.post_id(thread.thread_index, first));
        thread.author_index = Some(author);
        thread.language = Some(Language::En);
        thread.created_at = Some(timeline.end());
        thread.title = Some(title);
        self.message(word)
    }

    /// The main thread of a text channel, with one message.
    pub(super) fn conversation(&mut self, channel: ChannelIndex) {
        self.thread(channel);
        self.reply();
    }

    /// A further message in the newest thread.
    pub(super) fn reply(&mut self) {
        self.message(&self.word.clone());
    }

    fn thread(&mut self, channel_index: ChannelIndex) -> &mut Thread {
        self.lab.threads.push(Thread {
            thread_index: ThreadIndex(self.base.threads + self.lab.threads.len() as u32),
            id: None,
            channel_index,
            author_index: None,
            language: None,
            created_at: None,
            last_message_seq: 0,
            message_count: 0,
            last_activity_at: Some(self.base.timeline.end()),
            title: None,
        });
        self.lab.threads.last_mut().expect("it was pushed above")
    }

    /// A further message in the newest thread, with `word` in place of the scene's.
    pub(super) fn message(&mut self, word: &str) -> Message {
        let message_index = self.next_message();
        let content = self.text(word) + ".";
        let thread = self.lab.threads.last_mut().expect("a thread comes before its messages");
        thread.last_message_seq += 1;
        thread.message_count += 1;
        let message = Message {
            message_index,
            id: self.base.timeline.message_id(message_index),
            channel_index: thread.channel_index,
            thread_index: thread.thread_index,
            thread_seq: thread.last_message_seq,
            author_index: self.author,
            language: Language::En,
            created_at: self.base.timeline.created_at(message_index),
            deleted: false,
            content,
        };
        self.lab.messages.push(message.clone());
        self.lab.exhibits.extend(self.pattern.map(|pattern| Exhibit { message_index, pattern }));
        message
    }

    fn next_message(&self) -> MessageIndex {
        MessageIndex(self.base.messages + self.lab.messages.len() as u32)
    }

    /// The words that are searched for, and last a canary: a word that no other text has.
    fn text(&mut self, word: &str) -> String {
        let canary = self.names.word();
        match self.pattern {
            Some(_) => format!("{word} {} {canary}", self.common_word),
            None => format!("{word} {canary}"),
        }
    }
}
