//! Search in the names of channels.

use axum::Json;
use axum::extract::Query;
use serde::Serialize;
use uuid::Uuid;

use super::titles::Parameters;
use super::{Searcher, Subject, begin};
use crate::app::AppState;
use crate::problem::Result;

const PAGE_SIZE: i64 = 20;

/// The answer of [`search`].
#[derive(Serialize)]
pub struct ChannelPage {
    items: Vec<Named>,
}

#[derive(Serialize)]
struct Named {
    id: Uuid,
    name: String,
}

/// `GET /search/channels`: those whose names start with `q`, by name.
pub async fn search(
    app: AppState,
    searcher: Searcher,
    Query(parameters): Query<Parameters>,
) -> Result<Json<ChannelPage>> {
    let mut client = app.pool.get().await?;
    let transaction = begin(&mut client).await?;
    let rights = searcher.rights_on(Subject::Names, &app, &transaction).await?;
    let sql = "SELECT id, name FROM channels WHERE starts_with(lower(name), lower($1)) AND id = ANY ($2)
               ORDER BY name, id LIMIT $3";
    let rows = transaction.query(sql, &[&parameters.q.as_str(), &rights.channels, &PAGE_SIZE]).await?;
    let items = rows.iter().map(|row| Named { id: row.get("id"), name: row.get("name") });
    Ok(Json(ChannelPage { items: items.collect() }))
}
