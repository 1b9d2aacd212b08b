//! The stages of a run, in order. The driver carries each of them out, and the judge says whether to go on.

use std::path::{Path, PathBuf};

use anyhow::Result;
use searchbench_driver::{Driver, Job, PacedUsers, Repeatable, Session, Site, note};
use searchbench_history::{Command, Ending, Record, folder};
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
            let phases = plans.iter().map(|plan| plan.name.clone()).collect();
            let folder = start_repeat(&mut self.driver.record, self.folder, phases)?;
            for plan in &plans {
                self.driver.enter(&format!("measuring {} again", plan.name))?;
                self.driver.phase(&session.recording_in(&folder), plan).await?;
            }
        }
    }

    fn has_findings(&mut self) -> Result<bool> {
        Ok(!self.judge.findings(&self.driver.record)?.0.is_empty())
    }
}

/// Notes that `phases` of the run in the folder `run` are measured again. Returns the folder for their history.
pub(crate) fn start_repeat(record: &mut Record, run: &Path, phases: Vec<String>) -> Result<PathBuf> {
    for phase in &phases {
        note(&format!("the comparison with the baseline is unclear, so {phase} is measured again"));
    }
    record.repeats.push(phases);
    let folder = folder::of_repeat(run, record.repeats.len());
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// The searches among the examples of `findings`. Those of an inquiry have their commands already.
pub(crate) fn examples(findings: &[Finding]) -> Result<Vec<Repeatable<'_>>> {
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
