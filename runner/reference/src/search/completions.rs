//! Completes a word from the titles that a user may read.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::Query;
use serde::Serialize;

use super::titles::{self, Parameters};
use super::{Searcher, Subject, begin};
use crate::app::AppState;
use crate::problem::Result;

/// The answer of [`complete`].
#[derive(Serialize)]
pub struct Completions {
    words: BTreeSet<String>,
}

/// `GET /search/completions`: the words that start with `q` in the titles which it finds.
pub async fn complete(
    app: AppState,
    searcher: Searcher,
    Query(parameters): Query<Parameters>,
) -> Result<Json<Completions>> {
    let mut client = app.pool.get().await?;
    let transaction = begin(&mut client).await?;
    let rights = searcher.rights_on(Subject::Completions, &app, &transaction).await?;
    let start = parameters.q.as_str().to_lowercase();
    let found = titles::find(&transaction, &start, &rights).await?;
    let words = found.iter().flat_map(|found| found.title.split_whitespace()).map(str::to_lowercase);
    Ok(Json(Completions { words: words.filter(|word| word.starts_with(&start)).collect() }))
}
