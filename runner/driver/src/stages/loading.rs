//! The stages that fill an empty server, count what it then holds, and keep that for a replay.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use searchbench_history::{LoadTimes, Loaded, LoadedLab};
use searchbench_shared::scenario::RateLimits;
use searchbench_shared::timeline::Offset;

use super::driver::{Driver, Site};
use crate::api::Api;
use crate::job::Job;
use crate::kept::{self, Kept};
use crate::load::{self, Loader, vectors};
use crate::paced_users::PacedUsers;
use crate::postgres::ownership::{self, EmptyAt};
use crate::progress::Progress;
use crate::session::Session;
use crate::steps::Stepper;
use crate::untimed::counts;
use crate::{rules, seed};

impl<'a> Driver<'a> {
    /// Seeds and loads, and leaves the server stopped. For a replay, it takes up the load that was kept instead.
    pub async fn load(&mut self, site: &Site) -> Result<()> {
        if let Some(kept) = &self.job.kept {
            return self.take_up(site, kept).await;
        }
        let Job { scenario, target, .. } = self.job;
        let empty_at = self.require_empty_database(site).await?;

        self.enter("seeding")?;
        let api = self.services.open_server(RateLimits::Raised).await?;
        seed::require_empty(Stepper { api: &api, secrets: &self.job.secrets }, &target.file, &site.entities).await?;
        self.claim_database(site, empty_at).await?;
        self.foresee(site).await?;
        let loader = Loader::inspect(site.database.as_deref(), target, scenario).await?;
        let seeding = self.seed(site, &api).await?;

        self.enter("loading")?;
        self.fill(site, api, loader, seeding).await?;
        self.services.stop_server().await?;
        self.services.recorder.keys().await?;
        self.services.loading = false;
        self.services.checkpoint().await
    }

    async fn take_up(&mut self, site: &Site, kept: &Kept) -> Result<()> {
        if let Some(database) = &site.database {
            ownership::confirm(database, kept.load_id.as_deref().unwrap_or_default()).await?;
            self.services.start_recording().await?;
        }
        self.job.target.learn_ids(&site.artifacts, kept.loaded.offset_ms, &kept.loaded.captures)?;
        self.record.loaded = Some(Loaded { captures: site.entities.public_captures(), ..kept.loaded.clone() });
        Ok(())
    }

    async fn require_empty_database(&self, site: &Site) -> Result<Option<EmptyAt>> {
        let Job { scenario, target, .. } = self.job;
        let Some((database, declared)) = site.database.as_deref().zip(target.file.database.as_ref()) else {
            return Ok(None);
        };
        if scenario.corpus.embeddings.is_some() && target.file.load.copies_embeddings() {
            vectors::require_installed(database).await?;
        }
        ownership::require_empty(database, &declared.content).await.map(Some)
    }

    /// Marks the database as the tool's, and from then on records the rows that it puts there.
    async fn claim_database(&mut self, site: &Site, empty_at: Option<EmptyAt>) -> Result<()> {
        let target = &self.job.target;
        let guarded = site.database.as_deref().zip(target.file.database.as_ref());
        let Some(((database, declared), empty_at)) = guarded.zip(empty_at) else { return Ok(()) };
        load::require_vacuum(&database.connect().await?, declared.content.keys()).await?;
        let is_trial = self.job.trace.is_some();
        self.load_id = Some(ownership::mark(database, target, declared, empty_at, is_trial).await?);
        self.services.loading = true;
        self.services.start_recording().await
    }

    /// Builds the world. Returns the time that it took.
    async fn seed(&self, site: &Site, api: &Api<'_>) -> Result<Duration> {
        let Job { target, url, secrets, .. } = self.job;
        let guarded = site.database.as_deref().zip(target.file.database.as_ref());
        let shares_database = async || {
            let Some((database, declared)) = guarded.filter(|_| url.is_some()) else { return Ok(()) };
            ensure!(
                ownership::first_with_rows(&database.connect().await?, &declared.content).await?.is_some(),
                "the server at --url made something that is not in the tables of --database-url; name its own database"
            );
            Ok(())
        };
        let recorder = &self.services.recorder;
        let seeding = seed::seed(Stepper { api, secrets }, &target.file, &site.entities, shares_database);
        let elapsed = recorder.writes(seeding).await?;
        recorder.keys().await?;
        Ok(elapsed)
    }

    /// Brings the corpus in, and lets the server finish indexing it.
    async fn fill(&mut self, site: &Site, api: Api<'a>, loader: Loader<'_>, seeding: Duration) -> Result<()> {
        let Job { scenario, target, secrets, .. } = self.job;
        let is_upload = target.file.load.http.is_some();
        if !is_upload {
            self.services.stop_server().await?;
        }
        let recorder = self.services.recorder.clone();
        let loading = loader.load(scenario, &site.artifacts, &site.entities, Stepper { api: &api, secrets });
        let (offset_ms, mut seconds) = recorder.writes_if(is_upload, loading).await?;
        target.learn_ids(&site.artifacts, offset_ms, &site.entities.captures())?;
        seconds.seed = seeding.as_secs_f64();
        // The judge needs this for the first search, even if the run ends in an error soon after.
        self.note_load(site, offset_ms, seconds.clone());

        let must_settle = is_upload || !target.file.seed.after_load.is_empty();
        let has_item_rules = rules::has_item_rules(&site.entities.world, &site.artifacts);
        if !must_settle && !has_item_rules {
            return Ok(());
        }
        let api = if is_upload { api } else { self.services.open_server(RateLimits::Raised).await? };
        let session = self.session_with(api, site, offset_ms)?;
        recorder.writes(seed::renew(session.stepper(), &target.file, &site.entities)).await?;
        if must_settle {
            let settling = recorder.writes(settle(&session)).await?.as_secs_f64();
            seconds.indexes += settling;
            seconds.total += settling;
        }
        if has_item_rules {
            seconds.seed += recorder.writes(rules::set_item_rules(&session)).await?.as_secs_f64();
        }
        self.note_load(site, offset_ms, seconds);
        Ok(())
    }

    fn note_load(&mut self, site: &Site, offset_ms: Offset, seconds: LoadTimes) {
        let lab = site.artifacts.lab_key();
        let lab = lab.map(|key| LoadedLab { key: key.into(), abilities: self.job.target.file.abilities() });
        self.record.loaded = Some(Loaded { offset_ms, captures: site.entities.public_captures(), seconds, lab });
    }

    /// Records the counts of the load. It starts the server only if that is to count too.
    pub async fn count(&mut self, site: &Site) -> Result<()> {
        let target = &self.job.target.file;
        let session = match target.checks.served_count {
            Some(_) => Some(self.session(site).await?),
            None => None,
        };
        let stepper = session.as_ref().map(|session| session.stepper());
        counts::count(site.database.as_deref(), stepper, target, &site.entities, self.folder).await
    }

    /// Keeps the database, the server's files and the tokens for a replay.
    pub fn keep(&mut self, site: &Site) -> Result<()> {
        let shelf = self.job.shelf.as_ref().context("this job keeps no load")?;
        let loaded = self.record.loaded.clone().context("nothing is loaded")?;
        let (storage, data) = self.services.places();
        shelf.replace(Some(&Kept {
            format: kept::FORMAT,
            load_id: self.load_id.clone(),
            url: self.job.url.clone(),
            storage,
            data,
            method: self.job.scenario.load.clone(),
            secrets: self.job.secret_values.clone(),
            loaded: Loaded { captures: site.entities.captures().clone(), ..loaded },
        }))?;
        self.services.keep(&shelf.file())
    }
}

/// Lets the server finish indexing. Returns the time that it took.
async fn settle(session: &Session<'_>) -> Result<Duration> {
    let target = &session.target.file;
    let progress = Progress::start("waiting for the index", None);
    seed::run_once(session.stepper(), &target.seed.after_load, session.entities).await?;
    if let Some(http) = &target.load.http {
        let patience = Duration::from_secs(http.searchable_timeout_s.into());
        let mut users = PacedUsers::new(session, Duration::ZERO);
        users.first_search(Some(patience)).await.context("the first search failed")?;
    }
    Ok(progress.finish())
}
