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

use crate::access::rights::Item;
use crate::access::{self, Resource};
use crate::app::AppState;
use crate::auth::{Owner, User};
use crate::bindings::Bindings;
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
    access::require_write(&client, user.id, Resource::Channel(channel_id)).await?;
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
    let rights = access::rights(&client, Some(user.id)).await?;
    access::require_read(&client, &rights, Resource::Thread(id)).await?;
    Ok(Json(fetch(&client, id).await?))
}

/// The query string of [`list`].
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Range {
    after_id: Uuid,
    limit: Limit,
}

/// `GET /channels/{id}/threads`: those that the user may read, by rising id.
pub async fn list(
    app: AppState,
    user: User,
    Path(channel_id): Path<Uuid>,
    Query(range): Query<Range>,
) -> Result<Json<Value>> {
    let client = app.pool.get().await?;
    let rights = access::rights(&client, Some(user.id)).await?;
    let limit = range.limit.get();
    let mut bindings = Bindings::default();
    let sql = format!(
        "SELECT {COLUMNS} FROM threads WHERE channel_id = {} AND id > {} AND {} ORDER BY id LIMIT {}",
        bindings.bind(&channel_id),
        bindings.bind(&range.after_id),
        rights.allow(Item::Thread, &mut bindings),
        bindings.bind(&limit)
    );
    let rows = client.query(&sql, bindings.values()).await?;
    if rows.is_empty() {
        access::require_read(&client, &rights, Resource::Channel(channel_id)).await?;
    }
    let items: Vec<_> = rows.into_iter().map(Thread::from).collect();
    Ok(Json(json!({ "items": items })))
}

/// The body of [`move_post`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    channel_id: Uuid,
}

/// `PUT /threads/{id}/channel`, which takes a post and its replies to another forum.
pub async fn move_post(
    app: AppState,
    _: Owner,
    Path(id): Path<Uuid>,
    Json(Destination { channel_id }): Json<Destination>,
) -> Result<StatusCode> {
    let mut client = app.pool.get().await?;
    let transaction = client.transaction().await?;
    let lock = "SELECT channel_id, title IS NOT NULL AND (SELECT kind = 'forum' FROM channels WHERE id = $2) AS fits
                FROM threads WHERE id = $1 AND EXISTS (SELECT FROM channels WHERE id = $2) FOR UPDATE";
    let before = transaction.query_opt(lock, &[&id, &channel_id]).await?.ok_or(Problem::NotFound)?;
    if !before.get::<_, bool>("fits") {
        return Err(Problem::Conflict("only a post can move, and only to a forum"));
    }
    for sql in [
        "UPDATE threads SET channel_id = $2 WHERE id = $1",
        "UPDATE messages SET channel_id = $2 WHERE thread_id = $1",
        "UPDATE own_only SET channel_id = $2 WHERE message_id IN (SELECT id FROM messages WHERE thread_id = $1)",
    ] {
        transaction.execute(sql, &[&id, &channel_id]).await?;
    }
    transaction.commit().await?;
    if let Some(faulty) = &app.faulty {
        faulty.after_move(id, before.get("channel_id")).await;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn fetch(client: &Client, id: Uuid) -> Result<Thread> {
    let sql = format!("SELECT {COLUMNS} FROM threads WHERE id = $1");
    Ok(client.query_one(&sql, &[&id]).await?.into())
}
