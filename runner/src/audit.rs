//! The stages of an audit, in order. The judge says what has yet to be asked, and the auditor asks it.

use std::path::Path;

use anyhow::Result;
use searchbench_driver::{AuditJob, Auditor, Watchdog};
use searchbench_history::{Ending, Record};
use searchbench_judge::Judge;
use searchbench_judge::saved::Judged;
use tokio_util::sync::CancellationToken;

use crate::outcome::{Outcome, conclude, ending_of, save_stage};
use crate::stages::{examples, start_repeat};

/// On a server whose data never rest, new suspects could come for ever.
const MAX_RECHECKS: usize = 10;

/// Carries out an audit in its run folder.
pub(crate) async fn execute(
    job: AuditJob,
    mut record: Record,
    folder: &Path,
    interrupt: &CancellationToken,
) -> Result<Outcome> {
    let describe = |error: &anyhow::Error| job.describe(error);
    let mut judge = Judge::new(folder);
    let work = async {
        let auditor = Auditor::new(&job, folder, interrupt)?;
        Stages { phase: &job.plan.name, folder, auditor, record: &mut record, judge: &mut judge }.run().await
    };
    let (ending, refusal) = ending_of(Watchdog::new(interrupt).guard(work).await, &describe);
    record.ending = ending;
    let (results, results_file) = conclude(&mut record, &mut judge, folder, &describe)?;
    Ok(Outcome { judged: Judged { results, timings: Some(judge.into_timings()) }, results_file, refusal })
}

struct Stages<'a> {
    phase: &'a str,
    folder: &'a Path,
    auditor: Auditor<'a>,
    record: &'a mut Record,
    judge: &'a mut Judge,
}

impl Stages<'_> {
    async fn run(&mut self) -> Result<Ending> {
        self.enter("trying the accounts")?;
        self.auditor.try_accounts().await?;
        self.measure()?;

        let stage = "asking for second pages";
        self.enter(stage)?;
        let rounds = self.judge.trail(self.record)?.rounds_for_pages();
        self.auditor.ask_all(stage, &rounds).await?;
        self.read().await?;
        self.ask_suspects_again().await?;

        let findings = self.judge.findings(self.record)?;
        self.auditor.save_commands(&examples(&findings.0)?)?;
        Ok(Ending::Finished)
    }

    /// Replays the log, and again for as long as that can settle an unclear comparison with a baseline.
    fn measure(&mut self) -> Result<()> {
        self.enter(&format!("replaying {}", self.phase))?;
        self.auditor.replay(self.folder)?;
        while self.judge.results(self.record)?.needs_repeat(self.phase) {
            let folder = start_repeat(self.record, self.folder, vec![self.phase.into()])?;
            self.enter(&format!("measuring {} again", self.phase))?;
            self.auditor.replay(&folder)?;
        }
        Ok(())
    }

    async fn read(&mut self) -> Result<()> {
        self.enter("reading items")?;
        loop {
            let wanted = self.judge.trail(self.record)?.wanted_reads();
            if wanted.is_empty() {
                return Ok(());
            }
            self.auditor.read_all(wanted).await?;
        }
    }

    /// Goes on until a suspect is a finding, or none is left.
    async fn ask_suspects_again(&mut self) -> Result<()> {
        let stage = "asking suspects again";
        for _ in 0..MAX_RECHECKS {
            let rounds = self.judge.trail(self.record)?.rounds_for_suspects();
            if rounds.is_empty() {
                break;
            }
            self.enter(stage)?;
            self.auditor.wait_for_index().await;
            self.auditor.ask_all(stage, &rounds).await?;
            self.read().await?;
            if self.judge.findings(self.record)?.0.iter().any(|finding| !finding.kind.is_error()) {
                break;
            }
        }
        Ok(())
    }

    fn enter(&mut self, stage: &str) -> Result<()> {
        self.record.stage = stage.into();
        save_stage(self.record, self.folder)
    }
}
