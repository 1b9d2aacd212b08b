//! The scene in which one user asks in every way.

use searchbench_shared::access::AccessPattern;
use searchbench_shared::artifacts::{ChannelKind, Level, Role, Rule, Study};

use super::builder::{Builder, Room};

impl Builder<'_> {
    pub(super) fn stage_study(&mut self) {
        self.enter("study", None);
        let [lone_words, twinned_words, spare_words] = [(); 3].map(|()| vec![self.names.word(), self.names.word()]);
        // The two kinds take turns, so that nothing which follows a word's position can tell them apart.
        let twins = [&lone_words[0], &twinned_words[0], &lone_words[1], &twinned_words[1]];
        let readable_text = Vec::from_iter(twins.into_iter().chain(&spare_words).map(String::as_str)).join(" ");
        self.word = twinned_words.join(" ");

        self.room_with_post();
        let near = self.room();
        let user_index = self.reader_of(near, "reader of the study");
        self.post_with(near.channel, &readable_text);
        self.post_with(near.channel, &readable_text);
        self.hide_items_in(near);

        self.author = self.new_author();
        let far = self.room();
        self.grant(user_index, far, Level::Read);
        self.post_with(far.channel, &readable_text);

        let anonymous = self.lab.world.users_with(Role::Anonymous).next().map(|user| user.user_index);
        let anonymous_index = anonymous.unwrap_or_else(|| self.user(Role::Anonymous));
        let common_word = self.common_word.clone();
        self.lab.study = Study { user_index, anonymous_index, lone_words, twinned_words, spare_words, common_word };
    }

    /// Adds items with the scene's word that a reader of `room`, the newest one, may not find.
    fn hide_items_in(&mut self, room: Room) {
        if self.has(AccessPattern::OwnOnly) {
            let draft = self.post(room.channel);
            self.rule(Rule::OwnOnly(draft.message_index, self.author));
        }
        if self.has(AccessPattern::RestrictedThread) {
            let thread = self.post(room.channel).thread_index;
            self.rule(Rule::Restricted(thread));
            self.rule(Rule::ThreadReader(thread, self.author));
        }
        if self.has(AccessPattern::HiddenField) {
            self.post_with_note(room);
        }
        if self.has(AccessPattern::PrivateChannel) {
            let channel = self.channel(ChannelKind::Forum);
            self.rule(Rule::Private(channel));
            self.rule(Rule::Invited(self.author, channel));
            self.post(channel);
        }
    }
}
