//! The scene in which one user asks in every way.

use searchbench_shared::access::AccessPattern;
use searchbench_shared::artifacts::{ChannelKind, Level, Role, Rule, Study};
use searchbench_shared::index::UserIndex;

use super::builder::{Builder, Room};

/// The readable replies fill a page of 50, and the hidden ones more than another.
const READABLE_REPLIES: usize = 55;
const HIDDEN_REPLIES: usize = 60;
/// With fewer words of each kind, a hash of the query could tell the kinds apart by chance. More would not fit a title.
const TWINS: usize = 6;
const SPARE_WORDS: usize = 2;

impl Builder<'_> {
    /// `scratch_writer` is the user who opened the first post of the scratch space.
    pub(super) fn stage_study(&mut self, scratch_writer: UserIndex) {
        self.enter("study", None);
        let lone_words = self.words(TWINS);
        let twinned_words = self.words(TWINS);
        let spare_words = self.words(SPARE_WORDS);
        let lone_page_words = self.words(TWINS);
        let twinned_page_words = self.words(TWINS);
        let readable_text = format!("{} {}", in_turns(&lone_words, &twinned_words), spare_words.join(" "));
        self.word = twinned_words.join(" ");

        self.room_with_post();
        self.replies(HIDDEN_REPLIES, &twinned_page_words.join(" "));
        let near = self.room();
        let user_index = self.reader_of(near, "reader of the study");
        self.post_with(near.channel, &readable_text);
        self.post_with(near.channel, &readable_text);
        self.replies(READABLE_REPLIES, &in_turns(&lone_page_words, &twinned_page_words));
        self.hide_items_in(near);

        self.author = scratch_writer;
        let far = self.room();
        self.grant(user_index, far, Level::Read);
        self.post_with(far.channel, &readable_text);

        let anonymous = self.lab.world.users_with(Role::Anonymous).next().map(|user| user.user_index);
        self.lab.study = Study {
            user_index,
            anonymous_index: anonymous.unwrap_or_else(|| self.user(Role::Anonymous)),
            lone_words,
            twinned_words,
            spare_words,
            lone_page_words,
            twinned_page_words,
            common_word: self.common_word.clone(),
        };
    }

    fn words(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.names.word()).collect()
    }

    fn replies(&mut self, count: usize, words: &str) {
        for _ in 0..count {
            self.message(words);
        }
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

/// The two kinds of word take turns, so that nothing which follows a word's position can tell them apart.
fn in_turns(lone: &[String], twinned: &[String]) -> String {
    Vec::from_iter(lone.iter().zip(twinned).map(|(lone, twinned)| format!("{lone} {twinned}"))).join(" ")
}
