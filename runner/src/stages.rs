//! The stages of a run, in order. The driver carries each of them out, and the judge says whether to go on.

use std::path::Path;

use anyhow::Result;
use searchbench_driver::{Driver, Job, PacedUsers, Repeatable, Session, Site, note};
use searchbench_history::{Command, Ending, folder};
use searchbench_judge::{Finding, Judge, Results};
use searchbench_shared::scenario::PhaseKind;

pub(crate) struct Stages<'a, 'job> {
    pub(crate) job: &'job Job,
    pub(crate) folder: &'a Path,
    pub(crate) driver: &'a mut Driver<'job>,
    pub(crate) judge: &'a mut Judge,
}

impl Stages<'_, '_> {
    pub(crate) async fn run(&mut self) -> Result<Ending> {
        let site = self.driver.open().await?;
        self.driver.load(&site).await?;

        self.driver.enter("checking the load")?;
        self.driver.count(&site).await?;
        if self.has_findings()? {
            return Ok(Ending::Unmeasured);
        }
        if self.job.command == Command::Load {
            self.driver.keep(&site)?;
            return Ok(Ending::Finished);
        }
        self.measure(&site).await
    }

    async fn measure(&mut self, site: &Site) -> Result<Ending> {
        self.driver.enter("reading threads back")?;
        let session = self.driver.session(site).await?;
        self.driver.foresee(site).await?;
        let mut users = PacedUsers::new(&session, self.job.pace());
        users.read_back(|| Ok(())).await?;
        if self.has_findings()? {
            return Ok(Ending::Unmeasured);
        }
        if self.job.copies() {
            // Only a wrong path ends the run here. A message that is not found, the phases report.
            users.first_search(None).await?;
        }

        self.phases(&session, &mut users).await?;
        if self.job.scenario.tests_lab() {
            self.driver.enter("testing access patterns")?;
            self.driver.test_lab(&session, self.job.lab_pace()).await?;
        }
        let results = self.settle_comparisons(&session).await?;
        session.save_commands(&examples(&results.findings)?)?;

        self.driver.enter("writing in the scratch space")?;
        self.driver.continue_threads(&mut users).await?;
        self.driver.measure_index(site).await?;
        Ok(Ending::Finished)
    }

    async fn phases(&mut self, session: &Session<'_>, users: &mut PacedUsers<'_>) -> Result<()> {
        self.driver.prepare_phases(session).await?;
        for plan in &self.job.plans() {
            self.driver.enter(&format!("replaying {}", plan.name))?;
            self.driver.phase(session, plan).await?;
            if plan.kind == PhaseKind::Log {
                users.ask_as_authors(plan).await?;
            }
            if plan.kind == PhaseKind::Checks {
                users.follow_pages(plan).await?;
                self.driver.scratch_steps(users, &plan.name).await?;
            }
        }
        if self.job.plans().iter().any(|plan| plan.kind == PhaseKind::Checks) {
            PacedUsers::new(session, self.job.lab_pace()).page_to_the_end(&self.job.plans()).await?;
        }
        Ok(())
    }

    /// Measures phases again for as long as that can settle an unclear comparison. Returns the results so far.
    async fn settle_comparisons(&mut self, session: &Session<'_>) -> Result<Results> {
        loop {
            let results = self.judge.results(&self.driver.record)?;
            let mut plans = self.job.plans();
            plans.retain(|plan| results.needs_repeat(&plan.name));
            if plans.is_empty() {
                return Ok(results);
            }
            self.driver.record.repeats.push(plans.iter().map(|plan| plan.name.clone()).collect());
            let folder = folder::of_repeat(self.folder, self.driver.record.repeats.len());
            std::fs::create_dir_all(&folder)?;
            for plan in &plans {
                self.driver.enter(&format!("measuring {} again", plan.name))?;
                note(&format!("the comparison with the baseline is unclear, so {} is measured again", plan.name));
                self.driver.phase(&session.recording_in(&folder), plan).await?;
            }
        }
    }

    fn has_findings(&mut self) -> Result<bool> {
        Ok(!self.judge.findings(&self.driver.record)?.0.is_empty())
    }
}

/// The searches among the examples of `findings`. Those of an inquiry have their commands already.
fn examples(findings: &[Finding]) -> Result<Vec<Repeatable<'_>>> {
    let mut searches = Vec::new();
    for Finding { phase, examples, .. } in findings.iter().filter(|finding| finding.inquiry.is_none()) {
        for asked in examples.iter().filter_map(|example| example.request.as_ref()) {
            let class = asked.class.parse()?;
            searches.push(Repeatable {
                phase,
                query_index: asked.query_index,
                searcher: &asked.searcher,
                class,
                query: &asked.query,
            });
        }
    }
    Ok(searches)
}
