//! The database and the server of a run. They outlive the stages, so that they can be stopped in
//! order after an error or an interrupt.

mod database;
mod log_file;

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use searchbench_history::Settings;
use searchbench_shared::locked_folder::LockedFolder;
use searchbench_shared::scenario::RateLimits;

use self::database::Postgres;
use self::log_file::LogFile;
use crate::api::Api;
use crate::client::Http;
use crate::job::Job;
use crate::postgres::Database;
use crate::postgres::ownership::{self, Recorder};
use crate::progress::{Progress, note};
use crate::server::Server;
use crate::storage::{self, Storage};
use crate::system::workspace::{Purpose, Workspace};
use crate::target_file::Scope;
use crate::watchdog::Watchdog;

const LOGS: [&str; 2] = ["server.log", "postgres.log"];

/// One of the logs of a run.
#[derive(Clone, Copy)]
pub(crate) enum Log {
    Server,
    Postgres,
}

/// The fields are in the order in which they must go.
pub(crate) struct Services<'a> {
    job: &'a Job,
    server: Option<Server>,
    database: Option<Rc<Database>>,
    pub(crate) recorder: Recorder,
    postgres: Postgres,
    /// The server's own files.
    data: Option<Workspace>,
    /// Holds them if this run made them, and removes them unless they are kept.
    throwaway_data: Option<LockedFolder>,
    /// Whether the server has been started on its data before.
    is_prepared: bool,
    /// Whether the database holds a load that is not whole.
    pub(crate) loading: bool,
    /// Whether an event has stopped the database.
    pub(crate) has_crashed: bool,
    server_log: LogFile,
    postgres_log: LogFile,
    watchdog: Watchdog,
}

impl<'a> Services<'a> {
    /// Nothing is started yet. The logs are to go into `run`, from which those of an earlier command are removed.
    pub(crate) fn new(job: &'a Job, run: &Path, watchdog: &Watchdog) -> Self {
        for name in LOGS {
            std::fs::remove_file(run.join(name)).ok();
        }
        let [server_log, postgres_log] = LOGS.map(|name| LogFile::new(name, run, watchdog));
        Self {
            job,
            server: None,
            database: None,
            recorder: Recorder::default(),
            postgres: Postgres::default(),
            data: job.kept.as_ref().and_then(|kept| kept.data.clone()),
            throwaway_data: None,
            is_prepared: job.kept.is_some(),
            loading: false,
            has_crashed: false,
            server_log,
            postgres_log,
            watchdog: watchdog.clone(),
        }
    }

    /// Provides what the server keeps its data in. Returns the database and its settings, unless the
    /// run has none.
    pub(crate) async fn open(&mut self) -> Result<Option<(Rc<Database>, Settings)>> {
        let job = self.job;
        storage::sweep(&[]);
        if self.data.is_none() && job.url.is_none() && job.target.has_data_folder() {
            let (data, folder) = Workspace::create(Purpose::Server, job.launcher.user.as_ref())?;
            self.data = Some(data);
            self.throwaway_data = Some(folder);
        }
        if !job.has_database {
            return Ok(None);
        }
        let (url, container) = self.postgres.start(job, &mut self.postgres_log).await?;
        let database = if self.postgres.is_own() {
            Database::open_own(&url, &job.secrets).await?
        } else {
            Database::open(&url, &job.secrets, &job.trust).await?
        };
        let database = self.database.insert(database.into()).clone();
        self.watchdog.watch(database.silence());
        let settings = Settings { container, ..database.settings().await? };
        Ok(Some((database, settings)))
    }

    /// Starts to record the tool's rows, if the marked database is a user's.
    pub(crate) async fn start_recording(&mut self) -> Result<()> {
        if let Some(database) = self.database.clone().filter(|_| !self.postgres.is_own()) {
            self.recorder = Recorder::start(database).await?;
        }
        Ok(())
    }

    /// The names that every template may use, those of `[server]` too.
    pub(crate) fn scope(&self) -> Result<Scope> {
        let job = self.job;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut scope = Scope::reporting_to(&job.secrets)
            .with("secrets", job.secret_values.clone())
            .with("searchbench", text(&std::env::current_exe()?))
            .with("dimensions", job.scenario.corpus.embeddings.unwrap_or_default().dimensions)
            .with("target_folder", text(&job.target.folder));
        if let Some(data) = &self.data {
            scope = scope.with("data_folder", text(&data.home()));
        }
        if let Some(database) = &self.database {
            scope = scope.with("database_url", database.url.as_str());
        }
        Ok(scope)
    }

    /// Writes out what a load left in memory, so that this does not happen while measuring. A
    /// user's database is left to its own schedule.
    pub(crate) async fn checkpoint(&self) -> Result<()> {
        if let Some(database) = self.database.as_ref().filter(|_| self.postgres.is_own()) {
            database.connect().await?.batch_execute("CHECKPOINT").await?;
        }
        Ok(())
    }

    /// The API of a ready server: the running one, or one started now.
    pub(crate) async fn open_server(&mut self, rate_limits: RateLimits) -> Result<Api<'a>> {
        let job = self.job;
        let is_https = job.url.as_ref().is_some_and(|url| url.starts_with("https:"));
        let client = Arc::new(Http::new(&job.scenario.replay, job.trust.client(is_https)?)?);
        let base = match (&job.url, &job.target.file.server) {
            (None, Some(description)) => {
                let progress = Progress::start(format!("starting the server, limits {rate_limits}"), None);
                let start = job.launcher.configure(description, self.scope()?, rate_limits, self.data.as_ref())?;
                let log = self.server_log.path()?;
                if !self.is_prepared {
                    start.prepare(&log).await?;
                    self.is_prepared = true;
                }
                let server = self.server.insert(start.spawn(&log, job.cpus)?);
                server.wait_until_ready(description, &*client).await?;
                progress.finish();
                server.url.clone()
            }
            (url, _) => url.clone().context("there is no server")?,
        };
        Ok(Api {
            closes_connections: false,
            base,
            headers: &job.target.file.headers,
            client,
            timeout: Duration::from_secs_f64(job.scenario.replay.timeout_s),
            launcher: &job.launcher,
            trace: job.trace.as_ref(),
        })
    }

    pub(crate) async fn stop_server(&mut self) -> Result<()> {
        let Some(server) = self.server.take() else { return Ok(()) };
        server.stop().await
    }

    /// Stops the database in immediate mode.
    pub(crate) async fn crash_database(&mut self) -> Result<()> {
        self.has_crashed = true;
        self.postgres.crash().await
    }

    /// Starts it again, and waits until it has recovered.
    pub(crate) async fn revive_database(&mut self) -> Result<()> {
        self.postgres.revive(self.job, &mut self.postgres_log).await?;
        self.database.as_ref().context("there is no database")?.reopen().await?;
        self.has_crashed = false;
        Ok(())
    }

    /// Whether the tool runs the database.
    pub(crate) fn owns_database(&self) -> bool {
        self.postgres.is_own()
    }

    /// Whether it does so in a container.
    pub(crate) fn has_container(&self) -> bool {
        self.postgres.container().is_some()
    }

    /// The process group of the server, if the tool runs it.
    pub(crate) fn server_group(&self) -> Option<u32> {
        self.server.as_ref().map(Server::group)
    }

    /// At most `max_bytes` of a log, from the byte `from` on. That of something which the tool does
    /// not run is empty.
    pub(crate) async fn log(&self, log: Log, from: u64, max_bytes: usize) -> Result<Vec<u8>> {
        match (log, self.postgres.container()) {
            (Log::Server, _) => self.server_log.read(from, max_bytes),
            (Log::Postgres, None) => self.postgres_log.read(from, max_bytes),
            (Log::Postgres, Some(container)) => {
                Ok(container.log().await?.into_iter().skip(from.try_into()?).take(max_bytes).collect())
            }
        }
    }

    /// Where the database and the server's own files are.
    pub(crate) fn places(&self) -> (Option<Storage>, Option<Workspace>) {
        (self.postgres.storage.clone(), self.data.clone())
    }

    /// Keeps what this run made for as long as the file `keeper` names it.
    pub(crate) fn keep(&mut self, keeper: &Path) -> Result<()> {
        let database = self.postgres.storage.as_ref().and_then(Storage::workspace);
        database.into_iter().chain(&self.data).try_for_each(|workspace| workspace.keep_for(keeper))?;
        for folder in [self.postgres.throwaway.take(), self.throwaway_data.take()].into_iter().flatten() {
            folder.keep();
        }
        Ok(())
    }

    /// Stops all that was started and undoes a half-made load. One failure holds up no later step.
    pub(crate) async fn stop(mut self) -> Result<()> {
        let mut outcome = self.stop_server().await;
        outcome = outcome.and(self.recorder.stop().await);
        if let Some(database) = self.database.take().filter(|_| self.postgres.throwaway.is_none() && !self.has_crashed)
        {
            outcome = outcome.and(database.unless_silent(database.end_work()).await);
            if self.loading {
                let release = async { ownership::release(&mut database.connect().await?).await };
                match database.unless_silent(release).await {
                    Ok(Some(obstacle)) => note(&format!("{obstacle}, so all rows stay")),
                    released => outcome = outcome.and(released.map(drop)),
                }
            }
        }
        outcome = outcome.and(self.postgres.stop(&mut self.postgres_log).await);
        let mask = self.job.secrets.mask();
        outcome.and(self.server_log.save(&mask)).and(self.postgres_log.save(&mask))
    }
}
