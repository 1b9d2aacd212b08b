//! Has each reader of the lab ask their cases.

use std::time::Duration;

use anyhow::Result;
use searchbench_history::Occasion;
use searchbench_shared::artifacts::Case;
use searchbench_shared::index::MessageIndex;

use super::asker::Asker;
use crate::answer_reader::Found;
use crate::mismatch::require;

impl Asker<'_> {
    /// Opens the public spaces, asks every case, and closes them again whatever comes of that.
    pub(super) async fn cases(&self) -> Result<()> {
        let ruler = self.lab.ruler();
        let openings = &self.lab.lab.openings;
        let asked = async {
            for rule in openings {
                ruler.give(*rule, ruler.entities.scope()).await?;
            }
            let opened = self.start.elapsed();
            let of_readers = self.lab.lab.cases.chunk_by(|one, next| one.user_index == next.user_index);
            self.for_users(of_readers.map(|cases| self.cases_of_reader(cases, opened))).await?;
            self.read_exhibits().await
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
            let must = || case.must.iter().filter_map(|index| self.lab.lab.message(MessageIndex(*index)));
            let is_settled =
                |found: &Found| found.row.error.is_some() || must().all(|message| self.lab.shows(&found.row, message));
            let poll = self.poll(Occasion::Case { case_index: case.case_index }, &question, opened);
            let found = poll.run(session, async || self.ask(session, &question).await, is_settled).await?;
            // A server that hangs would cost a timeout for each case.
            require!(found.answer.is_some(), "{}", found.row.detail.unwrap_or_default());
        }
        Ok(())
    }
}
