//! The owner's routes that set a rule with PUT and lift it with DELETE. Both can be repeated.

use std::sync::Arc;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::{MethodRouter, put};
use tokio_postgres::types::ToSql;
use uuid::Uuid;

use crate::access::model::OPENED_POST;
use crate::app::{App, AppState};
use crate::auth::Owner;
use crate::problem::{Problem, Result};

/// The routes of a rule that is one row of `table`. The ids in the path are its `columns`.
pub fn row(table: &'static str, columns: &'static str) -> MethodRouter<Arc<App>> {
    insert(table, columns).delete(async move |app: AppState, _: Owner, Path(ids): Path<Vec<Uuid>>| {
        execute(&app, &format!("DELETE FROM {table} WHERE ({columns}) = ({})", placeholders(&ids)), &ids).await?;
        Result::Ok(StatusCode::NO_CONTENT)
    })
}

/// The PUT of [`row`] alone.
pub fn insert(table: &'static str, columns: &'static str) -> MethodRouter<Arc<App>> {
    put(async move |app: AppState, _: Owner, Path(ids): Path<Vec<Uuid>>| {
        let sql = format!("INSERT INTO {table} ({columns}) VALUES ({}) ON CONFLICT DO NOTHING", placeholders(&ids));
        execute(&app, &sql, &ids).await?;
        Result::Ok(StatusCode::NO_CONTENT)
    })
}

/// `DELETE /messages/{id}/shares/{user_id}`
pub async fn unshare(app: AppState, _: Owner, Path((id, user_id)): Path<(Uuid, Uuid)>) -> Result<StatusCode> {
    let removed = execute(&app, "DELETE FROM shares WHERE message_id = $1 AND user_id = $2", &[id, user_id]).await?;
    if let Some(faulty) = app.faulty.as_ref().filter(|_| removed > 0) {
        faulty.after_unshare(id, user_id).await;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// `PUT /messages/{id}/own-only`
pub async fn make_own_only(app: AppState, _: Owner, Path(id): Path<Uuid>) -> Result<StatusCode> {
    // The lock waits for a move of the message, so that the channel is never the one it has left.
    let sql = format!(
        "WITH message AS (SELECT id, author_id, channel_id, {OPENED_POST} FROM messages WHERE id = $1 FOR SHARE),
              rule AS (INSERT INTO own_only TABLE message ON CONFLICT DO NOTHING)
         SELECT FROM message"
    );
    match execute(&app, &sql, &[id]).await? {
        0 => Err(Problem::NotFound),
        _ => Ok(StatusCode::NO_CONTENT),
    }
}

/// `DELETE /messages/{id}/own-only`
pub async fn publish(app: AppState, _: Owner, Path(id): Path<Uuid>) -> Result<StatusCode> {
    execute(&app, "DELETE FROM own_only WHERE message_id = $1", &[id]).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn placeholders(ids: &[Uuid]) -> String {
    Vec::from_iter((1..=ids.len()).map(|number| format!("${number}"))).join(", ")
}

/// Runs a statement, and returns the number of its rows.
async fn execute(app: &App, sql: &str, ids: &[Uuid]) -> Result<u64> {
    let client = app.pool.get().await?;
    let values = Vec::from_iter(ids.iter().map(|id| id as &(dyn ToSql + Sync)));
    Ok(client.execute(&client.prepare_cached(sql).await?, &values).await?)
}
