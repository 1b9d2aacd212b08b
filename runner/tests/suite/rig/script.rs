//! A server that answers as a test tells it to, for what no real one does on demand.

use std::sync::{Arc, Mutex};

use axum::body::to_bytes;
use axum::extract::Request;
use axum::response::IntoResponse;
use tokio::runtime::Runtime;

pub struct Scripted {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

impl Scripted {
    /// `answer` gets each request's path, and how many to that path came before.
    pub fn start<F>(answer: impl Fn(String, usize) -> F + Clone + Send + Sync + 'static) -> Self
    where
        F: Future<Output: IntoResponse> + Send + 'static,
    {
        let (runtime, requests) = (Runtime::new().unwrap(), Arc::new(Mutex::new(Vec::<String>::new())));
        let seen = requests.clone();
        let handle = move |request: Request| async move {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
            let token = head.headers.get("authorization").map_or("", |token| token.to_str().unwrap());
            let (path, line) = (head.uri.path().to_owned(), format!("{} {token}\n{body}", head.uri));
            let earlier = {
                let mut seen = seen.lock().unwrap();
                seen.push(line);
                seen.iter().filter(|line| line.split([' ', '?']).next() == Some(&path)).count() - 1
            };
            answer(path, earlier).await.into_response()
        };
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(async { axum::serve(listener, axum::Router::new().fallback(handle)).await });
        Self { url, requests, _runtime: runtime }
    }

    /// The requests so far whose path starts with `start`: each as its URL, credentials and body.
    pub fn requests(&self, start: &str) -> Vec<String> {
        self.requests.lock().unwrap().iter().filter(|line| line.starts_with(start)).cloned().collect()
    }
}
