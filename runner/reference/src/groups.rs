//! The owner's routes that create sets of users: groups and tenants.

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::app::{App, AppState};
use crate::auth::Owner;
use crate::input::Label;
use crate::problem::Result;

/// The body of [`create`] and [`create_tenant`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    name: Label,
}

/// `POST /groups`
pub async fn create(app: AppState, _: Owner, Json(group): Json<Named>) -> Result<(StatusCode, Json<Value>)> {
    insert(&app, "groups", group.name.as_str()).await
}

/// `POST /tenants`
pub async fn create_tenant(app: AppState, _: Owner, Json(tenant): Json<Named>) -> Result<(StatusCode, Json<Value>)> {
    insert(&app, "tenants", tenant.name.as_str()).await
}

async fn insert(app: &App, table: &str, name: &str) -> Result<(StatusCode, Json<Value>)> {
    let id = Uuid::now_v7();
    let client = app.pool.get().await?;
    client.execute(&format!("INSERT INTO {table} (id, name) VALUES ($1, $2)"), &[&id, &name]).await?;
    Ok((StatusCode::CREATED, Json(json!({ "id": id, "name": name }))))
}
