//! The PostgreSQL of a run: the user's, a kept one, or a new one.

use anyhow::{Context, Result, bail};
use searchbench_history::Limits;
use searchbench_shared::locked_folder::LockedFolder;
use searchbench_shared::text::text_of;

use super::log_file::LogFile;
use crate::job::Job;
use crate::postgres::docker::{self, Container, Volume};
use crate::postgres::{Binaries, Cluster, Instance};
use crate::progress::Progress;
use crate::storage::{PostgresKind, Storage};

enum Running {
    Local(Instance),
    /// A local one that has crashed, and the port that it had.
    Crashed(u16),
    Docker(Box<Container>),
}

/// What a run has made and started of its database. The fields are in the order in which they must go.
#[derive(Default)]
pub(super) struct Postgres {
    running: Option<Running>,
    pub(super) storage: Option<Storage>,
    /// Holds files that this run made, and removes unless they are kept.
    pub(super) throwaway: Option<LockedFolder>,
}

impl Postgres {
    /// Starts the database if it is the tool's own. Returns its URL, and its container's limits.
    pub(super) async fn start(&mut self, job: &Job, log: &mut LogFile) -> Result<(String, Option<Limits>)> {
        let settings = settings(job)?;
        let storage = match job.storage.clone() {
            Some(storage) => storage,
            None => self.create(job, log).await?,
        };
        match self.storage.insert(storage) {
            Storage::Url(url) => Ok((url.clone(), None)),
            Storage::Local(cluster) => {
                let instance = cluster.start(&settings, &log.path()?, job.cpus).await?;
                let url = instance.url.clone();
                self.running = Some(Running::Local(instance));
                Ok((url, None))
            }
            Storage::Docker(volume) => {
                let progress = Progress::start("starting PostgreSQL in Docker", None);
                self.running = Some(Running::Docker(volume.start(&settings, job.scenario.profile, job.cpus)?.into()));
                let Some(Running::Docker(container)) = &mut self.running else { unreachable!("it was just set") };
                let (url, limits) = container.ready().await?;
                progress.finish();
                Ok((url, Some(limits)))
            }
        }
    }

    async fn create(&mut self, job: &Job, log: &mut LogFile) -> Result<Storage> {
        let locale = job.target.file.database.as_ref().and_then(|database| database.locale.as_deref());
        let binaries = match job.postgres.kind {
            PostgresKind::Docker => None,
            PostgresKind::Local => Some(Binaries::find()?),
            PostgresKind::Auto => match Binaries::find() {
                Err(_) if Binaries::named().is_none() && docker::engine().await.is_ok() => None,
                found => Some(found?),
            },
        };
        let Some(binaries) = binaries else {
            let (volume, folder) = Volume::create(&job.postgres.image, locale).await?;
            self.throwaway = Some(folder);
            return Ok(Storage::Docker(volume));
        };
        let progress = Progress::start(format!("creating a local PostgreSQL {}", binaries.major), None);
        let (cluster, folder) = Cluster::create(binaries, locale, &log.path()?).await?;
        self.throwaway = Some(folder);
        progress.finish();
        Ok(Storage::Local(cluster))
    }

    /// Whether the tool runs it.
    pub(super) fn is_own(&self) -> bool {
        self.running.is_some()
    }

    /// The container, if it runs in one.
    pub(super) fn container(&self) -> Option<&Container> {
        if let Some(Running::Docker(container)) = &self.running { Some(container) } else { None }
    }

    /// Stops it in immediate mode.
    pub(super) async fn crash(&mut self) -> Result<()> {
        if let Some(Running::Docker(container)) = &mut self.running {
            return container.crash().await;
        }
        let Some(Running::Local(instance)) = self.running.take() else { bail!("the database is not running") };
        self.running = Some(Running::Crashed(instance.port));
        instance.crash().await
    }

    /// Starts it again where it was.
    pub(super) async fn revive(&mut self, job: &Job, log: &mut LogFile) -> Result<()> {
        match (&mut self.running, &self.storage) {
            (Some(Running::Docker(container)), _) => container.revive().await,
            (Some(Running::Crashed(port)), Some(Storage::Local(cluster))) => {
                let instance = cluster.start_on(*port, &settings(job)?, &log.path()?, job.cpus).await?;
                self.running = Some(Running::Local(instance));
                Ok(())
            }
            _ => bail!("the database has not crashed"),
        }
    }

    /// Stops it, and removes its files unless they are kept.
    pub(super) async fn stop(mut self, log: &mut LogFile) -> Result<()> {
        let keeps_files = self.throwaway.is_none();
        let outcome = match self.running.take() {
            Some(Running::Local(instance)) if keeps_files => instance.shut_down().await,
            Some(Running::Docker(container)) => async { container.remove(&log.path()?, keeps_files).await }.await,
            Some(Running::Local(_) | Running::Crashed(_)) | None => Ok(()),
        };
        match (&self.storage, self.throwaway.take()) {
            (Some(Storage::Docker(volume)), Some(folder)) => outcome.and(volume.remove(folder).await),
            _ => outcome,
        }
    }
}

/// The scenario's settings, as `name=value`.
fn settings(job: &Job) -> Result<Vec<String>> {
    let settings = job.scenario.postgres.settings.iter().map(|(name, value)| {
        let value = text_of(value)
            .with_context(|| format!("postgres.settings.{name} is not a single value; quote a name with dots"))?;
        Ok(format!("{name}={value}"))
    });
    settings.collect()
}
