//! Passes requests on to the real server, and lets a test answer the searches instead.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::to_bytes;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use serde_json::Value;

use super::Loaded;

/// A search that reached the proxy.
pub struct Search {
    /// How many came before it.
    pub nth: usize,
    /// The request as it would go to the real server.
    pub request: reqwest::Request,
    client: reqwest::Client,
}

impl Search {
    /// The real server's answer.
    pub async fn forward(self) -> Value {
        serde_json::from_slice(&self.client.execute(self.request).await.unwrap().bytes().await.unwrap()).unwrap()
    }
}

pub struct Proxy {
    pub url: String,
    searches: Arc<AtomicUsize>,
}

impl Proxy {
    pub fn start<F>(loaded: &Loaded, answer: impl Fn(Search) -> F + Clone + Send + Sync + 'static) -> Self
    where
        F: Future<Output: IntoResponse> + Send + 'static,
    {
        let (upstream, searches) = (loaded.server.url.clone(), Arc::new(AtomicUsize::new(0)));
        let (client, counter) = (reqwest::Client::builder().no_proxy().build().unwrap(), searches.clone());
        let handle = move |request: Request| async move {
            let (head, body) = request.into_parts();
            let request = client.request(head.method, format!("{upstream}{}", head.uri)).headers(head.headers);
            let request = request.body(to_bytes(body, usize::MAX).await.unwrap()).build().unwrap();
            if head.uri.path().contains("/search") {
                return answer(Search { nth: counter.fetch_add(1, Ordering::Relaxed), request, client })
                    .await
                    .into_response();
            }
            let response = client.execute(request).await.unwrap();
            let response: Response = (response.status(), response.bytes().await.unwrap()).into_response();
            response
        };
        let runtime = &loaded.postgres.runtime;
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
        runtime.spawn(async { axum::serve(listener, axum::Router::new().fallback(handle)).await });
        Self { url, searches }
    }

    /// A proxy that changes nothing.
    pub fn faithful(loaded: &Loaded) -> Self {
        Self::start(loaded, |search| async { axum::Json(search.forward().await) })
    }

    pub fn searches(&self) -> usize {
        self.searches.load(Ordering::Relaxed)
    }
}
