//! The phases of a run, one after the other.

use anyhow::Result;
use searchbench_shared::artifacts::Artifacts;

use super::Job;
use super::stages::Stages;
use crate::api::Api;
use crate::checks::Visitor;
use crate::directory::Directory;
use crate::postgres::Database;
use crate::replay::Replayer;

impl Stages<'_, '_> {
    pub(super) async fn phases(
        &mut self,
        api: &Api<'_>,
        _visitor: &mut Visitor<'_>,
        artifacts: &Artifacts,
        directory: &Directory,
        _database: Option<&Database>,
    ) -> Result<()> {
        let job @ Job { scenario, target, .. } = self.job;
        let (run_folder, interrupt, mask) = (self.folder, self.interrupt, job.secrets.mask());
        let replayer = Replayer { api, directory, artifacts, limits: &scenario.replay, run_folder, mask, interrupt };
        for plan in scenario.plans() {
            if let Some(search) = target.search(plan.kind) {
                self.enter(&format!("replaying {}", plan.name))?;
                replayer.phase(&plan, search)?;
            }
        }
        Ok(())
    }
}
