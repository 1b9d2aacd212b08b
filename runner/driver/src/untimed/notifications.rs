//! Listens to the channel on which the server announces its changes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result, bail};
use searchbench_history::digest;
use tokio::task::JoinHandle;
use tokio_postgres::Client;

use crate::postgres::Database;
use crate::target_file::Notifications;

/// A channel of the tool's own. Notifications arrive in the order of their commits, so one on this
/// channel comes after all earlier ones.
const END: &str = "searchbench_end";

pub(crate) struct Listener {
    client: Client,
    /// Writes one id per line, since memory would grow with the run.
    writing: JoinHandle<Result<File>>,
}

impl Listener {
    pub(crate) async fn start(database: &Database, description: &Notifications) -> Result<Self> {
        let (client, mut notifications) = database.listen().await?;
        let id = description.id.clone();
        let channel: String = client.query_one("SELECT quote_ident($1)", &[&description.channel]).await?.get(0);
        client.batch_execute(&format!("LISTEN {channel}; LISTEN {END}")).await?;
        let mut file = BufWriter::new(tempfile::tempfile()?);
        let writing = tokio::spawn(async move {
            while let Some(notification) = notifications.recv().await {
                if notification.channel() == END {
                    return Ok(file.into_inner()?);
                }
                let id = match &id {
                    Some(id) => serde_json::from_str(notification.payload()).ok().and_then(|json| id.text(&json)),
                    None => Some(notification.payload().into()),
                };
                writeln!(file, "{}", id.unwrap_or_default().escape_debug())?;
            }
            bail!("the connection that listens for notifications broke")
        });
        Ok(Self { client, writing })
    }

    /// How often each id was announced. The ids are hashed, as a payload may be anything.
    pub(super) async fn finish(self) -> Result<BTreeMap<String, u32>> {
        self.client.batch_execute(&format!("NOTIFY {END}")).await.context("cannot end the listening")?;
        let mut file = self.writing.await??;
        let mut counts = BTreeMap::new();
        file.rewind()?;
        for id in BufReader::new(file).lines() {
            *counts.entry(digest(id?)).or_default() += 1;
        }
        Ok(counts)
    }
}
