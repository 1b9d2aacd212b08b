//! What a run does, from generating to the rewrite.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use searchbench_shared::artifacts::Artifacts;
use searchbench_shared::timeline::Offset;
use tokio_util::sync::CancellationToken;

use super::kept::{self, Kept};
use super::loading::Fresh;
use super::{Job, Services};
use crate::api::Api;
use crate::checks::{self, Visitor};
use crate::directory::{Captures, Directory};
use crate::postgres::{Database, ownership};
use crate::record::{Command, Ending, Loaded, Record};
use crate::rewrite::SearchColumn;
use crate::steps::Stepper;
use crate::{judge, replay, seed};

/// What a run works with.
pub(super) struct Opened {
    pub(super) artifacts: Arc<Artifacts>,
    pub(super) database: Option<Rc<Database>>,
    pub(super) directory: Directory,
}

pub(super) struct Stages<'a, 'job> {
    pub(super) job: &'job Job,
    pub(super) folder: &'a Path,
    pub(super) record: &'a mut Record,
    pub(super) services: &'a mut Services<'job>,
    pub(super) interrupt: &'a CancellationToken,
}

impl<'job> Stages<'_, 'job> {
    pub(super) async fn run(&mut self) -> Result<Ending> {
        let job @ Job { scenario, target, secrets, .. } = self.job;
        let Opened { artifacts, database, directory } = &self.open().await?;
        let database = database.as_deref();
        let Fresh { load_id, offset, seconds } = match &job.kept {
            Some(Kept { load_id, loaded: Loaded { offset_ms, captures, seconds }, .. }) => {
                if let Some(database) = database {
                    ownership::confirm(database, load_id.as_deref().unwrap_or_default()).await?;
                    self.services.start_recording().await?;
                }
                target.learn_ids(artifacts, *offset_ms, captures)?;
                Fresh { load_id: load_id.clone(), offset: *offset_ms, seconds: seconds.clone() }
            }
            None => self.load(database, artifacts, directory).await?,
        };
        let loaded = Loaded { offset_ms: offset, captures: directory.captures().public(), seconds };
        self.record.loaded = Some(loaded.clone());

        self.enter("checking the load")?;
        let mut api = None;
        if target.file.checks.served_count.is_some() {
            api = Some(self.serve(directory).await?);
        }
        let stepper = api.as_ref().map(|api| Stepper { api, secrets });
        checks::counts(database, stepper, &target.file, directory, artifacts, &mut self.record.findings).await?;
        if !self.record.findings.0.is_empty() {
            return Ok(Ending::Unmeasured);
        }
        if let Some(shelf) = job.shelf.as_ref().filter(|_| self.record.command == Command::Load) {
            let ((storage, data), method) = (self.services.places(), scenario.load.clone());
            let (secrets, loaded) =
                (job.secret_values.clone(), Loaded { captures: directory.captures().clone(), ..loaded });
            shelf.replace(Some(&Kept {
                format: kept::FORMAT,
                load_id,
                url: job.url.clone(),
                storage,
                data,
                method,
                secrets,
                loaded,
            }))?;
            self.services.keep(&shelf.file())?;
            return Ok(Ending::Finished);
        }
        self.enter("reading threads back")?;
        let api = match api {
            Some(api) => api,
            None => self.serve(directory).await?,
        };
        self.measure(&api, database, artifacts, directory, offset).await
    }

    /// Generates the artifacts, and provides the database and the server's folder.
    pub(super) async fn open(&mut self) -> Result<Opened> {
        let Job { scenario, kept, secrets, .. } = self.job;
        self.enter("generating")?;
        replay::reserve_files(scenario.replay.max_in_flight)?;
        let artifacts = Arc::new(super::generate(scenario, &self.record.artifacts, self.interrupt)?);

        self.enter("opening the database")?;
        let (database, settings) = self.services.open().await?.unzip();
        self.record.profile.postgres = settings;
        let captures = kept.as_ref().map_or_else(Captures::fresh, |kept| kept.loaded.captures.clone());
        captures.add_to(secrets);
        let directory = Directory::new(artifacts.world()?, captures, self.services.scope()?);
        Ok(Opened { artifacts, database, directory })
    }

    /// Notes what the run does next, so that even a killed run says how far it got.
    pub(super) fn enter(&mut self, stage: &str) -> Result<()> {
        ensure!(!self.interrupt.is_cancelled(), "interrupted");
        self.record.stage = stage.into();
        // What doctor does is no run, and has no results.
        if self.job.trace.is_some() {
            return Ok(());
        }
        self.record.write(self.folder)?;
        judge::record_alone(self.record).write(self.folder).map(drop)
    }

    /// The API of the server as it is measured, with fresh tokens.
    pub(super) async fn serve(&mut self, directory: &Directory) -> Result<Api<'job>> {
        let api = self.services.open_server(self.job.scenario.rate_limits).await?;
        self.renew(&api, directory).await?;
        Ok(api)
    }

    /// Replaces the tokens that the target renews. A kept load gets the new ones, as the old may be void.
    pub(super) async fn renew(&self, api: &Api<'_>, directory: &Directory) -> Result<()> {
        let Job { target, secrets, shelf, kept, .. } = self.job;
        if target.file.renew.setup.is_empty() && target.file.renew.user.is_empty() {
            return Ok(());
        }
        let outcome =
            self.services.recorder.writes(seed::renew(Stepper { api, secrets }, &target.file, directory)).await;
        if let (Some(shelf), Some(kept)) = (shelf, kept) {
            let loaded = Loaded { captures: directory.captures().clone(), ..kept.loaded.clone() };
            shelf.replace(Some(&Kept { loaded, ..kept.clone() }))?;
        }
        outcome
    }

    async fn measure(
        &mut self,
        api: &Api<'_>,
        database: Option<&Database>,
        artifacts: &Artifacts,
        directory: &Directory,
        offset: Offset,
    ) -> Result<Ending> {
        let job @ Job { scenario, target, .. } = self.job;
        self.foresee(database).await?;
        let mut visitor = Visitor::new(api, directory, offset, job.pace());
        checks::read_back(&mut visitor, &target.file.operations, scenario, artifacts, &mut self.record.findings)
            .await?;
        if !self.record.findings.0.is_empty() {
            return Ok(Ending::Unmeasured);
        }

        if job.kept.is_none() && target.file.load.copy.is_some() {
            // Only a wrong path ends the run here. A message that is not found, the phases report.
            checks::first_search(api, target, directory, artifacts, offset, Duration::ZERO, &mut self.record.findings)
                .await?;
        }
        self.phases(api, &mut visitor, artifacts, directory, database).await?;

        self.enter("writing in the scratch space")?;
        let writes = checks::writes(&mut visitor, database, &target.file, artifacts, &mut self.record.findings);
        self.services.recorder.writes(writes).await?;
        self.services.stop_server().await?;

        let column = self.search_column(database).await?;
        let Some((column, database)) = column.zip(database) else { return Ok(Ending::Finished) };
        self.record.sizes = Some(column.sizes(database).await?);
        let find_phrase = target.file.search_index.as_ref().and_then(|index| index.find_phrase.as_ref());
        if let Some(find_phrase) = find_phrase.filter(|_| self.rewrites()) {
            self.enter("rewriting")?;
            let times = column.rewrite(database, find_phrase, directory.scope(), artifacts, &mut self.record.findings);
            self.record.rewrite = Some(times.await?);
        }
        Ok(Ending::Finished)
    }

    pub(super) async fn search_column(&self, database: Option<&Database>) -> Result<Option<SearchColumn>> {
        let Some((index, database)) = self.job.target.file.search_index.as_ref().zip(database) else { return Ok(None) };
        SearchColumn::inspect(database, &self.job.target, index).await.map(Some)
    }
}
