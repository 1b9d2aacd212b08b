//! The steps of a load, in order.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use futures_util::future::OptionFuture;
use searchbench_history::LoadTimes;
use searchbench_shared::artifacts::{Artifacts, Message, Thread};
use searchbench_shared::scenario::{LoadMethod, Scenario};
use searchbench_shared::timeline::{Micros, Offset};
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::http::Uploader;
use super::maintenance::{existing, maintain};
use super::mapping::Mapping;
use super::vacuum::vacuum;
use super::{copy, vectors};
use crate::entities::Entities;
use crate::postgres::catalog::Table;
use crate::postgres::catalog::rights::{self, Right};
use crate::postgres::ownership::spans::{self, Writing};
use crate::postgres::set_aside::{self, Kind};
use crate::postgres::{Database, sql};
use crate::progress::Progress;
use crate::steps::Stepper;
use crate::target_file::{Sql, Target};

/// The target's COPY tables, matched with the catalog.
struct Tables<'a> {
    posts: Option<Mapping<'a>>,
    messages: Mapping<'a>,
    embeddings: Option<Mapping<'a>>,
    /// Those that SQL fills afterwards.
    others: Vec<Table>,
}

impl Tables<'_> {
    fn copied(&self) -> Vec<u32> {
        self.posts.iter().chain([&self.messages]).chain(&self.embeddings).map(|mapping| mapping.table.oid).collect()
    }

    fn filled(&self) -> Vec<u32> {
        self.copied().into_iter().chain(self.others.iter().map(|table| table.oid)).collect()
    }
}

/// Loads one corpus in the target's way.
pub(crate) struct Loader<'a> {
    database: Option<&'a Database>,
    target: &'a Target,
    tables: Option<Tables<'a>>,
}

impl<'a> Loader<'a> {
    /// Refuses a table or column that COPY could not fill, and a role that could not load them. It changes nothing.
    pub(crate) async fn inspect(
        database: Option<&'a Database>,
        target: &'a Target,
        scenario: &Scenario,
    ) -> Result<Self> {
        let Some(copies) = &target.file.load.copy else { return Ok(Self { database, target, tables: None }) };
        let mut client = database.context("COPY needs a database")?.connect().await?;
        let shape = scenario.corpus.embeddings;
        if shape.is_some() && target.file.load.copies_embeddings() {
            vectors::require_created(&client).await?;
        }
        let inspect = |rows, copy| Mapping::inspect(&client, target, shape, (rows, copy));
        let optional = async |rows, copy: Option<_>| OptionFuture::from(copy.map(|copy| inspect(rows, copy))).await;
        let tables = Tables {
            posts: optional("posts", copies.posts.as_ref()).await.transpose()?,
            messages: inspect("messages", &copies.messages).await?,
            embeddings: optional("embeddings", shape.and(copies.embeddings.as_ref())).await.transpose()?,
            others: existing(&client, &copies.also_fills).await?,
        };
        rights::require(&client, Right::Insert, &tables.copied()).await?;
        if scenario.load.method == LoadMethod::Deferred {
            set_aside::rehearse(&mut client, &tables.filled()).await?;
        }
        Ok(Self { database, target, tables: Some(tables) })
    }

    /// Loads the corpus so that it ends at the database's clock, or without one at this host's.
    pub(crate) async fn load(
        &self,
        scenario: &Scenario,
        artifacts: &Arc<Artifacts>,
        entities: &Entities,
        stepper: Stepper<'_>,
    ) -> Result<(Offset, LoadTimes)> {
        let start = Instant::now();
        let mut times = LoadTimes::default();
        let load = &self.target.file.load;
        let mut session = None;
        let mut now = Micros(jiff::Timestamp::now().as_microsecond());
        if let Some(database) = self.database {
            now = database.clock().await?;
            let (_, client) = session.insert((database, database.connect().await?));
            run_all(database, client, "load.before", &load.before, entities).await?;
        }
        let offset = Offset::ending_at(&artifacts.timeline, now);
        let threads = artifacts.threads()?;
        if let Some(uploads) = &load.http {
            let uploader = Uploader { stepper, uploads, entities, threads: &threads, offset };
            times.posts = uploader.posts().await?;
            times.messages = uploader.messages(artifacts, scenario.corpus.embeddings.is_some()).await?;
        }
        if let Some((database, client)) = session {
            let mut session = Session { database, client, entities, threads: &threads, offset, times: &mut times };
            let deferred = self.tables.is_some() && scenario.load.method == LoadMethod::Deferred;
            if let Some(tables) = &self.tables {
                session.copy(tables, artifacts, deferred.then_some(scenario.load.streams)).await?;
            }
            session.finish(self.target, scenario, deferred).await?;
        }
        times.total = start.elapsed().as_secs_f64();
        Ok((offset, times))
    }
}

/// The part of a load that works in the database.
struct Session<'a> {
    database: &'a Database,
    client: Client,
    entities: &'a Entities,
    threads: &'a [Thread],
    offset: Offset,
    times: &'a mut LoadTimes,
}

impl Session<'_> {
    /// Fills the tables: in one stream, or with their indexes set aside in `deferred_streams`.
    async fn copy(
        &mut self,
        tables: &Tables<'_>,
        artifacts: &Arc<Artifacts>,
        deferred_streams: Option<u32>,
    ) -> Result<()> {
        let Self { database, client, entities, threads, offset, times } = self;
        if deferred_streams.is_some() {
            set_aside::drop_from(client, &tables.filled()).await?;
        }
        if let Some(posts) = &tables.posts {
            let encoder = posts.bind(client, entities, threads, *offset).await?;
            let files = artifacts.thread_files();
            times.posts = copy::files::<Thread>("loading posts", database, artifacts, &files, encoder, 1).await?;
        }
        let files = artifacts.message_files();
        let streams = deferred_streams.unwrap_or(1);
        let fill = async |label, mapping: &Mapping<'_>| {
            let encoder = mapping.bind(client, entities, threads, *offset).await?;
            copy::files::<Message>(label, database, artifacts, &files, encoder, streams).await
        };
        times.messages = fill("loading messages", &tables.messages).await?;
        if let Some(embeddings) = &tables.embeddings {
            times.vectors.copy = Some(fill("loading embeddings", embeddings).await?);
        }
        Ok(())
    }

    /// Runs the target's SQL, brings back what was set aside, and vacuums.
    async fn finish(&mut self, target: &Target, scenario: &Scenario, deferred: bool) -> Result<()> {
        let Self { database, client, entities, threads, offset, times } = self;
        let load = &target.file.load;
        let progress = Progress::start("running the target's SQL", None);
        if let Some(update) = &load.main_thread {
            let transaction = spans::own_transaction(client).await?;
            for thread in threads.iter().filter(|thread| thread.id.is_none() && thread.last_message_seq > 0) {
                sql::rows(&transaction, "load.main_thread", update, &entities.thread_scope(thread, *offset)?).await?;
            }
            transaction.commit().await?;
        }
        run_all(database, client, "load.after", &load.after, entities).await?;
        times.counters = progress.finish().as_secs_f64();

        let tables = Vec::from_iter(target.file.database.iter().flat_map(|database| database.content.keys().cloned()));
        if scenario.corpus.embeddings.is_some() {
            vectors::retrain_live_indexes(database, client, &tables).await?;
        }
        if deferred {
            // A larger maintenance_work_mem makes a GIN build slower: its tree outgrows the CPU's caches.
            times.indexes = maintain(database, "building indexes", set_aside::restore(client, Kind::Index)).await?;
            if set_aside::holds(client, Kind::VectorIndex).await? {
                times.vectors.index = Some(vectors::build_indexes(database, client, scenario).await?);
            }
            let keys = set_aside::restore(client, Kind::ForeignKey);
            times.foreign_keys = maintain(database, "validating foreign keys", keys).await?;
        }
        times.vacuum = maintain(database, "vacuuming", vacuum(client, &tables)).await?;
        times.vectors.index_bytes = vectors::index_bytes(client, &tables).await?;
        Ok(())
    }
}

/// Runs each statement in a transaction of its own, which the record names. One that PostgreSQL allows in
/// no transaction is recorded like the server's writes.
async fn run_all(
    database: &Database,
    client: &mut Client,
    key: &str,
    statements: &[Sql],
    entities: &Entities,
) -> Result<()> {
    for (at, statement) in statements.iter().enumerate() {
        let key = format!("{key}[{at}]");
        let transaction = spans::own_transaction(client).await?;
        match sql::rows(&transaction, &key, statement, &entities.scope()).await {
            Ok(_) => transaction.commit().await.with_context(|| format!("the target's `{key}` failed"))?,
            Err(error) if needs_no_transaction(&error) => {
                transaction.rollback().await?;
                let writing = Writing::begin(database).await?;
                sql::rows(client, &key, statement, &entities.scope()).await?;
                writing.end().await?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn needs_no_transaction(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(tokio_postgres::Error::code);
    matches!(code, Some(&SqlState::ACTIVE_SQL_TRANSACTION | &SqlState::INVALID_TRANSACTION_TERMINATION))
}
