//! Search in the content of messages.

use axum::Json;
use axum::extract::Query;
use deadpool_postgres::Transaction;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio_postgres::Row;
use uuid::Uuid;

use super::cursor::Cursor;
use super::segments::{self, Segment};
use super::tsquery::MessageQuery;
use super::{Searcher, begin, candidates, lexemes, syntax};
use crate::access;
use crate::app::AppState;
use crate::input::SearchText;
use crate::problem::{Problem, Result};

/// The most hits in one answer.
pub const PAGE_SIZE: usize = 20;

/// The query string of [`search`].
#[derive(Deserialize)]
pub struct Parameters {
    q: SearchText,
    #[serde(default)]
    cursor: String,
}

/// The answer of [`search`].
#[derive(Serialize)]
pub struct SearchPage {
    /// The best first.
    pub items: Vec<Hit>,
    /// Whether there were more matches than are ranked.
    pub candidates_capped: bool,
    next_cursor: Option<String>,
}

/// One match.
#[derive(Serialize)]
pub struct Hit {
    kind: &'static str,
    /// The message, without its text.
    pub message: Found,
    segments: Vec<Segment>,
    score: f64,
}

/// Where a match stands.
#[derive(Serialize)]
pub struct Found {
    id: Uuid,
    /// Its channel.
    pub channel_id: Uuid,
    thread_id: Uuid,
    thread_seq: i64,
    author_id: Uuid,
    created_at: Timestamp,
}

/// `GET /search`
pub async fn search(
    app: AppState,
    Searcher(user): Searcher,
    Query(parameters): Query<Parameters>,
) -> Result<Json<SearchPage>> {
    let cursor = match parameters.cursor.as_str() {
        "" => None,
        text => Some(Cursor::decode(text).ok_or_else(|| Problem::Invalid("cursor: is not a next_cursor".into()))?),
    };
    let mut client = app.pool.get().await?;
    let transaction = begin(&mut client).await?;
    if let Some(faulty) = &app.faulty {
        return faulty.search(&transaction, &user, parameters.q.as_str(), cursor.as_ref()).await.map(Json);
    }
    let query = interpret(&transaction, &syntax::parse(parameters.q.as_str())).await?;
    let channels = access::readable_channels(&transaction, &user).await?;
    let page = find(&transaction, &query, &channels, cursor.as_ref()).await?;
    Ok(Json(page))
}

/// The search that a query's terms ask for.
pub async fn interpret(transaction: &Transaction<'_>, terms: &[syntax::Term<'_>]) -> Result<MessageQuery> {
    let texts: Vec<_> = terms.iter().map(|term| term.text).collect();
    let words = lexemes::split(transaction, &texts).await?;
    let terms: Vec<_> = terms.iter().map(|term| term.excluded).zip(words).collect();
    MessageQuery::new(&terms).ok_or_else(|| Problem::Invalid("q: needs a word that is not excluded".into()))
}

/// One page of the matches in `channels`.
pub async fn find(
    transaction: &Transaction<'_>,
    query: &MessageQuery,
    channels: &[Uuid],
    cursor: Option<&Cursor>,
) -> Result<SearchPage> {
    let highest_id = cursor.map_or(Uuid::max(), |cursor| cursor.newest_id);
    let page_of = async |matches: String| {
        let sql = format!("WITH matches AS ({matches})\n{}", include_str!("page.sql"));
        let rows = transaction
            .query(
                &sql,
                &[
                    &query.filter,
                    &channels,
                    &highest_id,
                    &candidates::CAP,
                    &query.wanted,
                    &cursor.map(|cursor| cursor.as_of),
                    &cursor.map(|cursor| cursor.last_score),
                    &cursor.map(|cursor| cursor.last_id),
                    // The extra row tells whether another page follows.
                    &(PAGE_SIZE as i64 + 1),
                    &segments::HEADLINE_OPTIONS,
                ],
            )
            .await?;
        Ok(page(&rows))
    };
    if candidates::are_common(transaction, &query.filter, channels, highest_id).await? {
        let page: SearchPage = page_of(candidates::by_walk()).await?;
        if page.candidates_capped {
            return Ok(page);
        }
    }
    page_of(candidates::by_index()).await
}

fn page(rows: &[Row]) -> SearchPage {
    let next_cursor = (rows.len() > PAGE_SIZE).then(|| {
        let last = &rows[PAGE_SIZE - 1];
        Cursor {
            as_of: last.get("as_of"),
            newest_id: last.get("newest_id"),
            last_score: last.get("score"),
            last_id: last.get("id"),
        }
    });
    SearchPage {
        items: rows.iter().take(PAGE_SIZE).map(Hit::from).collect(),
        candidates_capped: rows.first().is_some_and(|row| row.get("capped")),
        next_cursor: next_cursor.as_ref().map(Cursor::encode),
    }
}

impl From<&Row> for Hit {
    fn from(row: &Row) -> Self {
        Self {
            kind: "message",
            message: Found {
                id: row.get("id"),
                channel_id: row.get("channel_id"),
                thread_id: row.get("thread_id"),
                thread_seq: row.get("thread_seq"),
                author_id: row.get("author_id"),
                created_at: row.get("created_at"),
            },
            segments: segments::split(row.get("headline")),
            score: row.get("score"),
        }
    }
}
