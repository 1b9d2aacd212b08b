//! The database and the server of a run. They outlive the stages, so that they can be stopped in
//! order after an error or an interrupt.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use searchbench_shared::locked_folder::LockedFolder;
use searchbench_shared::scenario::RateLimits;

use super::Job;
use super::kept::Storage;
use crate::api::{Api, Transport};
use crate::postgres::{Binaries, Cluster, Database, Instance, ownership};
use crate::report::Progress;
use crate::server::Server;
use crate::target::{Scope, text_of};

/// The fields are in the order in which they must go.
pub(super) struct Services<'a> {
    job: &'a Job,
    server: Option<Server>,
    database: Option<Rc<Database>>,
    instance: Option<Instance>,
    /// A cluster that this run made, and removes unless it is kept.
    throwaway: Option<(Cluster, LockedFolder)>,
    /// Whether the database holds a load that is not whole.
    pub(super) loading: bool,
    server_log: PathBuf,
    postgres_log: PathBuf,
}

impl<'a> Services<'a> {
    pub(super) fn new(job: &'a Job, run: &Path) -> Self {
        let (server_log, postgres_log) = (run.join("server.log"), run.join("postgres.log"));
        Self {
            job,
            server: None,
            database: None,
            instance: None,
            throwaway: None,
            loading: false,
            server_log,
            postgres_log,
        }
    }

    /// Connects to the database, after starting it if it is the tool's own.
    pub(super) async fn open_database(&mut self) -> Result<Rc<Database>> {
        if let (Some(Storage::Local(cluster)), Some(shelf)) = (&self.job.storage, &self.job.shelf) {
            // The artifacts folder may have moved since the load.
            cluster.keep_for(&shelf.file())?;
        }
        Cluster::sweep(None);
        let url = match &self.job.storage {
            Some(Storage::Url(url)) => url.clone(),
            Some(Storage::Local(cluster)) => self.start_postgres(cluster).await?,
            None => {
                let (binaries, locale) = (Binaries::find()?, self.job.target.file.database.locale.as_deref());
                let label = format!("creating a local PostgreSQL {}", binaries.major);
                let progress = Progress::start(label, None);
                let (cluster, _) = self.throwaway.insert(Cluster::create(binaries, locale, &self.postgres_log).await?);
                let cluster = cluster.clone();
                progress.finish();
                self.start_postgres(&cluster).await?
            }
        };
        Ok(self.database.insert(Database::open(&url, &self.job.secrets).await?.into()).clone())
    }

    async fn start_postgres(&mut self, cluster: &Cluster) -> Result<String> {
        let settings = self.job.scenario.postgres.settings.iter();
        let settings = settings.map(|(name, value)| {
            let value = text_of(value)
                .with_context(|| format!("postgres.settings.{name} is not a single value; quote a name with dots"))?;
            Ok(format!("{name}={value}"))
        });
        let instance = cluster.start(&settings.collect::<Result<Vec<_>>>()?, &self.postgres_log, self.job.cpus).await?;
        Ok(self.instance.insert(instance).url.clone())
    }

    /// Writes out what a load left in memory, so that this does not happen while measuring. A
    /// user's database is left to its own schedule.
    pub(super) async fn checkpoint(&self, database: &Database) -> Result<()> {
        if self.instance.is_some() {
            database.connect().await?.batch_execute("CHECKPOINT").await?;
        }
        Ok(())
    }

    /// The API of a ready server: the running one, or one started now.
    pub(super) async fn open_server(&mut self, database: &Database, rate_limits: RateLimits) -> Result<Api<'a>> {
        let job = self.job;
        let transport = Transport::new(&job.scenario.replay)?;
        let base = match (&job.url, &job.target.file.server) {
            (None, Some(description)) => {
                let progress = Progress::start(format!("starting the server, limits {rate_limits}"), None);
                let scope = Scope::default()
                    .with("secrets", job.secret_values.clone())
                    .with("database_url", database.url.as_str());
                let server =
                    self.server.insert(Server::start(description, scope, rate_limits, &self.server_log, job.cpus)?);
                server.wait_until_ready(description, &transport).await?;
                progress.finish();
                server.url.clone()
            }
            (url, _) => url.clone().context("there is no server")?,
        };
        Ok(Api { base, headers: &job.target.file.headers, transport })
    }

    pub(super) async fn stop_server(&mut self) -> Result<()> {
        let Some(server) = self.server.take() else { return Ok(()) };
        server.stop().await
    }

    /// Where the database is.
    pub(super) fn storage(&self) -> Result<Storage> {
        let throwaway = self.throwaway.as_ref().map(|(cluster, _)| Storage::Local(cluster.clone()));
        throwaway.or(self.job.storage.clone()).context("there is no database")
    }

    /// Keeps a throwaway database for as long as the file `keeper` names it.
    pub(super) fn keep(&mut self, keeper: &Path) -> Result<()> {
        if let Some((cluster, _)) = &self.throwaway {
            cluster.keep_for(keeper)?;
        }
        self.throwaway.take().map(|(_, folder)| folder.keep());
        Ok(())
    }

    /// Stops all that was started and undoes a half-made load. One failure holds up no later step.
    pub(super) async fn stop(mut self) -> Result<()> {
        let mut outcome = self.stop_server().await;
        if let Some(database) = self.database.take().filter(|_| self.throwaway.is_none()) {
            outcome = outcome.and(database.end_work().await);
            if self.loading {
                outcome =
                    outcome.and(async { ownership::release(&mut database.connect().await?).await.map(drop) }.await);
            }
        }
        if let Some(instance) = self.instance.take().filter(|_| self.throwaway.is_none()) {
            outcome = outcome.and(instance.shut_down().await);
        }
        let mask = self.job.secrets.mask();
        for log in [&self.server_log, &self.postgres_log].into_iter().filter(|log| log.exists()) {
            outcome = outcome.and(mask.file(log).with_context(|| format!("cannot mask {}", log.display())));
        }
        outcome
    }
}
