//! Asks some queries of a log as the authors, who may read the most. What they find, the searchers had to find too.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::Result;
use searchbench_history::Occasion;
use searchbench_shared::artifacts::{Query, Role};
use searchbench_shared::scenario::Plan;

use crate::paced_users::PacedUsers;
use crate::poll::Poll;
use crate::question::Questions;

/// The distinct queries that are asked, and the pages of each. A filter that comes after paging shows only past the first.
const QUERIES: usize = 50;
const PAGES: u32 = 3;

impl PacedUsers<'_> {
    /// Asks the first queries of a log phase that has just ended.
    pub async fn ask_as_authors(&mut self, plan: &Plan) -> Result<()> {
        let session = self.session;
        let questions = Questions::of(&session.scenario.phases[&plan.name], session.scenario, session.artifacts)?;
        let authors = Vec::from_iter(session.entities.world.users_with(Role::Author).map(|user| user.user_index));
        let mut asked = HashSet::new();
        let mut open = Vec::new();
        for query in session.artifacts.schedule(&plan.name)? {
            let query = query?;
            if asked.insert(query.query.clone()) {
                open.push(questions.ask(Query { searcher_index: authors[open.len() % authors.len()], ..query }));
            }
            if open.len() == QUERIES {
                break;
            }
        }
        let phase_start = Instant::now() - plan.duration();
        for _ in 0..if session.target.has_next_page() { PAGES } else { 1 } {
            for question in std::mem::take(&mut open) {
                let found = self.search(&plan.name, phase_start, &question).await?;
                Poll::once(Occasion::Witness).record(session, &found)?;
                // A server that hangs would cost a timeout for each search.
                if found.answer.is_none() {
                    return Ok(());
                }
                open.extend(question.after(&found, session.target));
            }
        }
        Ok(())
    }
}
