//! One phase: its schedule, what happens beside that, and the requests that follow it.

use std::time::{Duration, Instant};

use anyhow::Result;
use searchbench_history::{Command, IncidentLog};
use searchbench_shared::artifacts::Operation;
use searchbench_shared::scenario::{Phase, Plan};

use super::driver::Driver;
use super::sideline::Sideline;
use crate::lab;
use crate::paced_users::PacedUsers;
use crate::replay::{Operator, replay};
use crate::sampling::{Sampler, activity};
use crate::scratch_threads::ScratchThreads;
use crate::session::Session;
use crate::unique_words::UniqueWords;
use crate::untimed::notifications::Listener;
use crate::untimed::write_audit::WriteAudit;

impl Driver<'_> {
    /// Refuses settings that would not reach the server, and mends what a killed run may have left in a kept load.
    pub async fn prepare_phases(&mut self, session: &Session<'_>) -> Result<()> {
        session.check_settings()?;
        if self.record.command == Command::Replay {
            self.services.recorder.writes(session.mend_scratch()).await?;
            self.services.recorder.writes(lab::mend(session)).await?;
        }
        Ok(())
    }

    /// Replays one phase, and reads its writes back.
    pub async fn phase(&mut self, session: &Session<'_>, plan: &Plan) -> Result<()> {
        let keys = &self.job.scenario.phases[&plan.name];
        // The rows that appear during a phase that writes are recorded as the tool's.
        let recorder = self.services.recorder.clone();
        // Each caller's frame would hold several copies of so large a future.
        let replaying = Box::pin(self.replay_and_audit(session, plan, keys));
        recorder.writes_if(keys.writes() || keys.changes_rights(), replaying).await?;
        if keys.changes_rights() {
            recorder.writes(lab::mend(session)).await?;
        }
        Ok(())
    }

    /// Asks the cases of the lab, and follows each change of rights. A user lets `interval` pass between two searches.
    pub async fn test_lab(&mut self, session: &Session<'_>, interval: Duration) -> Result<()> {
        self.renew(&session.api, session.entities).await?;
        self.services.recorder.writes(lab::test(session, interval)).await
    }

    /// Writes, edits, hides and deletes a message, and searches after each step. The rows are those of `phase`.
    pub async fn scratch_steps(&mut self, users: &mut PacedUsers<'_>, phase: &str) -> Result<()> {
        self.services.recorder.writes(users.scratch_steps(phase)).await
    }

    async fn replay_and_audit(&mut self, session: &Session<'_>, plan: &Plan, keys: &Phase) -> Result<()> {
        self.renew(&session.api, session.entities).await?;
        let mut audit = None;
        let replaying = async {
            let outcome = self.replay(session, plan, keys).await.map(|written| audit = written);
            session.observe_outcome(&plan.name, "", outcome)
        };
        // A crash resets the statistics.
        if keys.has_outage() {
            replaying.await?
        } else {
            activity::record(session, plan, replaying).await?
        };
        // The audit's requests are no part of the load, so they stay out of the statistics.
        let Some(audit) = audit else { return Ok(()) };
        session.observe_outcome(&plan.name, "", audit.run(session).await).map(drop)
    }

    /// Replays the schedule. Returns what it takes to read its writes back, if it has made any.
    async fn replay<'p>(
        &mut self,
        session: &Session<'_>,
        plan: &'p Plan,
        keys: &Phase,
    ) -> Result<Option<WriteAudit<'p>>> {
        let grace = Duration::from_secs_f64(session.scenario.replay.outage_grace_s);
        let incidents = &IncidentLog::new(session.folder, &plan.name, grace);
        let threads = open_threads(session, plan, keys).await?;
        let listener = listen(session, keys).await?;
        let sampler = match keys.sample_s {
            Some(_) => Some(Sampler::new(session, &plan.name, incidents, &self.services).await?),
            None => None,
        };
        let words = UniqueWords::new();
        let operator = threads.as_ref().map(|threads| Operator::new(session, plan, threads, words)).transpose()?;

        let mut sideline = Sideline { session, services: &mut self.services, incidents, sampler };
        let phase_start = Instant::now();
        replay(session.script(plan)?, incidents, operator.as_ref(), async |start, over| {
            sideline.run(plan, keys, start, over).await
        })?;
        if let Some(sampler) = sideline.sampler.filter(|_| keys.soak.is_some()) {
            sampler.end_soak(&self.services).await?;
        }

        let writes = operator.filter(|_| keys.writes()).map(Operator::into_writes);
        let audit = |(writes, threads)| WriteAudit { phase: &plan.name, phase_start, writes, threads, words, listener };
        Ok(writes.zip(threads).map(audit))
    }
}

/// The threads for a phase's operations, if it has any other than plain searches.
async fn open_threads(session: &Session<'_>, plan: &Plan, keys: &Phase) -> Result<Option<ScratchThreads>> {
    if keys.operations.keys().all(|operation| *operation == Operation::Search) {
        return Ok(None);
    }
    // A phase that writes has its rate limits raised, so the requests around it need no pace.
    let users = &mut PacedUsers::new(session, Duration::ZERO);
    ScratchThreads::open(users, &plan.name, keys.writes().then_some(session.scenario.writes)).await.map(Some)
}

/// Starts to listen for the announcements of a phase's writes, unless an outage would break the connection.
async fn listen(session: &Session<'_>, keys: &Phase) -> Result<Option<Listener>> {
    let channel = session.database.zip(session.target.file.notifications.as_ref());
    match channel.filter(|_| keys.writes() && !keys.has_outage()) {
        Some((database, notifications)) => Listener::start(database, notifications).await.map(Some),
        None => Ok(None),
    }
}
