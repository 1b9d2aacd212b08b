//! Follows the pages of some scheduled queries. Each page depends on the one before, so these requests are not
//! scheduled themselves.

use std::time::Instant;

use anyhow::Result;
use searchbench_history::parts::PartWriter;
use searchbench_history::{DEEP_PAGES, Exchange};
use searchbench_shared::artifacts::{Class, Purpose, Query};
use searchbench_shared::scenario::{PhaseKind, Plan};
use searchbench_shared::truth::PROBE_TERM;

use crate::mismatch::require;
use crate::paced_users::PacedUsers;
use crate::question::Questions;
use crate::session::Session;

/// The pages that are asked of each query that is meant for it.
const FIRST_PAGES: u32 = 3;
/// So many queries of each phase are looked at to choose it.
const CANDIDATES: usize = 2000;

impl Session<'_> {
    /// The directed queries of a phase that have several pages of matches.
    pub(crate) fn queries_with_pages(&self, phase: &str) -> Result<Vec<Query>> {
        let mut queries = self.artifacts.schedule(phase)?.collect::<Result<Vec<_>>>()?;
        queries.retain(|query| query.purpose == Some(Purpose::Pages) && self.target.supports(query.class));
        Ok(queries)
    }

    /// The scheduled word with the fewest matches that go deep enough, or else the one with the most.
    fn deep_query<'p>(&self, plans: &'p [Plan]) -> Result<Option<(&'p Plan, Query)>> {
        // Whoever finds the probe's term may read all of its matches, so no page of them could leak.
        let is_fit = |query: &Query| query.class == Class::OneWord && query.query != PROBE_TERM;
        let mut words = Vec::new();
        for plan in plans.iter().filter(|plan| matches!(plan.kind, PhaseKind::Messages | PhaseKind::Checks)) {
            for query in self.artifacts.schedule(&plan.name)?.take(CANDIDATES) {
                words.extend(Some(query?).filter(is_fit).map(|query| (plan, query)));
            }
        }
        words.sort_by_key(|(_, query)| query.must_count);
        let enough = DEEP_PAGES as usize * self.target.file.operations.search.page_size.get();
        let too_few = words.partition_point(|(_, query)| query.must_count as usize <= enough);
        words.truncate(too_few + 1);
        Ok(words.pop().filter(|_| self.target.supports(Class::OneWord)))
    }
}

impl PacedUsers<'_> {
    /// Asks for the first pages of each query that is meant for it, in a phase that has just ended.
    pub async fn follow_pages(&mut self, plan: &Plan) -> Result<()> {
        self.follow(plan, "pages", self.session.queries_with_pages(&plan.name)?, FIRST_PAGES).await
    }

    /// Asks for all pages of one query of `plans`, as far as the target's `max_hits`.
    pub async fn page_to_the_end(&mut self, plans: &[Plan]) -> Result<()> {
        let Some((plan, query)) = self.session.deep_query(plans)? else { return Ok(()) };
        self.follow(plan, "deep", vec![query], u32::MAX).await
    }

    /// Records up to so many `pages` of `queries`, in parts with this `name`.
    async fn follow(&mut self, plan: &Plan, name: &str, queries: Vec<Query>, pages: u32) -> Result<()> {
        let session = self.session;
        if !session.target.has_next_page() {
            return Ok(());
        }
        let search = &session.target.file.operations.search;
        let pages = pages.min(search.most_hits().div_ceil(search.page_size.get()) as u32);
        let mut writer = PartWriter::new(session.folder, &format!("{}.{name}", plan.name))?;
        let outcome = self.ask_for_pages(plan, queries, pages, &mut writer).await;
        writer.close_part()?;
        session.observe_outcome(&plan.name, "following the pages: ", outcome).map(drop)
    }

    async fn ask_for_pages(
        &mut self,
        plan: &Plan,
        queries: Vec<Query>,
        pages: u32,
        writer: &mut PartWriter,
    ) -> Result<()> {
        let mut open = Vec::from_iter(queries.into_iter().map(|query| Questions::Words.ask(query)));
        let phase_start = Instant::now() - plan.duration();
        // Page by page, so that no searcher waits for another's turn.
        for page in 1..=pages {
            for question in std::mem::take(&mut open) {
                let found = self.search(&plan.name, phase_start, &question).await?;
                open.extend(question.after(&found, self.session.target));
                let refusal = found.row.detail.clone().filter(|_| found.row.is_error());
                writer.push(Some(Exchange { page: Some(page), ..found.row }))?;
                require!(refusal.is_none(), "{}", refusal.unwrap_or_default());
            }
        }
        Ok(())
    }
}
