//! What happens beside the requests of a phase: its events and its samples.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use searchbench_history::{IncidentLog, Outage};
use searchbench_shared::scenario::{Action, Phase, Plan};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::progress::note;
use crate::sampling::Sampler;
use crate::services::Services;
use crate::session::Session;

/// Carries out the events and takes the samples, one at a time.
pub(super) struct Sideline<'a, 'b, 'job> {
    pub(super) session: &'a Session<'a>,
    pub(super) services: &'b mut Services<'job>,
    pub(super) incidents: &'a IncidentLog,
    pub(super) sampler: Option<Sampler<'a>>,
}

impl Sideline<'_, '_, '_> {
    /// Follows the agenda of a phase that began at `start`, until its last request is `over`.
    pub(super) async fn run(
        &mut self,
        plan: &Plan,
        phase: &Phase,
        start: Instant,
        over: &CancellationToken,
    ) -> Result<()> {
        let end_s = plan.duration().as_secs_f64();
        let mut vacuums = JoinSet::new();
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
        let Some(sampler) = &mut self.sampler else { return Ok(()) };
        sampler.sample(start, self.services).await
    }

    async fn vacuum(&self) -> Result<impl Future<Output = Result<()>> + use<>> {
        let client = self.session.database.context("there is no database")?.connect().await?;
        let content = self.session.target.file.database.iter().flat_map(|database| database.content.keys().cloned());
        let tables = Vec::from_iter(content);
        Ok(async move { crate::load::vacuum(&client, &tables).await })
    }

    async fn disrupt(&mut self, action: Action, start: Instant) -> Result<()> {
        let database = self.session.database.context("there is no database")?;
        note(&format!("event: {action}"));
        if action != Action::StartDatabase {
            self.incidents
                .note(|incidents| incidents.outages.push(Outage { action, from: start.elapsed(), to: None }))?;
        }
        match action {
            Action::StopDatabase => return self.services.crash_database().await,
            Action::StartDatabase => self.services.revive_database().await?,
            _ => database.end_other_connections().await?,
        }
        self.incidents.note(|incidents| {
            incidents.outages.iter_mut().for_each(|outage| outage.to = outage.to.or(Some(start.elapsed())))
        })
    }
}
