//! A run under way: what it has started, and how far it has got.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use searchbench_history::{Loaded, Record};
use searchbench_shared::artifacts::Artifacts;
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::timeline::Offset;
use tokio_util::sync::CancellationToken;

use crate::api::Api;
use crate::entities::{Entities, add_all_secrets, fresh_captures};
use crate::job::Job;
use crate::kept::Kept;
use crate::postgres::Database;
use crate::replay::reserve_files;
use crate::rules::require_abilities;
use crate::scan::Scanner;
use crate::services::Services;
use crate::session::Session;
use crate::steps::Stepper;
use crate::watchdog::Watchdog;
use crate::{generate, seed};

/// What a run works with.
pub struct Site {
    pub(super) artifacts: Arc<Artifacts>,
    pub(super) database: Option<Rc<Database>>,
    pub(super) entities: Entities,
}

impl Site {
    /// The corpus and its schedules.
    pub fn artifacts(&self) -> &Artifacts {
        &self.artifacts
    }
}

/// Carries out the stages of one job.
pub struct Driver<'a> {
    pub(super) job: &'a Job,
    /// The folder that takes the history.
    pub(super) folder: &'a Path,
    /// The terms of the run, and how far it has got.
    pub record: Record,
    pub(super) services: Services<'a>,
    pub(super) interrupt: &'a CancellationToken,
    /// The server as it is measured, once a stage has needed it.
    pub(super) api: Option<Api<'a>>,
    /// What the database is marked with, if there is one.
    pub(super) load_id: Option<String>,
    on_stage: &'a dyn Fn(&Record) -> Result<()>,
}

impl<'a> Driver<'a> {
    /// A driver that has started nothing yet. The history goes into `folder` and the logs into `log_folder`.
    /// `on_stage` is called as each stage begins.
    pub fn new(
        job: &'a Job,
        record: Record,
        folder: &'a Path,
        log_folder: &Path,
        watchdog: &'a Watchdog,
        on_stage: &'a dyn Fn(&Record) -> Result<()>,
    ) -> Self {
        let services = Services::new(job, log_folder, watchdog);
        Self { job, folder, record, services, interrupt: &watchdog.stop, api: None, load_id: None, on_stage }
    }

    /// Notes what the run does next, so that even a killed run says how far it got.
    pub fn enter(&mut self, stage: &str) -> Result<()> {
        ensure!(!self.interrupt.is_cancelled(), "interrupted");
        self.record.stage = stage.into();
        (self.on_stage)(&self.record)
    }

    /// Generates the artifacts, and provides the database and the server's folder.
    pub async fn open(&mut self) -> Result<Site> {
        let Job { scenario, kept, secrets, target, .. } = self.job;
        self.enter("generating")?;
        reserve_files(scenario.replay.max_in_flight)?;
        let artifacts = Arc::new(self.generate()?);
        let world = artifacts.world()?;
        if kept.is_none() {
            require_abilities(&world, &target.file.abilities())?;
        }

        self.enter("opening the database")?;
        let (database, settings) = self.services.open().await?.unzip();
        self.record.profile.postgres = settings;
        let mut captures = kept.as_ref().map_or_else(fresh_captures, |kept| kept.loaded.captures.clone());
        add_all_secrets(&mut captures, secrets);
        let entities = Entities::new(world, captures, self.services.scope()?);
        Ok(Site { artifacts, database, entities })
    }

    /// The artifacts with the lab that the kept load has, or else with the one for this target.
    fn generate(&self) -> Result<Artifacts> {
        let Job { scenario, kept, target, .. } = self.job;
        let root = &self.record.artifacts;
        let artifacts = generate::generate(scenario, root, self.interrupt)?;
        let abilities = match kept {
            Some(kept) => kept.loaded.lab.as_ref().map(|lab| lab.abilities.clone()),
            None => scenario.needs_lab().then(|| target.file.abilities()),
        };
        match abilities {
            Some(abilities) => searchbench_gen::add_lab(artifacts, scenario, root, &abilities),
            None => Ok(artifacts),
        }
    }

    /// A session with the loaded server as it is measured. The first call starts that, and renews the tokens.
    pub async fn session<'s>(&mut self, site: &'s Site) -> Result<Session<'s>>
    where
        'a: 's,
    {
        let api = match self.api.take() {
            Some(api) => api,
            None => {
                let api = self.services.open_server(self.job.scenario.rate_limits).await?;
                self.renew(&api, &site.entities).await?;
                api
            }
        };
        self.api = Some(api.clone());
        let offset = self.record.loaded.as_ref().context("nothing is loaded")?.offset_ms;
        self.session_with(api, site, offset)
    }

    pub(super) fn session_with<'s>(&self, api: Api<'a>, site: &'s Site, offset: Offset) -> Result<Session<'s>>
    where
        'a: 's,
    {
        let ids = LoadedIds::new(&site.artifacts, offset);
        Ok(Session {
            api,
            target: &self.job.target,
            scenario: &self.job.scenario,
            artifacts: &site.artifacts,
            entities: &site.entities,
            database: site.database.as_deref(),
            offset,
            secrets: &self.job.secrets,
            scanner: Scanner::of(ids, site.artifacts.lab(), &site.entities.captures())?.into(),
            keeps_url: self.job.url.is_some(),
            folder: self.folder,
            interrupt: self.interrupt,
        })
    }

    /// Replaces the tokens that the target renews. A kept load gets the new ones, as the old may be void.
    pub(super) async fn renew(&self, api: &Api<'_>, entities: &Entities) -> Result<()> {
        let Job { target, secrets, shelf, kept, .. } = self.job;
        if target.file.renew.setup.is_empty() && target.file.renew.user.is_empty() {
            return Ok(());
        }
        let outcome =
            self.services.recorder.writes(seed::renew(Stepper { api, secrets }, &target.file, entities)).await;
        if let Some(shelf) = shelf
            && let Some(kept) = kept
        {
            let loaded = Loaded { captures: entities.captures().clone(), ..kept.loaded.clone() };
            shelf.replace(Some(&Kept { loaded, ..kept.clone() }))?;
        }
        outcome
    }

    /// Stops all that was started, and undoes a half-made load. So it does with the whole load of a trial, which is
    /// of no further use. Returns the record, and whether all that went well.
    pub async fn stop(mut self) -> (Record, Result<()>) {
        self.services.loading |= self.job.trace.is_some() && self.record.loaded.is_some();
        drop(self.api);
        (self.record, self.services.stop().await)
    }
}
