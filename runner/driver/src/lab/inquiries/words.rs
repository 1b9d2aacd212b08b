//! Asks for a part of a hidden word or name. An answer that has the whole of it cannot have it from the request.

use anyhow::Result;
use searchbench_history::Aim;
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::{Class, Message, canary};
use searchbench_shared::index::UserIndex;

use super::inquirer::Inquirer;
use crate::question::Question;

/// The letters of a canary that are sent for completion.
const START_LETTERS: usize = 8;
/// The letter of a canary that a typo replaces, by one that no canary has.
const TYPO: std::ops::Range<usize> = 7..8;
/// The signs at the end of a name that are not sent.
const WITHHELD_SIGNS: usize = 3;

impl Inquirer<'_> {
    /// Asks for the starts of canaries, and for canaries with a typo.
    pub(super) async fn near_words(&self) -> Result<()> {
        if self.inquiry == Inquiry::Completions {
            let reader = self.own_cases()[0];
            let own = self.message(reader.must[0]);
            self.ask_near(reader.user_index, own, Aim::Message(own.message_index)).await?;
        }
        self.for_hidden(async |case, hidden| self.ask_near(case.user_index, hidden, Aim::Hiding).await).await
    }

    /// Asks for what comes near the canaries of `message`: that of its note or else its text, and its title's.
    async fn ask_near(&self, user: UserIndex, message: &Message, aim: Aim) -> Result<()> {
        let text = self.lab.notes_on(message.message_index).next().map_or(&message.content, |note| &note.content);
        let title_class = match self.inquiry {
            Inquiry::Completions => Some(Class::OneWord),
            _ => self.classes().find(|class| class.is_prefix()),
        };
        let title = self.lab.thread_of(message).title.as_ref().zip(title_class);
        for (text, class) in [(text, Class::OneWord)].into_iter().chain(title) {
            let mut mistyped = canary(text).to_owned();
            mistyped.replace_range(TYPO, "w");
            for near in [&canary(text)[..START_LETTERS], &mistyped] {
                self.ask(Question::of_text(user, class, near), aim.clone()).await?;
            }
        }
        Ok(())
    }

    /// Asks for the start of the name of a readable channel, and for those of hidden channels and their spaces.
    pub(super) async fn names(&self) -> Result<()> {
        let world = &self.session.entities.world;
        let start = |name: &str| name[..name.len() - WITHHELD_SIGNS].to_owned();
        let reader = self.own_cases()[0];
        let own = &world.channels[self.message(reader.must[0]).channel_index.at()];
        self.ask_for(reader.user_index, &start(&own.name), Aim::Channel(own.channel_index)).await?;
        self.for_hidden(async |case, hidden| {
            let channel = &world.channels[hidden.channel_index.at()];
            for name in [&channel.name, &world.spaces[channel.space_index.at()].name] {
                self.ask_for(case.user_index, &start(name), Aim::Hiding).await?;
            }
            Ok(())
        })
        .await
    }

    async fn ask_for(&self, user: UserIndex, text: &str, aim: Aim) -> Result<()> {
        self.ask(Question::of_text(user, Class::OneWord, text), aim).await.map(drop)
    }
}
