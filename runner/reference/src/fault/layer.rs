//! The faults that touch every request.

use std::sync::atomic::Ordering;
use std::time::Instant;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Fault;
use super::sharing::is_search;
use crate::app::AppState;
use crate::problem::Problem;

const LEAK_BYTES: usize = 384 << 10;
const MAX_LEAKED_BYTES: usize = 512 << 20;

/// The outermost middleware.
pub async fn around(app: AppState, request: Request, next: Next) -> Response {
    let Some(faulty) = &app.faulty else { return next.run(request).await };
    if faulty.has_lost_database.load(Ordering::Relaxed) {
        return Problem::DatabaseUnavailable.into_response();
    }
    let start = Instant::now();
    let response = match faulty.fault {
        Fault::SharedUser if is_search(&request) => faulty.shared.as_last_user(request, next).await,
        Fault::SharedCache if is_search(&request) => faulty.shared.cached(request, next).await,
        _ => next.run(request).await,
    };
    match faulty.fault {
        Fault::NoReconnect if response.status().is_server_error() => {
            faulty.has_lost_database.store(true, Ordering::Relaxed)
        }
        Fault::MemoryLeak => {
            let mut leaked = faulty.leaked.lock().await;
            if leaked.len() < MAX_LEAKED_BYTES / LEAK_BYTES {
                // Zeroed pages would never become resident.
                leaked.push(vec![1; LEAK_BYTES]);
            }
        }
        Fault::Slow => {
            // Tokio's own timer would round up to a millisecond.
            let extra = start.elapsed() / 2;
            tokio::task::spawn_blocking(move || std::thread::sleep(extra)).await.ok();
        }
        _ => {}
    }
    response
}
