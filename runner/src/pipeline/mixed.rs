//! A mixed phase: its threads, its load, what happens beside that, and the audit of its writes.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use searchbench_shared::scenario::{Action, Phase, Plan};
use searchbench_shared::timeline::Offset;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::stages::Stages;
use super::{Job, Services};
use crate::checks::{Audit, Ledger, Listener, Lookout, ScratchThreads, Visitor, mismatch};
use crate::marks::Marks;
use crate::postgres::Database;
use crate::replay::{Journal, Operator, Outage, Replayer};
use crate::report::note;
use crate::watch::{Scene, Watcher};

/// What a phase has written, and what its audit needs to know.
pub(super) struct Written {
    ledger: Ledger,
    threads: ScratchThreads,
    marks: Marks,
    listener: Option<Listener>,
    phase_start: Instant,
}

impl Stages<'_, '_> {
    /// Replays a mixed phase. Returns its writes, if it has made any.
    pub(super) async fn mixed(
        &mut self,
        replayer: &Replayer<'_>,
        plan: &Plan,
        offset: Offset,
        database: Option<&Database>,
    ) -> Result<Option<Written>> {
        let mut written = None;
        let outcome = self.mixed_unless_mismatch(replayer, plan, offset, database).await;
        self.note_mismatch(plan, outcome.map(|outcome| written = outcome))?;
        Ok(written)
    }

    /// Reads the writes of a phase back.
    pub(super) async fn audit(
        &mut self,
        replayer: &Replayer<'_>,
        plan: &Plan,
        offset: Offset,
        written: Written,
    ) -> Result<()> {
        let Written { ledger, threads, marks, listener, phase_start } = written;
        if !Audit::is_possible(replayer.target) {
            return Ok(());
        }
        let visitor = &mut unpaced(replayer, offset);
        let lookout = Lookout::new(replayer, offset);
        let audit = Audit { replayer, plan, visitor, lookout, threads: &threads, marks, phase_start };
        let outcome = audit.run(ledger, listener, &mut self.record.findings).await;
        self.note_mismatch(plan, outcome)
    }

    fn note_mismatch(&mut self, plan: &Plan, outcome: Result<()>) -> Result<()> {
        mismatch(outcome)?.into_iter().for_each(|detail| self.record.findings.inconsistent(&plan.name, detail));
        Ok(())
    }

    async fn mixed_unless_mismatch(
        &mut self,
        replayer: &Replayer<'_>,
        plan: &Plan,
        offset: Offset,
        database: Option<&Database>,
    ) -> Result<Option<Written>> {
        let (Job { scenario, target, secrets, .. }, Replayer { api, directory, artifacts, .. }) = (self.job, replayer);
        let (phase, journal, marks) = (&scenario.phases[&plan.name], replayer.journal(plan), Marks::new());
        let mut visitor = unpaced(replayer, offset);
        let writes = phase.writes();
        let operations = &target.file.operations;
        let threads =
            ScratchThreads::open(&mut visitor, operations, artifacts, writes.then_some(scenario.writes)).await?;
        // An outage would break the listener too.
        let listener = match database.zip(target.file.notifications.as_ref()).filter(|_| writes && !phase.has_outage())
        {
            Some((database, notifications)) => Some(Listener::start(database, notifications).await?),
            None => None,
        };
        let scene =
            Scene { phase: &plan.name, target, api, scope: directory.scope(), database, secrets, journal: &journal };
        let watcher = match phase.sample_s {
            Some(_) => Some(Watcher::new(scene, self.folder, self.services).await?),
            None => None,
        };

        let mut sideline = Sideline { job: self.job, services: self.services, database, journal: &journal, watcher };
        let operator = Operator::new(replayer, plan, &threads, marks, offset, self.record.findings.clone())?;
        let phase_start = Instant::now();
        let outcome = replayer
            .phase(plan, &journal, Some(&operator), async |start, over| sideline.run(plan, phase, start, over).await);
        self.record.findings = operator.findings.take();
        outcome?;

        let Sideline { watcher, services, .. } = sideline;
        if let Some(watcher) = watcher.filter(|_| phase.soak.is_some()) {
            watcher.conclude(services, &mut self.record.findings).await?;
        }
        if !writes {
            return Ok(None);
        }
        let mut ledger = Ledger::read(self.folder, &plan.name)?;
        ledger.confirm(operator.workflow_messages.take());
        Ok(Some(Written { ledger, threads, marks, listener, phase_start }))
    }
}

/// A phase that writes has its rate limits raised, so the requests around it need no pace.
fn unpaced<'a>(replayer: &Replayer<'a>, offset: Offset) -> Visitor<'a> {
    Visitor::new(replayer.api, replayer.directory, offset, Duration::ZERO)
}

/// Carries out the events and takes the samples, one at a time.
struct Sideline<'a, 'job> {
    job: &'a Job,
    services: &'a mut Services<'job>,
    database: Option<&'a Database>,
    journal: &'a Journal,
    watcher: Option<Watcher<'a>>,
}

impl Sideline<'_, '_> {
    async fn run(&mut self, plan: &Plan, phase: &Phase, start: Instant, over: &CancellationToken) -> Result<()> {
        let (end_s, mut vacuums) = (plan.duration().as_secs_f64(), JoinSet::new());
        let window_start_s = end_s - plan.window_s.unwrap_or_default();
        // Per event, and for the samples: when it is due next, how it repeats, and what it does.
        let events = phase.events.iter().map(|event| (window_start_s + event.at_s, event.every_s, Some(event.action)));
        let mut agenda = Vec::from_iter(events.chain(phase.sample_s.map(|every_s| (0.0, Some(every_s), None))));
        while let Some((at_s, every_s, action)) =
            agenda.iter_mut().filter(|(at_s, ..)| *at_s < end_s).min_by(|a, b| a.0.total_cmp(&b.0))
        {
            let due = tokio::time::sleep_until((start + Duration::from_secs_f64(*at_s)).into());
            // A staircase may end early, and must not leave the database stopped.
            if over.run_until_cancelled(due).await.is_none() && !self.services.has_crashed {
                break;
            }
            match *action {
                Some(Action::Vacuum) => drop(vacuums.spawn(self.vacuum().await?)),
                Some(action) => self.disrupt(action, start).await?,
                None => self.sample(start).await?,
            }
            // What took longer than its interval is not made up for.
            *at_s = every_s.map_or(end_s, |every_s| (*at_s + every_s).max(start.elapsed().as_secs_f64()));
        }
        over.cancelled().await;
        self.sample(start).await?;
        vacuums.join_all().await.into_iter().collect()
    }

    async fn sample(&mut self, start: Instant) -> Result<()> {
        let Some(watcher) = &mut self.watcher else { return Ok(()) };
        watcher.sample(start, self.services).await
    }

    async fn vacuum(&self) -> Result<impl Future<Output = Result<()>> + use<>> {
        let client = self.database.context("there is no database")?.connect().await?;
        let content = self.job.target.file.database.iter().flat_map(|database| database.content.keys().cloned());
        let tables = Vec::from_iter(content);
        Ok(async move { crate::load::vacuum(&client, &tables).await })
    }

    async fn disrupt(&mut self, action: Action, start: Instant) -> Result<()> {
        let database = self.database.context("there is no database")?;
        note(&format!("event: {action}"));
        if action != Action::StartDatabase {
            self.journal.note(|entries| entries.outages.push(Outage { action, from: start.elapsed(), to: None }))?;
        }
        match action {
            Action::StopDatabase => return self.services.crash_database().await,
            Action::StartDatabase => self.services.revive_database().await?,
            _ => database.end_other_connections().await?,
        }
        self.journal.note(|entries| {
            entries.outages.iter_mut().for_each(|outage| outage.to = outage.to.or(Some(start.elapsed())))
        })
    }
}
