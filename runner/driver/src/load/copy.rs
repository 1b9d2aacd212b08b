//! Sends artifact files through COPY, one transaction each.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use bytes::Bytes;
use futures_util::SinkExt;
use futures_util::future::try_join_all;
use searchbench_shared::artifacts::Artifacts;
use searchbench_shared::table::{self, Row};
use tokio::sync::mpsc;
use tokio_postgres::Client;

use super::encode::{Encoder, HEADER, TRAILER};
use crate::postgres::Database;
use crate::postgres::ownership::spans;
use crate::progress::Progress;

/// Encoded batches that wait per stream, so that PostgreSQL never waits for the next.
const BATCHES_AHEAD: usize = 2;

/// Copies `files` of `R`, in order, over `streams` connections. Returns the seconds it took.
pub(super) async fn files<R: Row>(
    label: &str,
    database: &Database,
    artifacts: &Arc<Artifacts>,
    files: &[&str],
    encoder: Encoder,
    streams: u32,
) -> Result<f64> {
    let rows = files.iter().map(|file| artifacts.rows(file)).sum();
    let progress = Progress::start(label, Some(rows));
    let encoder = Arc::new(encoder);
    let next = AtomicUsize::new(0);
    let stream = async |_| {
        let mut client = database.connect().await?;
        while let Some(name) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
            let copied = file::<R>(&mut client, artifacts.clone(), name.to_string(), encoder.clone(), &progress).await;
            copied.with_context(|| format!("{label} failed at {name}"))?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..streams).map(stream)).await?;
    Ok(progress.finish().as_secs_f64())
}

async fn file<R: Row>(
    client: &mut Client,
    artifacts: Arc<Artifacts>,
    name: String,
    encoder: Arc<Encoder>,
    progress: &Progress,
) -> Result<()> {
    let transaction = spans::own_transaction(client).await?;
    let mut sink = std::pin::pin!(transaction.copy_in::<_, Bytes>(&encoder.statement).await?);
    let (sender, mut encoded) = mpsc::channel(BATCHES_AHEAD);
    let encoding = tokio::task::spawn_blocking(move || {
        let send = |batch: Result<RecordBatch>| {
            let batch = batch?;
            anyhow::Ok(sender.blocking_send((batch.num_rows(), encoder.encode(&batch)))?)
        };
        if encoder.takes_embeddings() {
            artifacts.embedded_messages(&name)?.try_for_each(send)
        } else {
            table::batches::<R>(artifacts.folder_of(&name).open_file(&name)?, None)?.try_for_each(send)
        }
    });
    sink.send(HEADER.into()).await?;
    while let Some((rows, bytes)) = encoded.recv().await {
        sink.send(bytes.into()).await?;
        progress.advance(rows as u64);
    }
    // On an error the sink is dropped unfinished, which rolls the whole file back.
    encoding.await??;
    sink.send(TRAILER.into()).await?;
    sink.finish().await?;
    Ok(transaction.commit().await?)
}
