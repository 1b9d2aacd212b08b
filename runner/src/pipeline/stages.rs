//! What a run does, from generating to the rewrite.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use searchbench_shared::artifacts::Artifacts;
use searchbench_shared::scenario::RateLimits;
use searchbench_shared::timeline::Offset;
use tokio_util::sync::CancellationToken;

use super::kept::{self, Kept};
use super::{Job, Services};
use crate::checks::{self, Visitor};
use crate::directory::{Captures, Directory};
use crate::load::Loader;
use crate::postgres::{Database, ownership};
use crate::record::{Command, Ending, Loaded, Record};
use crate::rewrite::SearchColumn;
use crate::{judge, replay, seed};

pub(super) struct Stages<'a, 'job> {
    pub(super) job: &'job Job,
    pub(super) folder: &'a Path,
    pub(super) record: &'a mut Record,
    pub(super) services: &'a mut Services<'job>,
    pub(super) interrupt: &'a CancellationToken,
}

impl Stages<'_, '_> {
    pub(super) async fn run(&mut self) -> Result<Ending> {
        let job = self.job;
        self.enter("generating")?;
        replay::reserve_files(job.scenario.replay.max_in_flight)?;
        let artifacts = Arc::new(super::generate(&job.scenario, &self.record.artifacts, self.interrupt)?);

        self.enter("opening the database")?;
        let database = self.services.open_database().await?;
        self.record.profile.postgres = Some(database.settings().await?);
        let (load_id, loaded) = match &job.kept {
            Some(Kept { load_id, loaded, .. }) => {
                ownership::confirm(&database, load_id).await?;
                loaded.captures.add_to(&job.secrets);
                (load_id.clone(), loaded.clone())
            }
            None => self.load(&database, &artifacts).await?,
        };
        self.record.loaded = Some(Loaded { captures: loaded.captures.public(), ..loaded.clone() });

        self.enter("checking the load")?;
        let directory = Directory::new(artifacts.world()?, loaded.captures.clone(), &job.secret_values);
        let (messages, findings) = (job.scenario.corpus.messages, &mut self.record.findings);
        checks::counts(&database, &job.target.file.checks, &directory, messages, findings).await?;
        if !findings.0.is_empty() {
            return Ok(Ending::Unmeasured);
        }
        if self.record.command == Command::Load {
            self.keep(load_id, loaded)?;
            return Ok(Ending::Finished);
        }
        self.measure(&database, &artifacts, &directory, loaded.offset_ms).await
    }

    /// Notes what the run does next, so that even a killed run says how far it got.
    pub(super) fn enter(&mut self, stage: &str) -> Result<()> {
        ensure!(!self.interrupt.is_cancelled(), "interrupted");
        self.record.stage = stage.into();
        self.record.write(self.folder)?;
        judge::record_alone(self.record).write(self.folder).map(drop)
    }

    /// Seeds and loads. Returns the id that the database is marked with, and what it now holds.
    async fn load(&mut self, database: &Database, artifacts: &Arc<Artifacts>) -> Result<(String, Loaded)> {
        let Job { scenario, target, url, secrets, secret_values, .. } = self.job;
        let content = &target.file.database.content;
        ownership::require_empty(database, content).await?;

        self.enter("seeding")?;
        let api = self.services.open_server(database, RateLimits::Raised).await?;
        let load_id = ownership::mark(database, target).await?;
        self.services.loading = true;
        let loader = Loader::inspect(database, target).await?;
        self.search_column(database).await?;
        let mut directory = Directory::new(artifacts.world()?, Captures::default(), secret_values);
        let shares_database = async || {
            ensure!(
                url.is_none() || ownership::first_with_rows(&database.connect().await?, content).await?.is_some(),
                "the server at --url made a space that is not in the tables of --database-url; name its own database"
            );
            Ok(())
        };
        let seeding = seed::seed(&api, &target.file.seed, &mut directory, secrets, shares_database).await?;
        drop(api);
        self.services.stop_server().await?;

        self.enter("loading")?;
        let (offset_ms, mut seconds) = loader.load(scenario, artifacts, &directory).await?;
        self.services.loading = false;
        self.services.checkpoint(database).await?;
        seconds.seed = seeding.as_secs_f64();
        Ok((load_id, Loaded { offset_ms, captures: directory.captures, seconds }))
    }

    fn keep(&mut self, load_id: String, loaded: Loaded) -> Result<()> {
        let Job { shelf: Some(shelf), scenario, secret_values, .. } = self.job else { return Ok(()) };
        let (storage, method, secrets) = (self.services.storage()?, scenario.load.clone(), secret_values.clone());
        shelf.replace(Some(&Kept { format: kept::FORMAT, load_id, storage, method, secrets, loaded }))?;
        self.services.keep(&shelf.file())
    }

    async fn measure(
        &mut self,
        database: &Database,
        artifacts: &Artifacts,
        directory: &Directory,
        offset: Offset,
    ) -> Result<Ending> {
        let job @ Job { scenario, target, .. } = self.job;
        self.enter("reading threads back")?;
        let api = self.services.open_server(database, scenario.rate_limits).await?;
        let column = self.search_column(database).await?;
        let mut visitor = Visitor::new(&api, directory, offset, job.pace());
        checks::read_back(&mut visitor, &target.file.operations, scenario, artifacts, &mut self.record.findings)
            .await?;
        if !self.record.findings.0.is_empty() {
            return Ok(Ending::Unmeasured);
        }

        self.phases(&api, &mut visitor, artifacts, directory, Some(database)).await?;

        self.enter("writing in the scratch space")?;
        checks::writes(&mut visitor, database, &target.file, artifacts, &mut self.record.findings).await?;
        self.services.stop_server().await?;

        let Some(column) = column else { return Ok(Ending::Finished) };
        self.record.sizes = Some(column.sizes(database).await?);
        let find_phrase = target.file.search_index.as_ref().and_then(|index| index.find_phrase.as_ref());
        if let Some(find_phrase) = find_phrase.filter(|_| job.rewrites) {
            self.enter("rewriting")?;
            let times = column.rewrite(database, find_phrase, directory.scope(), artifacts, &mut self.record.findings);
            self.record.rewrite = Some(times.await?);
        }
        Ok(Ending::Finished)
    }

    async fn search_column(&self, database: &Database) -> Result<Option<SearchColumn>> {
        let Some(index) = &self.job.target.file.search_index else { return Ok(None) };
        SearchColumn::inspect(database, &self.job.target, index).await.map(Some)
    }
}
