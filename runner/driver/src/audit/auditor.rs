//! An audit under way, and how its untimed requests go out: one at a time, and at a pace.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use searchbench_history::{Seen, audit, observation_log};
use tokio_util::sync::CancellationToken;

use super::accounts::Account;
use super::items::Items;
use crate::answer_reader::Trip;
use crate::client::{Client, Http};
use crate::job::AuditJob;
use crate::replay::reserve_files;
use crate::target_file::{ReadItem, Rendered};
use crate::tls;

/// Carries out the stages of one audit.
pub struct Auditor<'a> {
    pub(super) job: &'a AuditJob,
    pub(super) read_item: &'a ReadItem,
    pub(super) accounts: Vec<Account<'a>>,
    pub(super) client: Arc<dyn Client>,
    pub(super) items: Items,
    pub(super) folder: &'a Path,
    pub(super) interrupt: &'a CancellationToken,
    /// The times of untimed requests count from here.
    start: Instant,
    next_turn: Instant,
}

impl<'a> Auditor<'a> {
    /// An auditor that has sent nothing yet. Its history goes into `folder`.
    pub fn new(job: &'a AuditJob, folder: &'a Path, interrupt: &'a CancellationToken) -> Result<Self> {
        let limits = &job.scenario.replay;
        reserve_files(limits.max_in_flight)?;
        audit::write_queries(folder, &job.schedule.texts)?;
        Ok(Self {
            job,
            read_item: job.target.file.operations.read_item.as_ref().context("the target has no read_item")?,
            accounts: Account::all(job)?,
            client: Arc::new(Http::new(limits, job.trust.client(job.url.starts_with("https:"))?)?),
            items: Items::default(),
            folder,
            interrupt,
            start: Instant::now(),
            next_turn: Instant::now(),
        })
    }

    /// Sends a request once its turn has come. The next one waits as long as `rate` asks.
    pub(super) async fn send(&mut self, request: Rendered, rate: f64) -> Result<Trip> {
        self.keep_pace().await;
        self.next_turn = Instant::now() + Duration::from_secs_f64(1.0 / rate);
        let sent = self.start.elapsed();
        let timeout = Duration::from_secs_f64(self.job.scenario.replay.timeout_s);
        match tokio::time::timeout(timeout, self.client.send(request)).await.ok() {
            Some(Err(error)) if tls::is_distrust(&error) => Err(tls::explain(error)),
            outcome => Ok(Trip { woke: sent, sent: Some(sent), finished: self.start.elapsed(), outcome }),
        }
    }

    /// Waits until it is the next request's turn.
    pub(super) async fn keep_pace(&self) {
        tokio::time::sleep_until(self.next_turn.into()).await;
    }

    pub(super) fn observe(&self, seen: Seen) -> Result<()> {
        observation_log::append(self.folder, &self.job.plan.name, seen)
    }
}
