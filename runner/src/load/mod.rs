//! Streams the corpus into PostgreSQL with binary COPY.

mod copy;
mod encode;
mod mapping;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use searchbench_shared::artifacts::{Artifacts, Message, SCRATCH_THREADS, THREADS, Thread};
use searchbench_shared::scenario::{LoadMethod, Scenario};
use searchbench_shared::timeline::Offset;
use serde::{Deserialize, Serialize};
use tokio_postgres::Client;

use self::mapping::Mapping;
use crate::directory::Directory;
use crate::postgres::catalog::Table;
use crate::postgres::set_aside::{self, Kind};
use crate::postgres::{Database, sql};
use crate::report::Progress;
use crate::target::{Sql, Target};

/// How far the index builds and vacuums of this run's connections have got.
pub(crate) const MAINTENANCE_GAUGE: &str = "
    SELECT done, total FROM (
        SELECT pid, blocks_done, blocks_total FROM pg_stat_progress_create_index
        UNION ALL SELECT pid, heap_blks_scanned, heap_blks_total FROM pg_stat_progress_vacuum
    ) AS progress (pid, done, total) JOIN pg_stat_activity USING (pid)
    WHERE application_name = current_setting('application_name') LIMIT 1";

/// The seconds that each step of a load took.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LoadTimes {
    /// Building the world through the API, which is not part of `total`.
    pub(crate) seed: f64,
    pub(crate) posts: f64,
    pub(crate) messages: f64,
    pub(crate) counters: f64,
    pub(crate) indexes: f64,
    pub(crate) foreign_keys: f64,
    pub(crate) vacuum: f64,
    pub(crate) total: f64,
}

/// The target's COPY tables, matched with the catalog.
pub(crate) struct Loader<'a> {
    database: &'a Database,
    target: &'a Target,
    posts: Option<Mapping<'a>>,
    messages: Mapping<'a>,
}

impl<'a> Loader<'a> {
    /// Refuses a table or column that COPY could not fill. It writes nothing.
    pub(crate) async fn inspect(database: &'a Database, target: &'a Target) -> Result<Self> {
        let (client, copies) = (database.connect().await?, &target.file.load.copy);
        let posts = match &copies.posts {
            Some(posts) => Some(Mapping::inspect(&client, target, "posts", posts).await?),
            None => None,
        };
        let messages = Mapping::inspect(&client, target, "messages", &copies.messages).await?;
        Ok(Self { database, target, posts, messages })
    }

    /// Loads the corpus so that it ends at the database's clock.
    pub(crate) async fn load(
        &self,
        scenario: &Scenario,
        artifacts: &Arc<Artifacts>,
        directory: &Directory,
    ) -> Result<(Offset, LoadTimes)> {
        let (start, mut times) = (Instant::now(), LoadTimes::default());
        let (database, load) = (self.database, &self.target.file.load);
        let offset = Offset::ending_at(&artifacts.timeline, database.clock().await?);
        let (mut client, threads) = (database.connect().await?, artifacts.threads()?);
        let deferred = scenario.load.method == LoadMethod::Deferred;
        run_all(&client, "load.before", &load.before, directory).await?;
        if deferred {
            let tables: Vec<_> = self.posts.iter().chain([&self.messages]).map(|mapping| &mapping.table).collect();
            set_aside::drop_from(&mut client, &tables).await?;
        }

        if let Some(posts) = &self.posts {
            let encoder = posts.bind(&client, directory, &threads, offset).await?;
            let files = [THREADS, SCRATCH_THREADS];
            times.posts = copy::files::<Thread>("loading posts", database, artifacts, &files, encoder, 1).await?;
        }
        let encoder = self.messages.bind(&client, directory, &threads, offset).await?;
        let (files, streams) = (artifacts.message_files(), if deferred { scenario.load.streams } else { 1 });
        times.messages =
            copy::files::<Message>("loading messages", database, artifacts, &files, encoder, streams).await?;

        let progress = Progress::start("setting counters", None);
        if let Some(update) = &load.main_thread {
            let transaction = client.transaction().await?;
            for thread in threads.iter().filter(|thread| thread.id.is_none() && thread.last_message_seq > 0) {
                sql::rows(&transaction, "load.main_thread", update, &directory.thread_scope(thread, offset)?).await?;
            }
            transaction.commit().await?;
        }
        run_all(&client, "load.after", &load.after, directory).await?;
        times.counters = progress.finish().as_secs_f64();

        if deferred {
            // A larger maintenance_work_mem makes a GIN build slower: its tree outgrows the CPU's caches.
            times.indexes = self.maintain("building indexes", set_aside::restore(&mut client, Kind::Index)).await?;
            let keys = set_aside::restore(&mut client, Kind::ForeignKey);
            times.foreign_keys = self.maintain("validating foreign keys", keys).await?;
        }
        times.vacuum = self.maintain("vacuuming", self.vacuum(&client)).await?;
        times.total = start.elapsed().as_secs_f64();
        Ok((offset, times))
    }

    async fn maintain(&self, label: &str, work: impl Future<Output = Result<()>>) -> Result<f64> {
        Ok(self.database.step(label, MAINTENANCE_GAUGE, work).await?.as_secs_f64())
    }

    async fn vacuum(&self, client: &Client) -> Result<()> {
        for name in self.target.file.database.content.keys() {
            if let Some(table) = Table::find(client, name).await? {
                client.batch_execute(&format!("VACUUM (ANALYZE) {}", table.sql)).await?;
            }
        }
        Ok(())
    }
}

async fn run_all(client: &Client, key: &str, statements: &[Sql], directory: &Directory) -> Result<()> {
    for (at, statement) in statements.iter().enumerate() {
        sql::rows(client, &format!("{key}[{at}]"), statement, &directory.scope()).await?;
    }
    Ok(())
}
