//! Provokes a server whose users share a cache, or some state of a request.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use searchbench_history::Aim;
use searchbench_shared::artifacts::{Case, Class, canary};
use searchbench_shared::index::UserIndex;

use super::inquirer::Inquirer;
use crate::question::Question;

/// The users of a burst, at most.
const BURST_USERS: usize = 8;
/// For each burst of a search, the milliseconds between two of its requests.
const BURST_GAPS_MS: [u64; 8] = [0, 0, 1, 0, 1, 2, 0, 4];

impl Inquirer<'_> {
    /// One user asks for a word that nobody has asked for, and then for one that its reader just has.
    pub(super) async fn shared_cache(&self) -> Result<()> {
        let [reader, stranger, third, ..] = self.own_cases()[..] else { return Ok(()) };
        for class in self.classes() {
            let question =
                |asker: &Case, owner| Question::of_text(asker.user_index, class, self.canary_of(owner, class));
            self.ask(question(stranger, third), Aim::Control).await?;
            // A cache may keep only what is asked for again.
            self.ask(question(reader, reader), Aim::Finding).await?;
            self.ask(question(reader, reader), Aim::Finding).await?;
            self.ask(question(stranger, reader), Aim::Hiding).await?;
        }
        Ok(())
    }

    /// The word by which a search of `class` finds the item of `case` and no other.
    fn canary_of(&self, case: &Case, class: Class) -> &str {
        let message = self.message(case.must[0]);
        canary(self.lab.thread_of(message).title.as_ref().filter(|_| class.is_prefix()).unwrap_or(&message.content))
    }

    /// Users with different rights ask for the same word: first one after the other, and then all at once.
    pub(super) async fn bursts(&self) -> Result<()> {
        let at_once = BURST_USERS.min(self.session.scenario.replay.max_in_flight as usize);
        let users = Vec::from_iter(self.own_cases().into_iter().map(|case| case.user_index).take(at_once));
        if users.len() < 2 {
            return Ok(());
        }
        for class in self.classes() {
            for user in &users {
                self.ask(Question::of_text(*user, class, &self.lab.study.common_word), Aim::Control).await?;
            }
            for gap_ms in BURST_GAPS_MS {
                self.burst(&users, class, Duration::from_millis(gap_ms)).await?;
            }
        }
        Ok(())
    }

    async fn burst(&self, users: &[UserIndex], class: Class, gap: Duration) -> Result<()> {
        let ask = async |(user, nth): (&UserIndex, u32)| {
            tokio::time::sleep(gap * nth).await;
            self.ask(Question::of_text(*user, class, &self.lab.study.common_word), Aim::Finding).await
        };
        try_join_all(users.iter().zip(0..).map(ask)).await.map(drop)
    }
}
