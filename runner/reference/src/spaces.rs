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
    tenant_id: Option<Uuid>,
}

/// `POST /spaces`
pub async fn create(app: AppState, _: Owner, Json(space): Json<NewSpace>) -> Result<(StatusCode, Json<Value>)> {
    let (id, name) = (Uuid::now_v7(), space.name.as_str());
    let client = app.pool.get().await?;
    let sql = "INSERT INTO spaces (id, name, tenant_id) VALUES ($1, $2, $3)";
    client.execute(sql, &[&id, &name, &space.tenant_id]).await?;
    Ok((StatusCode::CREATED, Json(json!({ "id": id, "name": name }))))
}

/// The body of [`update`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpaceChange {
    audience: Audience,
}

#[derive(Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Audience {
    Granted,
    SignedIn,
    Everybody,
}

/// `PATCH /spaces/{id}`
pub async fn update(
    app: AppState,
    _: Owner,
    Path(id): Path<Uuid>,
    Json(change): Json<SpaceChange>,
) -> Result<StatusCode> {
    let client = app.pool.get().await?;
    let sql = "UPDATE spaces SET audience = $2 WHERE id = $1 RETURNING id";
    client.query_opt(sql, &[&id, &change.audience.to_string()]).await?.ok_or(Problem::NotFound)?;
    Ok(StatusCode::NO_CONTENT)
}

/// The body of [`create_channel`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewChannel {
    name: Label,
    kind: Kind,
    /// The two users of a direct channel.
    between: Option<[Uuid; 2]>,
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
    let access = if channel.between.is_some() { "direct" } else { "space" };
    let members = channel.between.map(Vec::from);
    let client = app.pool.get().await?;
    client
        .query_opt(
            "WITH channel AS (
                 INSERT INTO channels (id, space_id, name, kind, access)
                 SELECT $1, id, $3, $4, $6 FROM spaces WHERE id = $2
                 RETURNING id, kind
             ), main_thread AS (
                 INSERT INTO threads (id, channel_id) SELECT $5, id FROM channel WHERE kind = 'text'
             ), members AS (
                 INSERT INTO channel_members (channel_id, user_id) SELECT DISTINCT id, unnest($7::uuid[]) FROM channel
             )
             SELECT id FROM channel",
            &[&id, &space_id, &name, &kind, &main_thread_id, &access, &members],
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

/// The body of [`update_channel`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelChange {
    private: bool,
}

/// `PATCH /channels/{id}`
pub async fn update_channel(
    app: AppState,
    _: Owner,
    Path(id): Path<Uuid>,
    Json(change): Json<ChannelChange>,
) -> Result<StatusCode> {
    let access = if change.private { "private" } else { "space" };
    let client = app.pool.get().await?;
    let sql = "UPDATE channels SET access = CASE access WHEN 'direct' THEN access ELSE $2 END
               WHERE id = $1 RETURNING access";
    let row = client.query_opt(sql, &[&id, &access]).await?.ok_or(Problem::NotFound)?;
    if row.get::<_, &str>("access") != access {
        return Err(Problem::Conflict("a direct channel stays direct"));
    }
    Ok(StatusCode::NO_CONTENT)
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
