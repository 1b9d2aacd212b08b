//! A real PostgreSQL, as a user would bring one.

use searchbench::postgres::{Binaries, Cluster, Instance};
use searchbench_shared::locked_folder::LockedFolder;
use tokio::runtime::Runtime;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

/// The fields are in the order in which they must go.
pub struct Postgres {
    client: Client,
    pub runtime: Runtime,
    instance: Instance,
    _folder: LockedFolder,
}

impl Postgres {
    pub fn start() -> Self {
        // The tests' HTTP clients need one. Another test may have been first.
        #[allow(deprecated, reason = "it is the product's provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (runtime, log) = (Runtime::new().unwrap(), tempfile::NamedTempFile::new().unwrap());
        let (instance, folder) = runtime.block_on(async {
            let (cluster, folder) = Cluster::create(Binaries::find().unwrap(), None, log.path()).await.unwrap();
            (cluster.start(&["timezone=Europe/Berlin".into()], log.path(), None).await.unwrap(), folder)
        });
        Self { client: connect(&runtime, &instance.url), runtime, instance, _folder: folder }
    }

    pub fn url(&self) -> &str {
        &self.instance.url
    }

    /// Runs statements, and returns the first column of their rows as text.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> Vec<String> {
        let messages = self.runtime.block_on(self.client.simple_query(sql)).unwrap();
        let first_column = |message: SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or("NULL").to_owned()),
            _ => None,
        };
        messages.into_iter().filter_map(first_column).collect()
    }

    /// The definition of every index and constraint, with its comment.
    pub fn definitions(&self) -> Vec<String> {
        self.sql(
            "SELECT concat(indexdef, obj_description(indexname::regclass)) FROM pg_indexes WHERE schemaname = 'public'
             UNION ALL
             SELECT concat(conname, pg_get_constraintdef(oid), obj_description(oid)) FROM pg_constraint
             WHERE connamespace = 'public'::regnamespace ORDER BY 1",
        )
    }
}

fn connect(runtime: &Runtime, url: &str) -> Client {
    let (client, connection) = runtime.block_on(tokio_postgres::connect(url, NoTls)).unwrap();
    runtime.spawn(connection);
    client
}
