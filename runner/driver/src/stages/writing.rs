//! The stages after the phases, which change what was loaded.

use anyhow::Result;
use searchbench_history::observation_log;

use super::driver::{Driver, Site};
use crate::paced_users::PacedUsers;

impl Driver<'_> {
    /// Writes a message and a post in each language.
    pub async fn continue_threads(&mut self, users: &mut PacedUsers<'_>) -> Result<()> {
        self.services.recorder.writes(users.continue_threads()).await
    }

    /// Stops the server, measures the size of the search index, and times its rewrite.
    pub async fn measure_index(&mut self, site: &Site) -> Result<()> {
        self.services.stop_server().await?;
        let database = site.database.as_deref();
        let Some((column, database)) = self.search_column(database).await?.zip(database) else { return Ok(()) };
        self.record.sizes = Some(column.sizes(database).await?);

        let find_phrase = self.job.target.file.search_index.as_ref().and_then(|index| index.find_phrase.as_ref());
        let Some(find_phrase) = find_phrase.filter(|_| self.rewrites()) else { return Ok(()) };
        self.enter("rewriting")?;
        let (times, seen) = column.rewrite(database, find_phrase, site.entities.scope(), &site.artifacts).await?;
        observation_log::append(self.folder, "rewrite", seen)?;
        self.record.rewrite = Some(times);
        Ok(())
    }
}
