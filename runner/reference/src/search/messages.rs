//! Search in the content of messages.

use axum::Json;
use axum::extract::Query;
use deadpool_postgres::Transaction;
use serde::Deserialize;

use super::cursor::Cursor;
use super::filter::Filter;
use super::page::{SearchPage, find, find_similar, interpret};
use super::{Searcher, Subject, begin, syntax};
use crate::app::AppState;
use crate::input::{Content, SearchText, Text};
use crate::problem::{Problem, Result};

/// The query string of [`search`], apart from its [`Filter`].
#[derive(Deserialize)]
pub struct Parameters {
    q: String,
    #[serde(default)]
    cursor: String,
    /// Whether the answer counts the matches.
    #[serde(default)]
    counts: bool,
    /// Whether to find the messages that are most like `q`, in place of its matches.
    #[serde(default)]
    similar: bool,
}

/// `GET /search`
pub async fn search(
    app: AppState,
    searcher: Searcher,
    Query(parameters): Query<Parameters>,
    Query(filter): Query<Filter>,
) -> Result<Json<SearchPage>> {
    let mut client = app.pool.get().await?;
    let transaction = begin(&mut client).await?;
    let mut page = if parameters.similar {
        similar(&app, &transaction, &searcher, &checked(&parameters.q)?, &filter).await?
    } else {
        matching(&app, &transaction, &searcher, &parameters, &filter).await?
    };
    page.counts = page.counts.filter(|_| parameters.counts);
    Ok(Json(page))
}

async fn matching(
    app: &AppState,
    transaction: &Transaction<'_>,
    searcher: &Searcher,
    parameters: &Parameters,
    filter: &Filter,
) -> Result<SearchPage> {
    if let Some(faulty) = &app.faulty
        && let Some(page) = faulty.everything(transaction, &parameters.q).await?
    {
        return Ok(page);
    }
    let text: SearchText = checked(&parameters.q)?;
    let cursor = match parameters.cursor.as_str() {
        "" => None,
        text => Some(Cursor::decode(text).ok_or_else(|| Problem::Invalid("cursor: is not a next_cursor".into()))?),
    };
    if let Some(faulty) = &app.faulty {
        return faulty.search(transaction, searcher, text.as_str(), filter, cursor.as_ref()).await;
    }
    let query = interpret(transaction, &syntax::parse(text.as_str())).await?;
    let rights = searcher.rights_on(Subject::Messages, app, transaction).await?;
    find(transaction, &query, filter, &rights, cursor.as_ref()).await
}

async fn similar(
    app: &AppState,
    transaction: &Transaction<'_>,
    searcher: &Searcher,
    text: &Content,
    filter: &Filter,
) -> Result<SearchPage> {
    let rights = searcher.rights_on(Subject::Messages, app, transaction).await?;
    find_similar(transaction, text.as_str(), filter, &rights).await
}

fn checked<const MAX: usize>(q: &str) -> Result<Text<MAX>> {
    Text::try_from(q.to_owned()).map_err(|rule| Problem::Invalid(format!("q: {rule}")))
}
