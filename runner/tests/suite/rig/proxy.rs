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

/// The real server's answer to any request.
pub struct Passed {
    /// How many requests came before.
    pub nth: usize,
    pub method: reqwest::Method,
    pub url: reqwest::Url,
    pub status: reqwest::StatusCode,
    pub body: Vec<u8>,
}

impl Passed {
    async fn of(nth: usize, request: reqwest::Request, client: &reqwest::Client) -> Self {
        let method = request.method().clone();
        let url = request.url().clone();
        let response = client.execute(request).await.unwrap();
        Self { nth, method, url, status: response.status(), body: response.bytes().await.unwrap().into() }
    }

    pub fn is_search(&self) -> bool {
        is_search(&self.url)
    }
}

impl IntoResponse for Passed {
    fn into_response(self) -> Response {
        (self.status, self.body).into_response()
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
        let searches = Arc::new(AtomicUsize::new(0));
        let counter = searches.clone();
        let url = listen(loaded, move |request, client| {
            let answer = answer.clone();
            let nth = is_search(request.url()).then(|| counter.fetch_add(1, Ordering::Relaxed));
            async move {
                match nth {
                    Some(nth) => answer(Search { nth, request, client }).await.into_response(),
                    None => Passed::of(0, request, &client).await.into_response(),
                }
            }
        });
        Self { url, searches }
    }

    /// A proxy that lets a test rewrite the real answer to every request. It counts them all as searches.
    pub fn rewriting(loaded: &Loaded, rewrite: impl Fn(Passed) -> Response + Clone + Send + Sync + 'static) -> Self {
        let searches = Arc::new(AtomicUsize::new(0));
        let counter = searches.clone();
        let url = listen(loaded, move |request, client| {
            let rewrite = rewrite.clone();
            let nth = counter.fetch_add(1, Ordering::Relaxed);
            async move { rewrite(Passed::of(nth, request, &client).await) }
        });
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

fn is_search(url: &reqwest::Url) -> bool {
    url.path().contains("/search")
}

/// Hands each request to `handle`, addressed to the real server. Returns the URL on which it listens.
fn listen<F>(
    loaded: &Loaded,
    handle: impl Fn(reqwest::Request, reqwest::Client) -> F + Clone + Send + Sync + 'static,
) -> String
where
    F: Future<Output = Response> + Send + 'static,
{
    let upstream = loaded.server.url.clone();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let readdress = move |request: Request| async move {
        let (head, body) = request.into_parts();
        let request = client.request(head.method, format!("{upstream}{}", head.uri)).headers(head.headers);
        let request = request.body(to_bytes(body, usize::MAX).await.unwrap()).build().unwrap();
        handle(request, client).await
    };
    let runtime = &loaded.postgres.runtime;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
    runtime.spawn(async { axum::serve(listener, axum::Router::new().fallback(readdress)).await });
    url
}
