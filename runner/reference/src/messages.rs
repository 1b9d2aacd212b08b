//! Writing and reading messages.
//!
//! Whatever changes both a thread and a message locks the thread first, which rules out deadlocks.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use deadpool_postgres::{Client, GenericClient, Transaction};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_postgres::Row;
use uuid::Uuid;

use crate::access::rights::Item;
use crate::access::{self, Resource};
use crate::app::AppState;
use crate::auth::User;
use crate::bindings::Bindings;
use crate::fault::{Change, Faulty};
use crate::input::{Content, Limit};
use crate::notes::{self, Note};
use crate::problem::{Problem, Result};

/// The answer to a `client_msg_id` that is known, but not from the same request.
pub const CLIENT_ID_TAKEN: Problem = Problem::Conflict("you used this client_msg_id somewhere else");

const COLUMNS: &str = "id, channel_id, thread_id, thread_seq, author_id, client_msg_id, \
                       content_md, created_at, edited_at, deleted_at, version";

/// A message as the API shows it.
#[derive(Serialize)]
pub struct Message {
    /// A UUIDv7.
    pub id: Uuid,
    /// The channel of its thread.
    pub channel_id: Uuid,
    /// Its thread.
    pub thread_id: Uuid,
    /// Its place in the thread, from 1 and without gaps.
    pub thread_seq: i64,
    author_id: Uuid,
    client_msg_id: Uuid,
    content: String,
    created_at: Timestamp,
    edited_at: Option<Timestamp>,
    deleted: bool,
    version: i32,
    /// Only [`read`] fills them in, for a moderator.
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<Vec<Note>>,
}

impl From<Row> for Message {
    fn from(row: Row) -> Self {
        Self {
            id: row.get("id"),
            channel_id: row.get("channel_id"),
            thread_id: row.get("thread_id"),
            thread_seq: row.get("thread_seq"),
            author_id: row.get("author_id"),
            client_msg_id: row.get("client_msg_id"),
            content: row.get("content_md"),
            created_at: row.get("created_at"),
            edited_at: row.get("edited_at"),
            deleted: row.get::<_, Option<Timestamp>>("deleted_at").is_some(),
            version: row.get("version"),
            notes: None,
        }
    }
}

/// Adds a message to a thread and answers 201. If the author has used `client_msg_id` before, it
/// answers 200 with that message, and the caller must roll back to give up the sequence number.
pub async fn append(
    transaction: &Transaction<'_>,
    author: &User,
    thread_id: Uuid,
    content: &Content,
    client_msg_id: Uuid,
) -> Result<(StatusCode, Message)> {
    transaction
        .execute(
            "UPDATE threads
             SET last_message_seq = last_message_seq + 1, unread_floor_seq = last_message_seq + 1,
                 message_count = message_count + 1, last_activity_at = clock_timestamp()
             WHERE id = $1",
            &[&thread_id],
        )
        .await?;
    // Drawn under the thread's lock, so that ids rise with `thread_seq`.
    let id = Uuid::now_v7();
    let sql = format!(
        "INSERT INTO messages (id, channel_id, thread_id, thread_seq, author_id, client_msg_id,
                               content_md, content_sha256, search_language, created_at)
         SELECT $1, channel_id, id, last_message_seq, $3, $4,
                $5, sha256(convert_to($5, 'UTF8')), $6::text::regconfig, last_activity_at
         FROM threads WHERE id = $2
         ON CONFLICT (author_id, client_msg_id) DO NOTHING
         RETURNING {COLUMNS}"
    );
    let (text, language) = (content.as_str(), author.search_language);
    let inserted =
        transaction.query_opt(&sql, &[&id, &thread_id, &author.id, &client_msg_id, &text, &language]).await?;
    if let Some(row) = inserted {
        announce(transaction, id).await?;
        return Ok((StatusCode::CREATED, row.into()));
    }
    let sql = format!("SELECT {COLUMNS} FROM messages WHERE author_id = $1 AND client_msg_id = $2");
    let earlier = transaction.query_one(&sql, &[&author.id, &client_msg_id]).await?;
    Ok((StatusCode::OK, earlier.into()))
}

/// Tells those who listen that a message has changed, once the transaction commits.
async fn announce(client: &impl GenericClient, id: Uuid) -> Result<()> {
    let sql = "SELECT pg_notify('message_changes', json_build_object('message_id', $1::uuid)::text)";
    Ok(client.execute(sql, &[&id]).await.map(drop)?)
}

/// The body of [`create`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    content: Content,
    client_msg_id: Uuid,
}

/// `POST /threads/{id}/messages`. A repeat is answered with the message that it made before.
pub async fn create(
    app: AppState,
    user: User,
    Path(thread_id): Path<Uuid>,
    Json(new): Json<NewMessage>,
) -> Result<(StatusCode, Json<Message>)> {
    let mut client = app.pool.get().await?;
    access::require_write(&client, user.id, Resource::Thread(thread_id)).await?;
    let transaction = client.transaction().await?;
    let has = |fault: fn(&Faulty) -> bool| app.faulty.as_ref().is_some_and(fault);
    let client_msg_id = if has(Faulty::doubles_writes) { Uuid::now_v7() } else { new.client_msg_id };
    let (status, message) = append(&transaction, &user, thread_id, &new.content, client_msg_id).await?;
    if status == StatusCode::CREATED && !has(Faulty::loses_write) {
        transaction.commit().await?;
    } else {
        transaction.rollback().await?;
    }
    if status != StatusCode::CREATED && has(Faulty::announces_repeats) {
        announce(&client, message.id).await?;
    }
    if message.thread_id != thread_id {
        return Err(CLIENT_ID_TAKEN);
    }
    Ok((status, Json(message)))
}

/// The query string of [`list`].
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Range {
    after_seq: i64,
    limit: Limit,
}

/// `GET /threads/{id}/messages`: those that the user may read, in order, deleted ones included.
pub async fn list(
    app: AppState,
    user: User,
    Path(thread_id): Path<Uuid>,
    Query(range): Query<Range>,
) -> Result<Json<Value>> {
    let client = app.pool.get().await?;
    let rights = access::rights(&client, Some(user.id)).await?;
    let limit = range.limit.get();
    let mut bindings = Bindings::default();
    let sql = format!(
        "SELECT {COLUMNS} FROM messages WHERE thread_id = {} AND thread_seq > {} AND {} ORDER BY thread_seq LIMIT {}",
        bindings.bind(&thread_id),
        bindings.bind(&range.after_seq),
        rights.allow(Item::Message, &mut bindings),
        bindings.bind(&limit)
    );
    let rows = client.query(&sql, bindings.values()).await?;
    if rows.is_empty() {
        access::require_read(&client, &rights, Resource::Thread(thread_id)).await?;
    }
    let items: Vec<_> = rows.into_iter().map(Message::from).collect();
    Ok(Json(json!({ "items": items })))
}

/// `GET /messages/{id}`
pub async fn read(app: AppState, user: User, Path(id): Path<Uuid>) -> Result<Json<Message>> {
    let client = app.pool.get().await?;
    let rights = access::rights(&client, Some(user.id)).await?;
    let channel = access::require_read(&client, &rights, Resource::Message(id)).await?;
    let mut message = fetch(&client, id).await?;
    if rights.moderated_channels.contains(&channel) {
        message.notes = Some(notes::fetch(&client, id).await?);
    }
    Ok(Json(message))
}

/// The body of [`edit`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    content: Content,
}

/// `PATCH /messages/{id}`
pub async fn edit(app: AppState, user: User, Path(id): Path<Uuid>, Json(edit): Json<Edit>) -> Result<Json<Message>> {
    let mut client = app.pool.get().await?;
    fetch_own(&client, &user, id).await?;
    if let Some(faulty) = &app.faulty {
        faulty.before(Change::Edit, &client, id).await?;
    }
    let sql = format!(
        "UPDATE messages
         SET content_md = $2, content_sha256 = sha256(convert_to($2, 'UTF8')),
             search_language = $3::text::regconfig, edited_at = now(), version = version + 1
         WHERE id = $1 AND deleted_at IS NULL
         RETURNING {COLUMNS}"
    );
    let transaction = client.transaction().await?;
    let row = transaction
        .query_opt(&sql, &[&id, &edit.content.as_str(), &user.search_language])
        .await?
        .ok_or(Problem::Conflict("the message is deleted"))?;
    announce(&transaction, id).await?;
    transaction.commit().await?;
    Ok(Json(row.into()))
}

/// `DELETE /messages/{id}`, which empties the row and keeps it. A repeat changes nothing.
pub async fn delete(app: AppState, user: User, Path(id): Path<Uuid>) -> Result<StatusCode> {
    let mut client = app.pool.get().await?;
    let thread_id = fetch_own(&client, &user, id).await?.thread_id;
    if let Some(faulty) = &app.faulty {
        faulty.before(Change::Delete, &client, id).await?;
    }
    let transaction = client.transaction().await?;
    let lock = "SELECT FROM threads WHERE id = $1 FOR NO KEY UPDATE";
    transaction.execute(lock, &[&thread_id]).await?;
    let deleted = transaction
        .execute(
            "WITH deleted AS (
                 UPDATE messages
                 SET content_md = '', content_sha256 = sha256(''), deleted_at = now(),
                     deleted_by = $2, version = version + 1
                 WHERE id = $1 AND deleted_at IS NULL
                 RETURNING thread_id
             )
             UPDATE threads SET message_count = message_count - 1 FROM deleted WHERE id = thread_id",
            &[&id, &user.id],
        )
        .await?;
    if deleted > 0 {
        announce(&transaction, id).await?;
    }
    transaction.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn fetch(client: &Client, id: Uuid) -> Result<Message> {
    let sql = format!("SELECT {COLUMNS} FROM messages WHERE id = $1");
    Ok(client.query_opt(&sql, &[&id]).await?.ok_or(Problem::NotFound)?.into())
}

/// The message, if the user wrote it and may still write in its channel.
async fn fetch_own(client: &Client, user: &User, id: Uuid) -> Result<Message> {
    let message = fetch(client, id).await?;
    if message.author_id == user.id && access::may_write(client, user.id, message.channel_id).await? {
        return Ok(message);
    }
    access::require_write(client, user.id, Resource::Message(id)).await?;
    Err(Problem::Forbidden("only its author may change a message"))
}
