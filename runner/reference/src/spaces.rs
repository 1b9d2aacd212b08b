//! The owner's routes for spaces, their channels and who may use them.

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::app::AppState;
use crate::auth::Owner;
use crate::input::Label;
use crate::problem::{Problem, Result};

/// The body of [`create`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewSpace {
    name: Label,
}

/// `POST /spaces`
pub async fn create(app: AppState, _: Owner, Json(space): Json<NewSpace>) -> Result<(StatusCode, Json<Value>)> {
    let (id, name) = (Uuid::now_v7(), space.name.as_str());
    let client = app.pool.get().await?;
    let sql = "INSERT INTO spaces (id, name) VALUES ($1, $2)";
    client.execute(sql, &[&id, &name]).await?;
    Ok((StatusCode::CREATED, Json(json!({ "id": id, "name": name }))))
}

/// The body of [`create_channel`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewChannel {
    name: Label,
    kind: Kind,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Text,
    Forum,
}

/// `POST /spaces/{id}/channels`
pub async fn create_channel(
    app: AppState,
    _: Owner,
    Path(space_id): Path<Uuid>,
    Json(channel): Json<NewChannel>,
) -> Result<(StatusCode, Json<Value>)> {
    let (id, name) = (Uuid::now_v7(), channel.name.as_str());
    let (kind, main_thread_id) = match channel.kind {
        Kind::Text => ("text", Some(Uuid::now_v7())),
        Kind::Forum => ("forum", None),
    };
    let client = app.pool.get().await?;
    client
        .query_opt(
            "WITH channel AS (
                 INSERT INTO channels (id, space_id, name, kind)
                 SELECT $1, id, $3, $4 FROM spaces WHERE id = $2
                 RETURNING id, kind
             ), main_thread AS (
                 INSERT INTO threads (id, channel_id) SELECT $5, id FROM channel WHERE kind = 'text'
             )
             SELECT id FROM channel",
            &[&id, &space_id, &name, &kind, &main_thread_id],
        )
        .await?
        .ok_or(Problem::NotFound)?;
    let channel = json!({
        "id": id,
        "space_id": space_id,
        "name": name,
        "kind": kind,
        "main_thread_id": main_thread_id,
    });
    Ok((StatusCode::CREATED, Json(channel)))
}

/// The body of [`grant`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewGrant {
    level: Level,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Read,
    Write,
}

/// `PUT /spaces/{id}/grants/{user_id}`
pub async fn grant(
    app: AppState,
    _: Owner,
    Path((space_id, user_id)): Path<(Uuid, Uuid)>,
    Json(grant): Json<NewGrant>,
) -> Result<Json<Value>> {
    let level = match grant.level {
        Level::Read => "read",
        Level::Write => "write",
    };
    let client = app.pool.get().await?;
    client
        .query_opt(
            "INSERT INTO grants (user_id, space_id, level)
             SELECT users.id, spaces.id, $3 FROM users, spaces WHERE users.id = $1 AND spaces.id = $2
             ON CONFLICT (user_id, space_id) DO UPDATE SET level = excluded.level
             RETURNING level",
            &[&user_id, &space_id, &level],
        )
        .await?
        .ok_or(Problem::NotFound)?;
    Ok(Json(json!({ "space_id": space_id, "user_id": user_id, "level": level })))
}

/// `DELETE /spaces/{id}/grants/{user_id}`, which also succeeds where there is no grant.
pub async fn revoke(app: AppState, _: Owner, Path((space_id, user_id)): Path<(Uuid, Uuid)>) -> Result<StatusCode> {
    let client = app.pool.get().await?;
    let sql = "DELETE FROM grants WHERE user_id = $1 AND space_id = $2";
    client.execute(sql, &[&user_id, &space_id]).await?;
    Ok(StatusCode::NO_CONTENT)
}
