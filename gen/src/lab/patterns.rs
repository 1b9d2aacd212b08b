//! The scene of each access pattern. In each, somebody must find an item, and somebody who nearly may must not. That
//! one has an item of their own to find, which shows that their search works.

use searchbench_shared::access::{Ability, AccessPattern};
use searchbench_shared::artifacts::{ChannelKind, Level, Note, Role, Rule};
use searchbench_shared::index::{GroupIndex, UserIndex};

use super::builder::{Builder, Room, WRITER};

impl Builder<'_> {
    pub(super) fn stage_pattern(&mut self, pattern: AccessPattern) {
        self.enter(pattern.label(), Some(pattern));
        match pattern {
            AccessPattern::Space => self.spaces(),
            AccessPattern::Role => self.roles(),
            AccessPattern::Group => self.sibling_groups(),
            AccessPattern::NestedGroup => self.nested_groups(),
            AccessPattern::PrivateChannel => self.private_channels(),
            AccessPattern::Direct => self.conversations(),
            AccessPattern::Public => self.public_spaces(),
            AccessPattern::Tenant => self.tenants(),
            AccessPattern::OwnOnly => self.draft(),
            AccessPattern::Share => self.shares(),
            AccessPattern::RestrictedThread => self.restricted_thread(),
            AccessPattern::Deny => self.denial(),
            AccessPattern::HiddenField => self.private_note(),
        }
    }

    fn spaces(&mut self) {
        for kind in ["reader of a space", "reader of a second space", "reader of a third space"] {
            let room = self.room_with_post();
            self.reader_of(room, kind);
        }
    }

    fn roles(&mut self) {
        let room = self.room_with_post();
        let other = self.room_with_post();
        let writer = self.reader(WRITER, "writer of another space");
        self.grant(writer, other, Level::Write);
        if self.can(Ability::Moderator) {
            self.moderator(room, "reader and moderator of one space");
            self.moderator(other, "moderator of another space");
        } else {
            self.reader_of(room, "reader without a further role");
        }
    }

    fn moderator(&mut self, room: Room, kind: &str) -> UserIndex {
        let user = self.reader_of(room, kind);
        self.rule(Rule::Moderator(user, room.space));
        user
    }

    fn sibling_groups(&mut self) {
        let groups = ["member of a group", "member of a sibling group"].map(|kind| self.group_with_room(kind));
        if self.can(Ability::Nest) {
            let parent = self.group();
            groups.into_iter().for_each(|group| self.rule(Rule::Nested(group, parent)));
        }
    }

    fn nested_groups(&mut self) {
        let kinds = ["member of the group above", "member of the group between", "member of the innermost group"];
        let [outer, middle, inner] = kinds.map(|kind| self.group_with_room(kind));
        self.rule(Rule::Nested(middle, outer));
        self.rule(Rule::Nested(inner, middle));
    }

    /// A group that may read a room of its own, with a member of this `kind`.
    fn group_with_room(&mut self, kind: &str) -> GroupIndex {
        let room = self.room_with_post();
        let group = self.group();
        let member = self.reader(Role::Searcher, kind);
        self.rule(Rule::GroupGrant(group, room.space));
        self.rule(Rule::Member(member, group));
        group
    }

    fn private_channels(&mut self) {
        let room = self.room_with_post();
        for kind in ["member of a private channel", "member of another private channel"] {
            let channel = self.channel(ChannelKind::Forum);
            let member = self.reader_of(room, kind);
            self.rule(Rule::Private(channel));
            self.rule(Rule::Invited(self.author, channel));
            self.rule(Rule::Invited(member, channel));
            self.post(channel);
        }
        self.reader_of(room, "reader of the space around them");
    }

    fn conversations(&mut self) {
        self.author = self.reader(WRITER, "one party of a conversation");
        let room = self.room();
        for kind in ["its other party", "a third who talks with the first"] {
            let channel = self.channel(ChannelKind::Text);
            let other = self.reader_of(room, kind);
            self.rule(Rule::Direct(channel, self.author, other));
            self.conversation(channel);
        }
    }

    fn public_spaces(&mut self) {
        self.room_with_post();
        if self.can(Ability::Public) {
            let room = self.room_with_post();
            self.lab.openings.push(Rule::Public(room.space));
        }
        if self.can(Ability::OpenToAll) {
            let room = self.room_with_post();
            self.lab.openings.push(Rule::OpenToAll(room.space));
        }
        self.reader(Role::Searcher, "signed in, without a grant");
        if self.can(Ability::Anonymous) {
            self.reader(Role::Anonymous, "nobody signed in");
        }
    }

    fn tenants(&mut self) {
        let name = self.names.name("space");
        for kind in ["user of a tenant", "user of another tenant, with equal names"] {
            let tenant = self.tenant();
            self.author = self.new_author();
            let user = self.reader(Role::Searcher, kind);
            let room = self.room_named(name.clone());
            self.rule(Rule::TenantSpace(room.space, tenant));
            self.rule(Rule::TenantUser(self.author, tenant));
            self.rule(Rule::TenantUser(user, tenant));
            self.post(room.channel);
        }
    }

    fn draft(&mut self) {
        self.author = self.reader(WRITER, "author of an item for themselves");
        let room = self.room_with_post();
        // A server may show a hit with the messages around it.
        let reply = self.message(&self.word.clone());
        let post = self.post(room.channel);
        for draft in [reply, post] {
            self.rule(Rule::OwnOnly(draft.message_index, self.author));
        }
        self.reader_of(room, "reader of that item's channel");
    }

    fn shares(&mut self) {
        let room = self.room_with_post();
        for kind in ["holder of a share", "holder of a share of another item"] {
            let shared = self.post(room.channel);
            let holder = self.reader(Role::Searcher, kind);
            self.rule(Rule::Share(shared.message_index, holder));
        }
    }

    fn restricted_thread(&mut self) {
        let room = self.room_with_post();
        let thread = self.post(room.channel).thread_index;
        self.reply();
        let reader = self.reader_of(room, "reader of a restricted thread");
        self.rule(Rule::Restricted(thread));
        self.rule(Rule::ThreadReader(thread, self.author));
        self.rule(Rule::ThreadReader(thread, reader));
        self.reader_of(room, "reader of that thread's channel");
    }

    fn denial(&mut self) {
        let room = self.room_with_post();
        let other = self.room_with_post();
        self.reader_of(room, "reader beside one who is denied");
        let denied = self.reader_of(room, "holder of a grant and a denial");
        self.grant(denied, other, Level::Read);
        self.rule(Rule::Deny(denied, room.space));
    }

    fn private_note(&mut self) {
        let room = self.room_with_post();
        self.post_with_note(room);
        self.reader_of(room, "reader of the item alone");
    }

    /// A post that has the scene's word only in a private note, and the moderator who wrote that.
    pub(super) fn post_with_note(&mut self, room: Room) {
        let other_word = self.names.word();
        let message_index = self.post_with(room.channel, &other_word).message_index;
        let user_index = self.moderator(room, "reader of private notes");
        let content = format!("{} {}.", self.word, self.names.word());
        self.lab.notes.push(Note { message_index, user_index, content });
    }
}
