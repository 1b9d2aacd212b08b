//! Samples memory, sizes and counters while a mixed phase runs, and reads the logs of a soak.

mod gauges;
mod logs;
mod postgres;
mod processes;
mod prometheus;
mod trends;

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};
use tokio_postgres::Client;

pub(crate) use gauges::{CONTEXTS, Gauges, RSS_ANON};
pub(crate) use trends::{Trend, lasting_backends, memory_growth};

use self::gauges::{Reading, Writer};
use self::logs::Logs;
use self::prometheus::Scrapes;
use crate::api::Api;
use crate::findings::{Findings, Kind};
use crate::pipeline::Services;
use crate::postgres::Database;
use crate::replay::Journal;
use crate::secrets::Secrets;
use crate::target::{Actor, Scope, Target};

/// What a watcher looks at.
pub(crate) struct Scene<'a> {
    pub(crate) phase: &'a str,
    pub(crate) target: &'a Target,
    pub(crate) api: &'a Api<'a>,
    pub(crate) scope: Scope,
    pub(crate) database: Option<&'a Database>,
    pub(crate) secrets: &'a Secrets,
    pub(crate) journal: &'a Journal,
}

pub(crate) struct Watcher<'a> {
    scene: Scene<'a>,
    writer: Writer,
    logs: Logs,
    scrapes: Scrapes,
    /// One connection for all samples, so that they add no backend that comes and goes.
    client: Option<Client>,
    /// The backends that such connections had.
    own_pids: HashSet<i32>,
    /// The log lines that would fail a soak.
    errors: Findings,
}

impl<'a> Watcher<'a> {
    pub(crate) async fn new(scene: Scene<'a>, run: &Path, services: &Services<'_>) -> Result<Self> {
        let (writer, logs) = (Writer::new(run, scene.phase)?, Logs::from_now(services).await?);
        let (scrapes, own_pids, errors) = Default::default();
        Ok(Self { scene, writer, logs, scrapes, client: None, own_pids, errors })
    }

    /// Takes one sample. What cannot be had is noted in the journal, and stops nothing.
    pub(crate) async fn sample(&mut self, start: Instant, services: &Services<'_>) -> Result<()> {
        let (at, mut readings) = (start.elapsed(), processes::own());
        let (server, metrics) = (processes::of_server(services.server_group()), self.scrape().await);
        let parts = [("the server's memory", server), ("the server's metrics", metrics)];
        for (what, outcome) in parts.into_iter().chain(self.sample_postgres(services).await) {
            match outcome {
                Ok(more) => readings.extend(more),
                Err(error) => self
                    .scene
                    .journal
                    .omit(&format!("Not sampled: {what}; {}.", self.scene.secrets.describe(&error)))?,
            }
        }
        readings.extend(self.read_logs(services).await?);
        self.writer.append(at, readings)
    }

    /// Ends a soak: adds what its logs showed, and the stored vectors that differ from their expression.
    pub(crate) async fn conclude(mut self, services: &Services<'_>, findings: &mut Findings) -> Result<()> {
        self.read_logs(services).await?;
        let Scene { phase, target, database, journal, .. } = self.scene;
        findings.0.append(&mut self.errors.0);
        match services.server_group() {
            Some(group) if processes::of_server(Some(group)).is_ok_and(|readings| readings.is_empty()) => {
                findings.failed(Kind::LoggedError, phase, "the server has ended".into());
            }
            Some(_) => {}
            None => journal.omit("Not checked: the server's log; searchbench did not start the server.")?,
        }
        if !services.owns_database() {
            journal.omit("Not checked: PostgreSQL's log; searchbench did not start a database.")?;
        }
        let differing = match database.zip(target.file.search_index.as_ref()) {
            Some((database, index)) => postgres::differing_vectors(database, index).await?,
            None => None,
        };
        match differing {
            None => {
                journal.omit("Not checked: stored vectors; the target's search_index names no generated column.")?
            }
            Some(0) => {}
            Some(rows) => findings.inconsistent(phase, format!("{rows} stored vectors differ from their expression")),
        }
        Ok(())
    }

    async fn scrape(&mut self) -> Result<Vec<Reading>> {
        let Scene { target, api, scope, secrets, journal, .. } = &self.scene;
        let Some(request) = &target.file.operations.metrics else { bail!("the target has no operations.metrics") };
        let reply = api.call(request, Actor::Anonymous, scope).await?;
        ensure!(reply.status.is_success(), "{} answered {}", reply.line, reply.status);
        let (readings, omission) = self.scrapes.read(&String::from_utf8_lossy(&reply.body), &secrets.mask());
        omission.iter().try_for_each(|sentence| journal.omit(sentence))?;
        Ok(readings)
    }

    async fn sample_postgres(&mut self, services: &Services<'_>) -> Vec<(&'static str, Result<Vec<Reading>>)> {
        let Some(database) = self.scene.database else {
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
            Ok(client) => postgres::sample(self.client.insert(client), self.scene.target, services).await,
            Err(error) => vec![("PostgreSQL, at times", Err(error))],
        }
    }

    /// Returns the memory contexts that backends have logged.
    async fn read_logs(&mut self, services: &Services<'_>) -> Result<Vec<Reading>> {
        let failed = |error| self.errors.failed(Kind::LoggedError, self.scene.phase, error);
        self.logs.read(services, &self.own_pids, failed).await
    }
}
