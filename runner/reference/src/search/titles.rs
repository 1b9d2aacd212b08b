//! Search by the first letters of a title's words.

use axum::Json;
use axum::extract::Query;
use deadpool_postgres::Transaction;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Searcher, Subject, begin, lexemes, tsquery};
use crate::access::rights::{Item, Rights};
use crate::app::AppState;
use crate::bindings::Bindings;
use crate::input::SearchText;
use crate::problem::{Problem, Result};

const PAGE_SIZE: i64 = 20;

/// The query string of a search that takes nothing but a text.
#[derive(Deserialize)]
pub struct Parameters {
    pub(super) q: SearchText,
}

/// The answer of [`search`].
#[derive(Serialize)]
pub struct TitlePage {
    items: Vec<Title>,
}

#[derive(Serialize)]
pub(super) struct Title {
    id: Uuid,
    channel_id: Uuid,
    pub(super) title: String,
}

/// `GET /search/thread-titles`, newest activity first.
pub async fn search(
    app: AppState,
    searcher: Searcher,
    Query(parameters): Query<Parameters>,
) -> Result<Json<TitlePage>> {
    let mut client = app.pool.get().await?;
    let transaction = begin(&mut client).await?;
    let rights = searcher.rights_on(Subject::Titles, &app, &transaction).await?;
    Ok(Json(TitlePage { items: find(&transaction, parameters.q.as_str(), &rights).await? }))
}

/// One page of the titles that `rights` allow, and in which each word of `text` starts a word.
pub(super) async fn find(transaction: &Transaction<'_>, text: &str, rights: &Rights) -> Result<Vec<Title>> {
    let words = lexemes::split(transaction, &[text]).await?;
    let prefixes = tsquery::prefixes(words.iter().flatten())
        .ok_or_else(|| Problem::Invalid("q: needs a word of two or more characters".into()))?;
    let mut bindings = Bindings::default();
    // The subquery hides the prefixes from the planner, which then takes the index for all of them.
    let sql = format!(
        "SELECT id, channel_id, title FROM threads
         WHERE title_search @@ (SELECT {}::text::tsquery) AND {}
         ORDER BY last_activity_at DESC, id DESC LIMIT {PAGE_SIZE}",
        bindings.bind(&prefixes),
        rights.allow(Item::Thread, &mut bindings)
    );
    let rows = transaction.query(&sql, bindings.values()).await?;
    let items =
        rows.iter().map(|row| Title { id: row.get("id"), channel_id: row.get("channel_id"), title: row.get("title") });
    Ok(items.collect())
}
