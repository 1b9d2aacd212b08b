//! What in a database would stop a late stage, found before the early ones.

use anyhow::Result;
use searchbench_history::Command;
use searchbench_shared::refuse;
use searchbench_shared::scenario::Action;

use super::driver::{Driver, Site};
use crate::job::Job;
use crate::load;
use crate::postgres::Database;
use crate::progress::note;
use crate::search_column::SearchColumn;

const LEFT_OUT: &str = "the rewrite, as";

impl Driver<'_> {
    /// Refuses a search column that cannot be measured and a vacuum that PostgreSQL would skip. Leaves
    /// out a rewrite that the database would refuse.
    pub async fn foresee(&mut self, site: &Site) -> Result<()> {
        let database = site.database.as_deref();
        let Job { scenario, target, .. } = self.job;
        let column = self.search_column(database).await?;
        let Some(database) = database.filter(|_| self.record.command != Command::Load) else { return Ok(()) };
        let plans = scenario.plans();
        let mut events = plans.iter().flat_map(|plan| &scenario.phases[&plan.name].events);
        if events.any(|event| event.action == Action::Vacuum) {
            let content = target.file.database.iter().flat_map(|declared| declared.content.keys());
            load::require_vacuum(&database.connect().await?, content).await?;
        }
        let Some(column) = column.filter(|_| self.rewrites()) else { return Ok(()) };
        let Some(obstacle) = column.obstacle(database).await? else { return Ok(()) };
        if let Some((name, _)) = scenario.budgets.iter().find(|(_, budget)| budget.metric.starts_with("rewrite.")) {
            refuse!(
                "the budget `{name}` needs the rewrite, but {obstacle}; mend that, or set budgets.\"{name}\" = false"
            );
        }
        let left_out = format!("{LEFT_OUT} {obstacle}");
        note(&format!("left out: {left_out}"));
        self.record.left_out.push(left_out);
        Ok(())
    }

    pub(super) async fn search_column(&self, database: Option<&Database>) -> Result<Option<SearchColumn>> {
        let Some((index, database)) = self.job.target.file.search_index.as_ref().zip(database) else { return Ok(None) };
        SearchColumn::inspect(database, &self.job.target, index).await.map(Some)
    }

    /// Whether the run is to rewrite the search column.
    pub(super) fn rewrites(&self) -> bool {
        self.job.rewrites && !self.record.left_out.iter().any(|left_out| left_out.starts_with(LEFT_OUT))
    }
}
