//! Request and pool figures in Prometheus' text format.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::app::AppState;

/// Middleware that counts and times every answered request.
pub async fn record(app: AppState, request: Request, next: Next) -> Response {
    let matched = request.extensions().get::<MatchedPath>();
    let route = matched.map_or("unknown", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let response = next.run(request).await;
    let mut totals = app.totals.lock();
    let total = totals.entry((route, response.status().as_u16())).or_default();
    total.requests += 1;
    total.time += started.elapsed();
    response
}

/// `GET /metrics`
pub async fn export(app: AppState) -> impl IntoResponse {
    let name = "http_request_duration_seconds";
    let mut text = format!("# HELP {name} Time taken to answer.\n# TYPE {name} summary\n");
    for ((route, status), total) in app.totals.lock().iter() {
        let labels = format!(r#"{{route="{route}",status="{status}"}}"#);
        text += &format!("{name}_count{labels} {}\n", total.requests);
        text += &format!("{name}_sum{labels} {}\n", total.time.as_secs_f64());
    }
    let pool = app.pool.status();
    for (name, help, value) in [
        ("db_pool_size", "Open connections.", pool.size),
        ("db_pool_available", "Idle connections.", pool.available),
        ("db_pool_waiting", "Waiting requests.", pool.waiting),
    ] {
        text += &format!("# HELP {name} {help}\n# TYPE {name} gauge\n{name} {value}\n");
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], text)
}
