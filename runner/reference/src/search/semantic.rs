//! Search by the nearness of vectors, with pgvector's HNSW index.

use axum::Json;
use deadpool_postgres::Transaction;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Searcher, Subject, begin};
use crate::access::rights::{Item, Rights};
use crate::app::AppState;
use crate::bindings::Bindings;
use crate::problem::{Problem, Result};

const PAGE_SIZE: i64 = 10;

/// The body of [`search`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    vector: Vec<f32>,
    #[serde(default)]
    settings: Settings,
}

/// How thoroughly to search.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    ef_search: u16,
    iterative_scan: IterativeScan,
    /// Compares every readable vector, and uses no index.
    exact: bool,
}

impl Default for Settings {
    /// With pgvector's own, 40 and `off`, the rights filter leaves pages short.
    fn default() -> Self {
        Self { ef_search: 100, iterative_scan: IterativeScan::RelaxedOrder, exact: false }
    }
}

#[derive(Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum IterativeScan {
    Off,
    RelaxedOrder,
    StrictOrder,
}

/// The answer of [`search`].
#[derive(Serialize)]
pub struct NeighbourPage {
    items: Vec<Neighbour>,
}

#[derive(Serialize)]
struct Neighbour {
    id: Uuid,
    channel_id: Uuid,
    distance: f64,
}

/// `POST /search/semantic`, nearest first.
pub async fn search(app: AppState, searcher: Searcher, Json(request): Json<Request>) -> Result<Json<NeighbourPage>> {
    searcher.id().ok_or(Problem::Unauthorized)?;
    request.check(app.dimensions.ok_or(Problem::NoSemanticSearch)?)?;
    let mut client = app.pool.get().await?;
    let transaction = begin(&mut client).await?;
    let rights = searcher.rights_on(Subject::Messages, &app, &transaction).await?;
    let shows_deleted = app.faulty.as_ref().is_some_and(|faulty| faulty.shows_deleted());
    Ok(Json(NeighbourPage { items: request.find(&transaction, &rights, shows_deleted).await? }))
}

impl Request {
    fn check(&self, dimensions: usize) -> Result<()> {
        let rule = if self.vector.len() != dimensions {
            format!("vector: must have {dimensions} numbers")
        } else if !self.vector.iter().map(|number| number * number).sum::<f32>().is_normal() {
            "vector: must have a length that is finite and not 0".into()
        } else if !(1..=1000).contains(&self.settings.ef_search) {
            "settings.ef_search: must be between 1 and 1000".into()
        } else {
            return Ok(());
        };
        Err(Problem::Invalid(rule))
    }

    async fn find(&self, transaction: &Transaction<'_>, rights: &Rights, deleted: bool) -> Result<Vec<Neighbour>> {
        // PostgreSQL would read a whole table to find that out.
        if rights.channels.is_empty() && rights.shared_messages.is_empty() {
            return Ok(vec![]);
        }
        let Settings { ef_search, iterative_scan, exact } = &self.settings;
        let settings =
            format!("SET LOCAL hnsw.ef_search = {ef_search}; SET LOCAL hnsw.iterative_scan = {iterative_scan}");
        transaction.batch_execute(&settings).await?;
        let mut bindings = Bindings::default();
        let vector = bindings.bind(&self.vector);
        let shows_deleted = bindings.bind(&deleted);
        let allowed = rights.allow(Item::Message, &mut bindings);
        // The index serves an order by the bare distance alone. A relaxed scan gives that order only roughly.
        let sql = format!(
            "WITH nearest AS MATERIALIZED (
                 SELECT id, channel_id, embedding <=> {vector}::real[]::vector AS distance
                 FROM message_embeddings JOIN messages ON id = message_id
                 WHERE {allowed} AND ({shows_deleted} OR deleted_at IS NULL)
                 ORDER BY (embedding <=> {vector}::real[]::vector) {} LIMIT {PAGE_SIZE}
             )
             SELECT * FROM nearest ORDER BY distance + 0, id",
            if *exact { "+ 0" } else { "" }
        );
        let rows = transaction.query(&sql, bindings.values()).await?;
        Ok(rows.iter().map(|row| Neighbour { id: row.get(0), channel_id: row.get(1), distance: row.get(2) }).collect())
    }
}
