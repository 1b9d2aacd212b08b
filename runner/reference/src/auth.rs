//! Who is calling: the owner or a user, by bearer token.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::app::App;
use crate::problem::{Problem, Result};

/// Proof that the request carries the owner's token.
pub struct Owner;

/// The enrolled user whose token the request carries.
pub struct User {
    /// The user's id.
    pub id: Uuid,
    /// The text search configuration for what this user writes.
    pub search_language: &'static str,
}

enum Caller {
    Owner,
    User(User),
}

impl FromRequestParts<Arc<App>> for Owner {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self> {
        match identify(request, app).await? {
            Caller::Owner => Ok(Self),
            Caller::User(_) => Err(Problem::Forbidden("only the owner may do this")),
        }
    }
}

impl FromRequestParts<Arc<App>> for User {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self> {
        match identify(request, app).await? {
            Caller::User(user) => Ok(user),
            Caller::Owner => Err(Problem::Forbidden("this takes a user's token")),
        }
    }
}

/// A new token or enrollment code. Its 256 random bits make a salt or a slow hash needless.
pub fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// The digest that is stored and compared in place of a secret.
pub fn sha256(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

async fn identify(request: &Parts, app: &App) -> Result<Caller> {
    let digest = request
        .headers
        .get(AUTHORIZATION)
        .and_then(|value| str::from_utf8(value.as_bytes()).ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| sha256(token.trim()))
        .ok_or(Problem::Unauthorized)?;
    // The time that comparing digests takes says nothing about the token.
    if digest == app.owner_token_sha256 {
        return Ok(Caller::Owner);
    }
    let client = app.pool.get().await?;
    let row = client
        .query_opt("SELECT id, locale FROM users WHERE token_sha256 = $1", &[&digest])
        .await?
        .ok_or(Problem::Unauthorized)?;
    Ok(Caller::User(User {
        id: row.get("id"),
        search_language: match row.get("locale") {
            "de" => "german",
            _ => "english",
        },
    }))
}
