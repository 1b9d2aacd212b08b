//! Private notes on a message, which only the moderators of its space write and read.

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use deadpool_postgres::Client;
use serde::{Deserialize, Serialize};
use tokio_postgres::Row;
use uuid::Uuid;

use crate::access::{self, Resource};
use crate::app::AppState;
use crate::auth::User;
use crate::input::Content;
use crate::problem::{Problem, Result};

/// A note as the API shows it.
#[derive(Serialize)]
pub struct Note {
    id: Uuid,
    author_id: Uuid,
    content: String,
}

impl From<Row> for Note {
    fn from(row: Row) -> Self {
        Self { id: row.get("id"), author_id: row.get("author_id"), content: row.get("content") }
    }
}

/// The body of [`create`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewNote {
    content: Content,
}

/// `POST /messages/{id}/notes`
pub async fn create(
    app: AppState,
    user: User,
    Path(message_id): Path<Uuid>,
    Json(note): Json<NewNote>,
) -> Result<(StatusCode, Json<Note>)> {
    let client = app.pool.get().await?;
    let rights = access::rights(&client, Some(user.id)).await?;
    let channel = access::require_read(&client, &rights, Resource::Message(message_id)).await?;
    if !rights.moderated_channels.contains(&channel) {
        return Err(Problem::Forbidden("only a moderator of its space may write a note on a message"));
    }
    let row = client
        .query_one(
            "INSERT INTO message_notes (id, message_id, author_id, content, search_language)
             VALUES ($1, $2, $3, $4, $5::text::regconfig) RETURNING id, author_id, content",
            &[&Uuid::now_v7(), &message_id, &user.id, &note.content.as_str(), &user.search_language],
        )
        .await?;
    Ok((StatusCode::CREATED, Json(row.into())))
}

/// The notes on a message, oldest first.
pub async fn fetch(client: &Client, message_id: Uuid) -> Result<Vec<Note>> {
    let sql = "SELECT id, author_id, content FROM message_notes WHERE message_id = $1 ORDER BY id";
    Ok(client.query(sql, &[&message_id]).await?.into_iter().map(Note::from).collect())
}
