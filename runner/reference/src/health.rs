//! Whether the server can do its work.

use std::time::Duration;

use axum::Json;
use serde_json::{Value, json};

use crate::app::AppState;
use crate::problem::{Problem, Result};

const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// `GET /health`, which asks the database each time.
pub async fn check(app: AppState) -> Result<Json<Value>> {
    let ping = async {
        let client = app.pool.get().await.ok()?;
        client.batch_execute("SELECT 1").await.ok()
    };
    let Ok(Some(())) = tokio::time::timeout(PING_TIMEOUT, ping).await else {
        return Err(Problem::DatabaseUnavailable);
    };
    let pool = app.pool.status();
    Ok(Json(json!({
        "database": "up",
        "pool": {
            "max_size": pool.max_size,
            "size": pool.size,
            "available": pool.available,
            "waiting": pool.waiting,
        },
        "uptime_seconds": app.started.elapsed().as_secs(),
    })))
}
