//! The stages that fill an empty server: seeding and loading.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use searchbench_shared::artifacts::Artifacts;
use searchbench_shared::scenario::RateLimits;
use searchbench_shared::timeline::Offset;

use super::Job;
use super::stages::Stages;
use crate::api::Api;
use crate::directory::Directory;
use crate::load::{self, LoadTimes, Loader, vectors};
use crate::postgres::{Database, ownership};
use crate::report::Progress;
use crate::steps::Stepper;
use crate::{checks, seed};

/// A load that has just been made.
pub(super) struct Fresh {
    /// What the database is marked with, if there is one.
    pub(super) load_id: Option<String>,
    pub(super) offset: Offset,
    pub(super) seconds: LoadTimes,
}

impl Stages<'_, '_> {
    /// Seeds and loads, and leaves the server stopped.
    pub(super) async fn load(
        &mut self,
        database: Option<&Database>,
        artifacts: &Arc<Artifacts>,
        directory: &Directory,
    ) -> Result<Fresh> {
        let Job { scenario, target, url, secrets, .. } = self.job;
        let guarded = database.zip(target.file.database.as_ref());
        let mut empty_at = None;
        if let Some((database, declared)) = guarded {
            if scenario.corpus.embeddings.is_some() && target.file.load.copies_embeddings() {
                vectors::require_installed(database).await?;
            }
            empty_at = Some(ownership::require_empty(database, &declared.content).await?);
        }

        self.enter("seeding")?;
        let api = self.services.open_server(RateLimits::Raised).await?;
        let stepper = Stepper { api: &api, secrets };
        seed::require_empty(stepper, &target.file, directory).await?;
        let mut load_id = None;
        if let Some(((database, declared), empty_at)) = guarded.zip(empty_at) {
            load::require_vacuum(&database.connect().await?, declared.content.keys()).await?;
            let is_trial = self.job.trace.is_some();
            load_id = Some(ownership::mark(database, target, declared, empty_at, is_trial).await?);
            self.services.loading = true;
            self.services.start_recording().await?;
        }
        self.foresee(database).await?;
        let loader = Loader::inspect(database, target, scenario).await?;
        let shares_database = async || {
            let Some((database, declared)) = guarded.filter(|_| url.is_some()) else { return Ok(()) };
            ensure!(
                ownership::first_with_rows(&database.connect().await?, &declared.content).await?.is_some(),
                "the server at --url made something that is not in the tables of --database-url; name its own database"
            );
            Ok(())
        };
        let recorder = self.services.recorder.clone();
        let seeding = recorder.writes(seed::seed(stepper, &target.file, directory, shares_database)).await?;
        recorder.keys().await?;

        self.enter("loading")?;
        if target.file.load.copy.is_some() {
            self.services.stop_server().await?;
        }
        let (offset, mut seconds) = recorder
            .writes_if(target.file.load.http.is_some(), loader.load(scenario, artifacts, directory, stepper))
            .await?;
        target.learn_ids(artifacts, offset, &directory.captures())?;
        let settling = match (&target.file.load.http, target.file.seed.after_load.is_empty()) {
            (Some(_), _) => recorder.writes(self.settle(&api, artifacts, directory, offset)).await?,
            (None, false) => {
                let api = self.services.open_server(RateLimits::Raised).await?;
                recorder.writes(self.settle(&api, artifacts, directory, offset)).await?
            }
            (None, true) => 0.0,
        };
        drop(api);
        self.services.stop_server().await?;
        recorder.keys().await?;
        self.services.loading = false;
        self.services.checkpoint().await?;
        seconds.seed = seeding.as_secs_f64();
        seconds.indexes += settling;
        seconds.total += settling;
        Ok(Fresh { load_id, offset, seconds })
    }

    /// Lets the server finish indexing. Returns the seconds it took.
    async fn settle(
        &mut self,
        api: &Api<'_>,
        artifacts: &Artifacts,
        directory: &Directory,
        offset: Offset,
    ) -> Result<f64> {
        let (Job { target, secrets, .. }, start) = (self.job, Instant::now());
        let (progress, stepper) = (Progress::start("waiting for the index", None), Stepper { api, secrets });
        seed::renew(stepper, &target.file, directory).await?;
        seed::run_once(stepper, &target.file.seed.after_load, directory).await?;
        if let Some(http) = &target.file.load.http {
            let patience = Duration::from_secs(http.searchable_timeout_s.into());
            let failure =
                checks::first_search(api, target, directory, artifacts, offset, patience, &mut self.record.findings)
                    .await;
            if let Some(failure) = failure.context("the first search failed")? {
                let detail = format!("the load is not searchable after {patience:?}: {failure}");
                self.record.findings.inconsistent("load", detail);
            }
        }
        progress.finish();
        Ok(start.elapsed().as_secs_f64())
    }
}
