//! The phases of a run, one after the other.

use anyhow::Result;
use searchbench_shared::artifacts::Artifacts;
use searchbench_shared::scenario::PhaseKind;

use super::Job;
use super::stages::Stages;
use crate::api::Api;
use crate::checks::Visitor;
use crate::directory::Directory;
use crate::metrics::postgres::Observer;
use crate::postgres::Database;
use crate::record::Command;
use crate::replay::Replayer;
use crate::verify::Verified;

impl Stages<'_, '_> {
    pub(super) async fn phases(
        &mut self,
        api: &Api<'_>,
        visitor: &mut Visitor<'_>,
        artifacts: &Artifacts,
        directory: &Directory,
        database: Option<&Database>,
    ) -> Result<()> {
        let Job { scenario, target, secrets, .. } = self.job;
        let (run_folder, interrupt) = (self.folder, self.interrupt);
        let replayer = Replayer { api, target, directory, artifacts, scenario, run_folder, secrets, interrupt };
        let observer = Observer { database, target, secrets, run_folder };
        replayer.check_settings()?;
        if self.record.command == Command::Replay {
            replayer.mend_scratch().await;
        }
        for plan in scenario.plans().iter().filter(|plan| target.search(plan.kind).is_some()) {
            self.enter(&format!("replaying {}", plan.name))?;
            self.renew(api, directory).await?;
            let work = async {
                match plan.kind {
                    PhaseKind::Mixed => self.mixed(&replayer, plan, visitor.offset, database).await,
                    _ => replayer.searches(plan),
                }
            };
            // A crash resets the statistics.
            if plan.kind.is_timed() && !scenario.phases[&plan.name].has_outage() {
                observer.phase(&plan.name, work).await?;
            } else {
                work.await?;
            }
            if plan.kind == PhaseKind::Checks {
                replayer.pages(plan, visitor, &mut self.record.findings).await?;
                replayer.scratch_steps(plan, visitor, &mut self.record.findings).await?;
            }
        }
        let findings = Verified::read(run_folder, self.record, |_| Ok(()))?.findings;
        replayer.save_commands(findings, self.record.target.url.is_some())
    }
}
