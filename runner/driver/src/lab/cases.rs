//! Has each reader of the lab ask their cases.

use std::time::Duration;

use anyhow::Result;
use searchbench_history::Occasion;
use searchbench_shared::artifacts::{Case, Message};
use searchbench_shared::index::MessageIndex;

use super::asker::Asker;
use crate::answer_reader::Found;
use crate::mismatch::require;
use crate::target_file::Actor;

impl Asker<'_> {
    /// Opens the public spaces, asks every case and inquiry, and closes them again whatever comes of that.
    pub(super) async fn cases(&self) -> Result<()> {
        let ruler = self.lab.ruler();
        let openings = &self.lab.lab.openings;
        let asked = async {
            for rule in openings {
                ruler.give(*rule, ruler.entities.scope()).await?;
            }
            let opened = self.start.elapsed();
            let of_readers = self.lab.lab.cases.chunk_by(|one, next| one.user_index == next.user_index);
            // Nobody signed in may have nothing to find. Once the others have found theirs, the index is up to date.
            let (anonymous, signed_in): (Vec<_>, Vec<_>) =
                of_readers.partition(|cases| self.lab.session.actor_of(cases[0].user_index) == Actor::Anonymous);
            for readers in [signed_in, anonymous] {
                self.for_users(readers.into_iter().map(|cases| self.cases_of_reader(cases, opened))).await?;
            }
            self.read_exhibits().await?;
            self.lab.session.observe_outcome(self.lab.phase, "in an inquiry: ", self.inquiries().await).map(drop)
        };
        let mut outcome = asked.await;
        for rule in openings {
            outcome = outcome.and(ruler.take(*rule, ruler.entities.scope()).await.map(drop));
        }
        outcome
    }

    async fn cases_of_reader(&self, cases: &[Case], opened: Duration) -> Result<()> {
        let session = self.lab.session;
        for case in cases.iter().filter(|case| self.lab.classes.contains(&case.class)) {
            let question = self.lab.question(case.user_index, case.class, &case.word, case.hidden.first().copied());
            let is_settled =
                |found: &Found| found.answer.is_none() || self.among(&case.must, found, false).next().is_none();
            let poll = self.poll(Occasion::Case { case_index: case.case_index }, &question, opened);
            let found = poll.run(session, async || self.ask(session, &question).await, is_settled).await?;
            // A server that hangs would cost a timeout for each case.
            require!(found.answer.is_some(), "{}", found.row.detail.clone().unwrap_or_default());
            for disputed in self.among(&case.must, &found, false).chain(self.among(&case.hidden, &found, true)) {
                self.read_item(case.user_index, disputed).await?;
            }
        }
        Ok(())
    }

    /// Those of `messages` that are among the hits of `found`, or those that are not.
    fn among(&self, messages: &[u32], found: &Found, is_shown: bool) -> impl Iterator<Item = &Message> {
        let messages = messages.iter().filter_map(|index| self.lab.lab.message(MessageIndex(*index)));
        messages.filter(move |message| self.lab.shows(&found.row, message) == is_shown)
    }
}
