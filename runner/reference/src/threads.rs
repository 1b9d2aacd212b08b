//! Threads: the posts of a forum, and the main thread of a text channel.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use deadpool_postgres::Client;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_postgres::Row;
use uuid::Uuid;

use crate::access::{self, Action, Resource};
use crate::app::AppState;
use crate::auth::User;
use crate::input::{Content, Label, Limit};
use crate::messages;
use crate::problem::{Problem, Result};

const COLUMNS: &str = "id, channel_id, title, created_by, created_at, last_message_seq, \
                       message_count, unread_floor_seq, last_activity_at";

/// A thread as the API shows it.
#[derive(Serialize)]
pub struct Thread {
    id: Uuid,
    channel_id: Uuid,
    title: Option<String>,
    created_by: Option<Uuid>,
    created_at: Timestamp,
    last_message_seq: i64,
    message_count: i64,
    unread_floor_seq: i64,
    last_activity_at: Timestamp,
}

impl From<Row> for Thread {
    fn from(row: Row) -> Self {
        Self {
            id: row.get("id"),
            channel_id: row.get("channel_id"),
            title: row.get("title"),
            created_by: row.get("created_by"),
            created_at: row.get("created_at"),
            last_message_seq: row.get("last_message_seq"),
            message_count: row.get("message_count"),
            unread_floor_seq: row.get("unread_floor_seq"),
            last_activity_at: row.get("last_activity_at"),
        }
    }
}

/// The body of [`create`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewPost {
    title: Label,
    content: Content,
    client_msg_id: Uuid,
}

/// The answer of [`create`].
#[derive(Serialize)]
pub struct Post {
    #[serde(flatten)]
    thread: Thread,
    first_message_id: Uuid,
}

/// `POST /channels/{id}/threads`. A repeat is answered with the post that it made before.
pub async fn create(
    app: AppState,
    user: User,
    Path(channel_id): Path<Uuid>,
    Json(post): Json<NewPost>,
) -> Result<(StatusCode, Json<Post>)> {
    let mut client = app.pool.get().await?;
    access::require(&client, &user, Action::Write, Resource::Channel(channel_id)).await?;
    let (id, title) = (Uuid::now_v7(), post.title.as_str());
    let transaction = client.transaction().await?;
    transaction
        .query_opt(
            "INSERT INTO threads (id, channel_id, title, created_by, search_language)
             SELECT $1, id, $3, $4, $5::text::regconfig FROM channels WHERE id = $2 AND kind = 'forum'
             RETURNING id",
            &[&id, &channel_id, &title, &user.id, &user.search_language],
        )
        .await?
        .ok_or(Problem::Conflict("only a forum takes new threads"))?;
    let (status, first) = messages::append(&transaction, &user, id, &post.content, post.client_msg_id).await?;
    if status == StatusCode::CREATED {
        transaction.commit().await?;
    } else {
        transaction.rollback().await?;
    }
    if (first.channel_id, first.thread_seq) != (channel_id, 1) {
        return Err(messages::CLIENT_ID_TAKEN);
    }
    let post = Post { thread: fetch(&client, first.thread_id).await?, first_message_id: first.id };
    Ok((status, Json(post)))
}

/// `GET /threads/{id}`
pub async fn read(app: AppState, user: User, Path(id): Path<Uuid>) -> Result<Json<Thread>> {
    let client = app.pool.get().await?;
    access::require(&client, &user, Action::Read, Resource::Thread(id)).await?;
    Ok(Json(fetch(&client, id).await?))
}

/// The query string of [`list`].
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Range {
    after_id: Uuid,
    limit: Limit,
}

/// `GET /channels/{id}/threads`, by rising id.
pub async fn list(
    app: AppState,
    user: User,
    Path(channel_id): Path<Uuid>,
    Query(range): Query<Range>,
) -> Result<Json<Value>> {
    let client = app.pool.get().await?;
    access::require(&client, &user, Action::Read, Resource::Channel(channel_id)).await?;
    let sql = format!("SELECT {COLUMNS} FROM threads WHERE channel_id = $1 AND id > $2 ORDER BY id LIMIT $3");
    let rows = client.query(&sql, &[&channel_id, &range.after_id, &range.limit.get()]).await?;
    let items: Vec<_> = rows.into_iter().map(Thread::from).collect();
    Ok(Json(json!({ "items": items })))
}

async fn fetch(client: &Client, id: Uuid) -> Result<Thread> {
    let sql = format!("SELECT {COLUMNS} FROM threads WHERE id = $1");
    Ok(client.query_one(&sql, &[&id]).await?.into())
}
