//! Connections to the target's database.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::FutureExt;
use searchbench_connect::Route;
use searchbench_history::Settings;
use searchbench_shared::refuse;
use searchbench_shared::timeline::Micros;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_postgres::{Client, Notification};
use tokio_util::sync::CancellationToken;

use super::address::{self, Address};
use crate::progress::Progress;
use crate::secrets::Secrets;
use crate::tls::Trust;

/// The advisory lock that a run holds: "searchbe" as a number.
const LOCK: i64 = i64::from_be_bytes(*b"searchbe");
const POLL: Duration = Duration::from_secs(1);
/// A statement may take hours, so only an idle connection can tell a busy database from a lost one.
/// It is asked this often, and must answer within `SILENCE`.
const PULSE: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(60);

/// A database that this run alone works in.
pub(crate) struct Database {
    /// Leads a server to this database.
    pub(crate) url: String,
    route: Route,
    /// Holds the lock, and stays free for short questions while other connections work.
    control: Mutex<Arc<Client>>,
    /// Cancelled once that connection is open and does not answer.
    silent: CancellationToken,
}

impl Database {
    /// Opens a database of the user's, as psql would.
    pub(crate) async fn open(url: &str, secrets: &Secrets, trust: &Trust) -> Result<Self> {
        secrets.add(url);
        Self::at(Address::parse(url, trust)?.reach(secrets).await?, secrets).await
    }

    /// Opens a database that the tool has started. The user's environment and files are not meant for it.
    pub(crate) async fn open_own(url: &str, secrets: &Secrets) -> Result<Self> {
        Self::at(Route::plain(url)?, secrets).await
    }

    async fn at(mut route: Route, secrets: &Secrets) -> Result<Self> {
        secrets.add(&route.url);
        secrets.add(route.config.get_password().unwrap_or_default());
        // The run knows its connections by this name. PostgreSQL cuts a long one, so the user's part comes last.
        let users_part = route.config.get_application_name().map_or_else(String::new, |name| format!(" {name}"));
        route.config.application_name(format!("searchbench-{:016x}{users_part}", rand::random::<u64>()));
        let silent = CancellationToken::new();
        let control = Mutex::new(lock(&route, &silent).await?);
        Ok(Self { url: route.url.clone(), route, control, silent })
    }

    /// Takes the lock again, after a restart.
    pub(crate) async fn reopen(&self) -> Result<()> {
        let control = lock(&self.route, &self.silent).await?;
        *self.control_slot() = control;
        Ok(())
    }

    /// Ends when the database has stopped answering without closing its connections, and says so.
    pub(crate) fn silence(&self) -> impl Future<Output = String> + use<> {
        self.silent.clone().cancelled_owned().map(|()| format!("the database has not answered for {SILENCE:?}"))
    }

    /// The outcome of `work`, which would wait for ever on such a database.
    pub(crate) async fn unless_silent<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            cause = self.silence() => bail!(cause),
            outcome = work => outcome,
        }
    }

    fn control(&self) -> Arc<Client> {
        self.control_slot().clone()
    }

    fn control_slot(&self) -> MutexGuard<'_, Arc<Client>> {
        self.control.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A new connection, and the notifications that reach it.
    pub(crate) async fn listen(&self) -> Result<(Client, UnboundedReceiver<Notification>)> {
        address::listen(&self.route).await
    }

    /// Ends every connection but this run's own.
    pub(crate) async fn end_other_connections(&self) -> Result<()> {
        let sql = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                   WHERE application_name <> current_setting('application_name') AND backend_type = 'client backend'";
        Ok(self.control().batch_execute(sql).await?)
    }

    /// A new connection for work. What it sets ends with it.
    pub(crate) async fn connect(&self) -> Result<Client> {
        address::connect(&self.route).await
    }

    /// Ends this run's working connections, which rolls back whatever they were doing.
    pub(crate) async fn end_work(&self) -> Result<()> {
        let sql = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                   WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()";
        Ok(self.control().batch_execute(sql).await?)
    }

    pub(crate) async fn settings(&self) -> Result<Settings> {
        let show = async |name: &str| {
            anyhow::Ok(self.control().query_one("SELECT current_setting($1)", &[&name]).await?.get(0))
        };
        Ok(Settings {
            postgres_version: show("server_version").await?,
            fsync: show("fsync").await?,
            synchronous_commit: show("synchronous_commit").await?,
            shared_buffers: show("shared_buffers").await?,
            work_mem: show("work_mem").await?,
            maintenance_work_mem: show("maintenance_work_mem").await?,
            container: None,
        })
    }

    pub(crate) async fn clock(&self) -> Result<Micros> {
        let sql = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint";
        Ok(Micros(self.control().query_one(sql, &[]).await?.get(0)))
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
                if let Ok(Some(row)) = self.control().query_opt(gauge, &[]).await {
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

/// A new connection that holds the lock.
async fn lock(route: &Route, silent: &CancellationToken) -> Result<Arc<Client>> {
    let control = Arc::new(address::connect(route).await?);
    if !control.query_one("SELECT pg_try_advisory_lock($1)", &[&LOCK]).await?.get::<_, bool>(0) {
        refuse!("another searchbench is using this database; wait for it to end");
    }
    tokio::spawn(take_pulse(Arc::downgrade(&control), silent.clone()));
    Ok(control)
}

/// A connection that breaks is no silence: whatever uses the database fails by itself. The question
/// is no statement, so it shows in none of PostgreSQL's statistics.
async fn take_pulse(control: Weak<Client>, silent: CancellationToken) {
    loop {
        tokio::time::sleep(PULSE).await;
        let Some(control) = control.upgrade() else { return };
        if tokio::time::timeout(SILENCE, control.check_connection()).await.is_err() {
            return silent.cancel();
        }
    }
}
