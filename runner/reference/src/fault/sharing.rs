//! The faults that let the searches of different users share something.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderValue, Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::sync::Mutex;

/// The time between noting a search's user and using that note.
const RACE: Duration = Duration::from_millis(5);
const CACHE_TIME: Duration = Duration::from_secs(2);

/// What all searches share.
#[derive(Default)]
pub(super) struct Shared {
    last_token: Mutex<Option<HeaderValue>>,
    /// Each answer, with the time at which it was given.
    cache: Mutex<HashMap<Uri, (Instant, Bytes)>>,
}

/// Whether it asks one of the searches by words.
pub(super) fn is_search(request: &Request) -> bool {
    request.method() == Method::GET && request.uri().path().contains("/search")
}

impl Shared {
    /// Carries out a search as the user of the last one that has arrived.
    pub(super) async fn as_last_user(&self, mut request: Request, next: Next) -> Response {
        *self.last_token.lock().await = request.headers_mut().remove(AUTHORIZATION);
        tokio::time::sleep(RACE).await;
        request.headers_mut().extend(self.last_token.lock().await.clone().map(|token| (AUTHORIZATION, token)));
        next.run(request).await
    }

    /// Gives the answer that anybody has lately got for the same URL.
    pub(super) async fn cached(&self, request: Request, next: Next) -> Response {
        let uri = request.uri().clone();
        let body = match self.recent(&uri).await {
            Some(body) => body,
            None => {
                let response = next.run(request).await;
                if response.status() != StatusCode::OK {
                    return response;
                }
                let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
                self.cache.lock().await.insert(uri, (Instant::now(), body.clone()));
                body
            }
        };
        ([(CONTENT_TYPE, "application/json")], body).into_response()
    }

    async fn recent(&self, uri: &Uri) -> Option<Bytes> {
        let mut cache = self.cache.lock().await;
        cache.retain(|_, (given, _)| given.elapsed() < CACHE_TIME);
        cache.get(uri).map(|(_, body)| body.clone())
    }
}
