//! Follows the cursors of some directed queries. Each page depends on the one before, so these
//! requests are not scheduled.

use std::time::Instant;

use anyhow::Result;
use searchbench_history::Exchange;
use searchbench_history::parts::PartWriter;
use searchbench_shared::artifacts::Purpose;
use searchbench_shared::scenario::Plan;

use crate::mismatch::require;
use crate::paced_users::PacedUsers;
use crate::question::Questions;

const PAGES: u32 = 3;

impl PacedUsers<'_> {
    /// Asks for the first pages of each query that is meant for it, in a phase that has just ended.
    pub async fn follow_cursors(&mut self, plan: &Plan) -> Result<()> {
        let session = self.session;
        if !session.target.has_next_page() {
            return Ok(());
        }
        let mut writer = PartWriter::new(session.folder, &format!("{}.pages", plan.name))?;
        let outcome = self.ask_for_pages(plan, &mut writer).await;
        writer.close_part()?;
        session.observe_outcome(&plan.name, "following a cursor: ", outcome).map(drop)
    }

    async fn ask_for_pages(&mut self, plan: &Plan, writer: &mut PartWriter) -> Result<()> {
        let mut open = Vec::new();
        for query in self.session.artifacts.schedule(&plan.name)? {
            let query = query?;
            if query.purpose == Some(Purpose::Pages) && self.session.target.supports(query.class) {
                open.push(Questions::Words.ask(query));
            }
        }
        let phase_start = Instant::now() - plan.duration();
        // Page by page, so that no searcher waits for another's turn.
        for page in 1..=PAGES {
            for question in std::mem::take(&mut open) {
                let found = self.search(&plan.name, phase_start, &question).await?;
                open.extend(found.cursor.map(|cursor| question.at(cursor)));
                let refusal = found.row.detail.clone().filter(|_| found.row.is_error());
                writer.push(Some(Exchange { page: Some(page), ..found.row }))?;
                require!(refusal.is_none(), "{}", refusal.unwrap_or_default());
            }
        }
        Ok(())
    }
}
