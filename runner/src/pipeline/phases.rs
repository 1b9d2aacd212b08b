//! The phases of a run, one after the other.

use anyhow::Result;
use futures_util::FutureExt;
use searchbench_shared::artifacts::Artifacts;
use searchbench_shared::scenario::{PhaseKind, Plan};
use searchbench_shared::timeline::Offset;

use super::Job;
use super::stages::Stages;
use crate::api::Api;
use crate::checks::Visitor;
use crate::directory::Directory;
use crate::findings::Findings;
use crate::judge::{self, Results, repeats};
use crate::metrics::postgres::Observer;
use crate::postgres::Database;
use crate::record::Command;
use crate::replay::Replayer;
use crate::report::note;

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
        let run_folder = self.folder;
        let interrupt = self.interrupt;
        let replayer = Replayer { api, target, directory, artifacts, scenario, run_folder, secrets, interrupt };
        replayer.check_settings()?;
        let recorder = self.services.recorder.clone();
        if self.record.command == Command::Replay {
            recorder.writes(replayer.mend_scratch().map(Ok)).await?;
        }
        for plan in &self.job.plans() {
            self.enter(&format!("replaying {}", plan.name))?;
            self.recorded_phase(&replayer, plan, visitor.offset, database).await?;
            if plan.kind == PhaseKind::Checks {
                replayer.pages(plan, visitor, &mut self.record.findings).await?;
                recorder.writes(replayer.scratch_steps(plan, visitor, &mut self.record.findings)).await?;
            }
        }
        let results = self.settle_comparisons(&replayer, visitor.offset, database).await?;
        replayer.save_commands(Findings(results.findings), self.record.target.url.is_some())
    }

    /// Measures phases again for as long as that can settle an unclear comparison. Returns the results so far.
    async fn settle_comparisons(
        &mut self,
        replayer: &Replayer<'_>,
        offset: Offset,
        database: Option<&Database>,
    ) -> Result<Results> {
        loop {
            let results = judge::run_folder(self.folder, self.record)?;
            let mut plans = self.job.plans();
            plans.retain(|plan| results.needs_repeat(&plan.name));
            if plans.is_empty() {
                return Ok(results);
            }
            self.record.repeats.push(plans.iter().map(|plan| plan.name.clone()).collect());
            let folder = &repeats::folder(self.folder, self.record.repeats.len());
            std::fs::create_dir_all(folder)?;
            for plan in &plans {
                self.enter(&format!("measuring {} again", plan.name))?;
                note(&format!("the comparison with the baseline is unclear, so {} is measured again", plan.name));
                let Self { job, record, services, interrupt, .. } = self;
                let mut repeat = Stages { job, folder, record, services, interrupt };
                repeat.recorded_phase(&Replayer { run_folder: folder, ..*replayer }, plan, offset, database).await?;
            }
        }
    }

    /// Replays one phase. The rows that appear during one that writes are recorded as the tool's.
    async fn recorded_phase(
        &mut self,
        replayer: &Replayer<'_>,
        plan: &Plan,
        offset: Offset,
        database: Option<&Database>,
    ) -> Result<()> {
        let writes = plan.kind == PhaseKind::Mixed && self.job.scenario.phases[&plan.name].writes();
        self.services.recorder.clone().writes_if(writes, self.phase(replayer, plan, offset, database)).await
    }

    /// Replays the schedule of one phase, and notes what PostgreSQL did meanwhile.
    async fn phase(
        &mut self,
        replayer: &Replayer<'_>,
        plan: &Plan,
        offset: Offset,
        database: Option<&Database>,
    ) -> Result<()> {
        let Job { scenario, target, secrets, .. } = self.job;
        let observer = Observer { database, scenario, target, secrets, run_folder: self.folder };
        self.renew(replayer.api, replayer.directory).await?;
        let mut written = None;
        let work = async {
            match plan.kind {
                PhaseKind::Mixed => written = self.mixed(replayer, plan, offset, database).await?,
                _ => replayer.searches(plan)?,
            }
            Ok(())
        };
        // A crash resets the statistics.
        if scenario.phases[&plan.name].has_outage() {
            work.await?;
        } else {
            observer.phase(plan, work).await?;
        }
        // The audit's requests are no part of the load, so they stay out of the statistics.
        match written {
            Some(written) => self.audit(replayer, plan, offset, written).await,
            None => Ok(()),
        }
    }
}
