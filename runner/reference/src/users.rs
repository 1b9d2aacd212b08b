//! Users: their creation, their enrollment and their profile.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_postgres::Row;
use uuid::Uuid;

use crate::app::AppState;
use crate::auth::{Owner, User, new_secret, sha256};
use crate::input::Label;
use crate::problem::{Problem, Result};

/// The body of [`create`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    name: Label,
    email: Label,
}

/// `POST /users`
pub async fn create(app: AppState, _: Owner, Json(user): Json<NewUser>) -> Result<(StatusCode, Json<Value>)> {
    let (name, email) = (user.name.as_str(), user.email.as_str());
    if !email.contains('@') {
        return Err(Problem::Invalid("email: must contain @".into()));
    }
    let (id, code) = (Uuid::now_v7(), new_secret());
    let client = app.pool.get().await?;
    client
        .query_opt(
            "INSERT INTO users (id, name, email, enrollment_code_sha256) VALUES ($1, $2, $3, $4)
             ON CONFLICT (email) DO NOTHING RETURNING id",
            &[&id, &name, &email, &sha256(&code)],
        )
        .await?
        .ok_or(Problem::Conflict("another user has this email address"))?;
    let created = json!({ "id": id, "enrollment_code": code });
    Ok((StatusCode::CREATED, Json(created)))
}

/// The body of [`enroll`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Enrollment {
    code: String,
}

/// `POST /enrollments`, which trades a code for a token, once.
pub async fn enroll(app: AppState, Json(enrollment): Json<Enrollment>) -> Result<(StatusCode, Json<Value>)> {
    let token = new_secret();
    let client = app.pool.get().await?;
    client
        .query_opt(
            "UPDATE users SET enrollment_code_sha256 = NULL, token_sha256 = $2
             WHERE enrollment_code_sha256 = $1 RETURNING id",
            &[&sha256(&enrollment.code), &sha256(&token)],
        )
        .await?
        .ok_or(Problem::Unauthorized)?;
    Ok((StatusCode::CREATED, Json(json!({ "token": token }))))
}

/// What users see of themselves.
#[derive(Serialize)]
pub struct Profile {
    id: Uuid,
    name: String,
    email: String,
    locale: String,
}

impl From<Row> for Profile {
    fn from(row: Row) -> Self {
        Self { id: row.get("id"), name: row.get("name"), email: row.get("email"), locale: row.get("locale") }
    }
}

/// `GET /me`
pub async fn profile(app: AppState, user: User) -> Result<Json<Profile>> {
    let client = app.pool.get().await?;
    let sql = "SELECT id, name, email, locale FROM users WHERE id = $1";
    Ok(Json(client.query_one(sql, &[&user.id]).await?.into()))
}

/// The body of [`update_profile`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileChange {
    locale: Locale,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Locale {
    De,
    En,
}

/// `PATCH /me`. What the user wrote before keeps its language.
pub async fn update_profile(app: AppState, user: User, Json(change): Json<ProfileChange>) -> Result<Json<Profile>> {
    let locale = match change.locale {
        Locale::De => "de",
        Locale::En => "en",
    };
    let client = app.pool.get().await?;
    let sql = "UPDATE users SET locale = $2 WHERE id = $1 RETURNING id, name, email, locale";
    let row = client.query_one(sql, &[&user.id, &locale]).await?;
    Ok(Json(row.into()))
}
