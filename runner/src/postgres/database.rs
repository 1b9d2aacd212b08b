//! Connections to the target's database.

use std::time::Duration;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use searchbench_shared::timeline::Micros;
use searchbench_shared::{BadInput, refuse};
use serde::{Deserialize, Serialize};
use tokio_postgres::{Client, Config, NoTls};

use crate::report::Progress;
use crate::secrets::Secrets;

/// The advisory lock that a run holds: "searchbe" as a number.
const LOCK: i64 = i64::from_be_bytes(*b"searchbe");
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_secs(1);

/// The settings that bear on the figures.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Settings {
    /// `server_version`.
    pub(crate) postgres_version: String,
    /// A run with `off` proves nothing.
    pub(crate) fsync: String,
    /// A run with `off` proves nothing.
    pub(crate) synchronous_commit: String,
    /// With its unit.
    pub(crate) shared_buffers: String,
    /// With its unit.
    pub(crate) work_mem: String,
    /// With its unit.
    pub(crate) maintenance_work_mem: String,
}

/// A database that this run alone works in.
pub(crate) struct Database {
    pub(crate) url: String,
    config: Config,
    /// Holds the lock, and stays free for short questions while other connections work.
    control: Client,
}

impl Database {
    pub(crate) fn parse_url(url: &str) -> Result<Config, BadInput> {
        let example = "postgresql://user:password@db.example.com/name";
        url.parse().map_err(|_| BadInput(format!("--database-url is not a PostgreSQL URL such as {example}")))
    }

    pub(crate) async fn open(url: &str, secrets: &Secrets) -> Result<Self> {
        let mut config = Self::parse_url(url)?;
        secrets.add(url);
        secrets.add(config.get_password().unwrap_or_default());
        config.application_name(format!("searchbench-{:016x}", rand::random::<u64>()));
        let control = connect(&config).await?;
        if !control.query_one("SELECT pg_try_advisory_lock($1)", &[&LOCK]).await?.get::<_, bool>(0) {
            refuse!("another searchbench is using this database; wait for it to end");
        }
        Ok(Self { url: url.into(), config, control })
    }

    /// A new connection for work. What it sets ends with it.
    pub(crate) async fn connect(&self) -> Result<Client> {
        connect(&self.config).await
    }

    /// Ends this run's working connections, which rolls back whatever they were doing.
    pub(crate) async fn end_work(&self) -> Result<()> {
        let sql = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                   WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()";
        Ok(self.control.batch_execute(sql).await?)
    }

    pub(crate) async fn settings(&self) -> Result<Settings> {
        let show =
            async |name: &str| anyhow::Ok(self.control.query_one("SELECT current_setting($1)", &[&name]).await?.get(0));
        Ok(Settings {
            postgres_version: show("server_version").await?,
            fsync: show("fsync").await?,
            synchronous_commit: show("synchronous_commit").await?,
            shared_buffers: show("shared_buffers").await?,
            work_mem: show("work_mem").await?,
            maintenance_work_mem: show("maintenance_work_mem").await?,
        })
    }

    pub(crate) async fn clock(&self) -> Result<Micros> {
        let sql = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint";
        Ok(Micros(self.control.query_one(sql, &[]).await?.get(0)))
    }

    /// Runs `work` as a step whose progress the query `gauge` gives, as two bigints: done and total.
    /// Returns the time it took.
    pub(crate) async fn step(
        &self,
        label: &str,
        gauge: &str,
        work: impl Future<Output = Result<()>>,
    ) -> Result<Duration> {
        let progress = Progress::start(label, None);
        let follow = async {
            loop {
                tokio::time::sleep(POLL).await;
                if let Ok(Some(row)) = self.control.query_opt(gauge, &[]).await {
                    let [done, total] = [0, 1].map(|at| row.get::<_, i64>(at).try_into().unwrap_or(0));
                    progress.set(done, total);
                }
            }
        };
        tokio::select! {
            outcome = work => outcome.with_context(|| format!("{label} failed"))?,
            () = follow => {}
        }
        Ok(progress.finish())
    }
}

async fn connect(config: &Config) -> Result<Client> {
    let connecting = async { anyhow::Ok(tokio::time::timeout(CONNECT_TIMEOUT, config.connect(NoTls)).await??) };
    let (client, connection) = connecting.await.context("cannot connect to the database")?;
    tokio::spawn(connection);
    // A long statement must not time out, and must stop when the tool is killed. Waiting for a lock
    // must end, since every other user of that table queues up behind it.
    let settings =
        "SET statement_timeout = 0; SET idle_session_timeout = 0; SET client_connection_check_interval = '1s';
                    SET lock_timeout = '10s'";
    client.batch_execute(settings).await?;
    Ok(client)
}
