//! Errors as RFC 9457 problems.

use std::error::Error;
use std::time::Duration;

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use tokio_postgres::error::SqlState;

const MEDIA_TYPE: HeaderValue = HeaderValue::from_static("application/problem+json");
const MAX_REJECTION_BYTES: usize = 1024;

/// What a handler returns.
pub type Result<T> = std::result::Result<T, Problem>;

/// Why a request was not carried out.
#[derive(Debug)]
pub enum Problem {
    /// The request breaks the rule described.
    Invalid(String),
    /// The token or enrollment code is missing or unknown.
    Unauthorized,
    /// The caller is known, but lacks the right described.
    Forbidden(&'static str),
    /// Absent or hidden from the caller, who must not learn which.
    NotFound,
    /// The request contradicts what is stored.
    Conflict(&'static str),
    /// The caller may search again after this long.
    RateLimited(Duration),
    /// A search ran into the statement timeout.
    SearchTimeout,
    /// The database is down or has no connection to spare.
    DatabaseUnavailable,
    /// The database has no pgvector.
    NoSemanticSearch,
    /// A fault of the server.
    Internal,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (status, reason, detail) = match &self {
            Self::Invalid(rule) => (StatusCode::BAD_REQUEST, "invalid_request", rule.as_str()),
            Self::Unauthorized => {
                (StatusCode::UNAUTHORIZED, "unauthorized", "the bearer token or enrollment code is missing or unknown")
            }
            Self::Forbidden(rule) => (StatusCode::FORBIDDEN, "forbidden", *rule),
            Self::NotFound => (StatusCode::NOT_FOUND, "not_found", "this does not exist, or you may not read it"),
            Self::Conflict(rule) => (StatusCode::CONFLICT, "conflict", *rule),
            Self::RateLimited(_) => {
                (StatusCode::TOO_MANY_REQUESTS, "rate_limited", "too many searches: wait as long as Retry-After says")
            }
            Self::SearchTimeout => (StatusCode::SERVICE_UNAVAILABLE, "search_timeout", "the search took too long"),
            Self::DatabaseUnavailable => {
                (StatusCode::SERVICE_UNAVAILABLE, "database_unavailable", "the database is down or busy")
            }
            Self::NoSemanticSearch => {
                (StatusCode::NOT_IMPLEMENTED, "no_semantic_search", "the database lacks pgvector 0.8 or newer")
            }
            Self::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "internal", "the server failed: see its log"),
        };
        let mut response = render(status, reason, detail);
        let headers = response.headers_mut();
        match self {
            Self::Unauthorized => {
                headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            Self::RateLimited(wait) => {
                headers.insert(RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).into());
            }
            _ => {}
        }
        response
    }
}

impl From<tokio_postgres::Error> for Problem {
    fn from(error: tokio_postgres::Error) -> Self {
        // PostgreSQL's messages can quote content, so only their code is logged.
        let Some(state) = error.code() else {
            eprintln!("database error: {error}");
            let broken = error.source().is_some_and(|e| e.is::<std::io::Error>());
            return if broken || error.is_closed() { Self::DatabaseUnavailable } else { Self::Internal };
        };
        // The request names something that does not exist.
        if *state == SqlState::FOREIGN_KEY_VIOLATION {
            return Self::NotFound;
        }
        eprintln!("database error: SQLSTATE {}", state.code());
        match state.code().get(..2) {
            // Only searches run under a statement timeout.
            _ if *state == SqlState::QUERY_CANCELED => Self::SearchTimeout,
            // Connection exception, insufficient resources, operator intervention.
            Some("08" | "53" | "57") => Self::DatabaseUnavailable,
            _ => Self::Internal,
        }
    }
}

impl From<deadpool_postgres::PoolError> for Problem {
    fn from(error: deadpool_postgres::PoolError) -> Self {
        eprintln!("no database connection: {error}");
        Self::DatabaseUnavailable
    }
}

/// Turns what axum refuses by itself (route, method, path, query string, body) into a problem.
pub async fn wrap_rejection(response: Response) -> Response {
    let status = response.status();
    if !status.is_client_error() || response.headers().get(CONTENT_TYPE) == Some(&MEDIA_TYPE) {
        return response;
    }
    if status == StatusCode::NOT_FOUND {
        return Problem::NotFound.into_response();
    }
    let detail = match axum::body::to_bytes(response.into_body(), MAX_REJECTION_BYTES).await {
        Ok(text) if !text.is_empty() => text,
        _ => "the route does not take this request".into(),
    };
    render(status, "invalid_request", &String::from_utf8_lossy(&detail))
}

fn render(status: StatusCode, reason: &str, detail: &str) -> Response {
    let body = json!({
        "type": "about:blank",
        "title": status.canonical_reason(),
        "status": status.as_u16(),
        "detail": detail,
        "reason": reason,
    });
    (status, [(CONTENT_TYPE, MEDIA_TYPE)], Json(body)).into_response()
}
