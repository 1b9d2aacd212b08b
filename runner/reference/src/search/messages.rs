//! Search in the content of messages.

use axum::Json;
use axum::extract::Query;
use serde::Deserialize;

use super::cursor::Cursor;
use super::page::{SearchPage, find, interpret};
use super::{Searcher, begin, syntax};
use crate::access;
use crate::app::AppState;
use crate::input::SearchText;
use crate::problem::{Problem, Result};

/// The query string of [`search`].
#[derive(Deserialize)]
pub struct Parameters {
    q: SearchText,
    #[serde(default)]
    cursor: String,
}

/// `GET /search`
pub async fn search(
    app: AppState,
    searcher: Searcher,
    Query(parameters): Query<Parameters>,
) -> Result<Json<SearchPage>> {
    let cursor = match parameters.cursor.as_str() {
        "" => None,
        text => Some(Cursor::decode(text).ok_or_else(|| Problem::Invalid("cursor: is not a next_cursor".into()))?),
    };
    let mut client = app.pool.get().await?;
    let transaction = begin(&mut client).await?;
    if let Some(faulty) = &app.faulty {
        return faulty.search(&transaction, &searcher, parameters.q.as_str(), cursor.as_ref()).await.map(Json);
    }
    let query = interpret(&transaction, &syntax::parse(parameters.q.as_str())).await?;
    let rights = access::rights(&transaction, searcher.id()).await?;
    let page = find(&transaction, &query, &rights, cursor.as_ref()).await?;
    Ok(Json(page))
}
