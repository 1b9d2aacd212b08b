//! Takes the samples of one phase.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use searchbench_history::{Counted, GaugeWriter, IncidentLog, Reading, Seen};
use tokio_postgres::Client;

use super::logs::Logs;
use super::prometheus::Scrapes;
use super::{postgres, processes};
use crate::services::Services;
use crate::session::Session;
use crate::target_file::Actor;

pub(crate) struct Sampler<'a> {
    session: &'a Session<'a>,
    phase: &'a str,
    incidents: &'a IncidentLog,
    writer: GaugeWriter,
    logs: Logs,
    scrapes: Scrapes,
    /// One connection for all samples, so that they add no backend that comes and goes.
    client: Option<Client>,
    /// The backends that such connections had.
    own_pids: HashSet<i32>,
    /// How many lines of the logs have had each sign of an error.
    errors: IndexMap<String, u64>,
}

impl<'a> Sampler<'a> {
    pub(crate) async fn new(
        session: &'a Session<'a>,
        phase: &'a str,
        incidents: &'a IncidentLog,
        services: &Services<'_>,
    ) -> Result<Self> {
        Ok(Self {
            session,
            phase,
            incidents,
            writer: GaugeWriter::new(session.folder, phase)?,
            logs: Logs::from_now(services).await?,
            scrapes: Scrapes::default(),
            client: None,
            own_pids: HashSet::new(),
            errors: IndexMap::new(),
        })
    }

    /// Takes one sample. What cannot be had is noted among the incidents, and stops nothing.
    pub(crate) async fn sample(&mut self, start: Instant, services: &Services<'_>) -> Result<()> {
        let at = start.elapsed();
        let mut readings = processes::own();
        let parts = [
            ("the server's memory", processes::of_server(services.server_group())),
            ("the server's metrics", self.scrape().await),
        ];
        for (what, outcome) in parts.into_iter().chain(self.sample_postgres(services).await) {
            match outcome {
                Ok(more) => readings.extend(more),
                Err(error) => {
                    self.incidents.omit(&format!("Not sampled: {what}; {}.", self.session.secrets.describe(&error)))?
                }
            }
        }
        readings.extend(self.read_logs(services).await?);
        self.writer.append(at, readings)
    }

    /// Ends a soak: records what its logs showed, and counts the server's processes and the stored vectors that differ
    /// from their expression.
    pub(crate) async fn end_soak(mut self, services: &Services<'_>) -> Result<()> {
        self.read_logs(services).await?;
        let Self { session, phase, incidents, errors, .. } = self;
        for (detail, lines) in errors {
            session.observe(phase, Seen::Logged { detail, lines })?;
        }
        if services.server_group().is_none() {
            incidents.omit("Not checked: the server's log; searchbench did not start the server.")?;
        } else if let Ok(readings) = processes::of_server(services.server_group()) {
            let processes: HashSet<_> = readings.iter().map(|reading| &reading.of).collect();
            session.observe(phase, Seen::Count { of: Counted::ServerProcesses, count: processes.len() as i64 })?;
        }
        if !services.owns_database() {
            incidents.omit("Not checked: PostgreSQL's log; searchbench did not start a database.")?;
        }
        let differing = match session.database.zip(session.target.file.search_index.as_ref()) {
            Some((database, index)) => postgres::differing_vectors(database, index).await?,
            None => None,
        };
        match differing {
            Some(count) => session.observe(phase, Seen::Count { of: Counted::DifferingVectors, count }),
            None => incidents.omit("Not checked: stored vectors; the target's search_index names no generated column."),
        }
    }

    async fn scrape(&mut self) -> Result<Vec<Reading>> {
        let Session { target, api, entities, secrets, .. } = self.session;
        let Some(request) = &target.file.operations.metrics else { bail!("the target has no operations.metrics") };
        let answer = api.call(request, Actor::Anonymous, &entities.scope()).await?;
        ensure!(answer.status.is_success(), "{} answered {}", answer.line, answer.status);
        let (readings, omission) = self.scrapes.read(&String::from_utf8_lossy(&answer.body), &secrets.mask());
        omission.iter().try_for_each(|sentence| self.incidents.omit(sentence))?;
        Ok(readings)
    }

    async fn sample_postgres(&mut self, services: &Services<'_>) -> Vec<(&'static str, Result<Vec<Reading>>)> {
        let Some(database) = self.session.database else {
            return vec![("PostgreSQL", Err(anyhow!("the run has no database")))];
        };
        let connected = async {
            let client = match self.client.take().filter(|client| !client.is_closed()) {
                Some(client) => client,
                None => database.connect().await?,
            };
            self.own_pids.insert(client.query_one("SELECT pg_backend_pid()", &[]).await?.get(0));
            anyhow::Ok(client)
        };
        match connected.await {
            Ok(client) => postgres::sample(self.client.insert(client), self.session.target, services).await,
            Err(error) => vec![("PostgreSQL, at times", Err(error))],
        }
    }

    /// Counts the lines that look like errors. Returns the memory contexts that backends have logged.
    async fn read_logs(&mut self, services: &Services<'_>) -> Result<Vec<Reading>> {
        self.logs.read(services, &self.own_pids, |error| *self.errors.entry(error).or_default() += 1).await
    }
}
