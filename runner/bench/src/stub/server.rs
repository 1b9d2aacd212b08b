//! The stub's HTTP side. It renders each answer once, and notes when each search arrives.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};
use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

use super::arrivals::Arrivals;
use super::index::{Index, PAGE_SIZE};

/// A request of the schedule, for a peer to repeat.
#[derive(Serialize)]
pub(crate) struct Search {
    pub(crate) url: String,
    pub(crate) authorization: String,
}

/// It serves until it is dropped.
pub(super) struct Server {
    pub(super) url: String,
    shared: Shared,
    _runtime: Runtime,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    index: Index,
    /// The body for each search so far, and whether its page is full.
    answers: HashMap<(Uri, HeaderValue), (Bytes, bool)>,
    arrivals: Vec<Instant>,
    short_pages: usize,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Server {
    pub(super) fn start() -> Result<Self> {
        let (runtime, shared) =
            (Builder::new_multi_thread().worker_threads(1).enable_all().build()?, Shared::default());
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let routes = Router::new().route("/messages", post(load)).route("/search", get(search));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        runtime.spawn(axum::serve(listener, routes.with_state(shared.clone())).into_future());
        Ok(Self { url, shared, _runtime: runtime })
    }

    /// The searches that arrive during `work`. Each must have got a full page.
    pub(super) fn observe(&self, work: impl FnOnce() -> Result<()>) -> Result<Arrivals> {
        let take = || {
            let known = &mut *self.shared.lock();
            (std::mem::take(&mut known.arrivals), std::mem::take(&mut known.short_pages))
        };
        take();
        work()?;
        let (arrivals, short_pages) = take();
        ensure!(short_pages == 0, "{short_pages} answers had fewer than {PAGE_SIZE} hits");
        Ok(Arrivals(arrivals))
    }

    /// Drops the answers so far.
    pub(super) fn forget(&self) {
        self.shared.lock().answers.clear();
    }

    /// The different searches so far, and the bytes of their answers.
    pub(super) fn answered(&self) -> (Vec<Search>, usize) {
        let answers = &self.shared.lock().answers;
        let search = |(uri, token): &(Uri, HeaderValue)| Search {
            url: format!("{}{uri}", self.url),
            authorization: String::from_utf8_lossy(token.as_bytes()).into(),
        };
        (answers.keys().map(search).collect(), answers.values().map(|(body, _)| body.len()).sum())
    }
}

async fn load(State(shared): State<Shared>, lines: String) -> Result<(), StatusCode> {
    for line in lines.lines() {
        shared.lock().index.add(serde_json::from_str(line).map_err(|_| StatusCode::BAD_REQUEST)?);
    }
    Ok(())
}

async fn search(State(shared): State<Shared>, request: Request) -> Result<impl IntoResponse, StatusCode> {
    let known = &mut *shared.lock();
    known.arrivals.push(Instant::now());
    let asked = (request.uri().clone(), request.headers().get(AUTHORIZATION).ok_or(StatusCode::UNAUTHORIZED)?.clone());
    let (body, is_full) = match known.answers.get(&asked) {
        Some(answer) => answer.clone(),
        None => {
            let answer = answer(&known.index, &asked).ok_or(StatusCode::BAD_REQUEST)?;
            known.answers.insert(asked, answer.clone());
            answer
        }
    };
    known.short_pages += usize::from(!is_full);
    Ok(([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], body))
}

/// A token lists the channels that its user may read.
fn answer(index: &Index, (uri, token): &(Uri, HeaderValue)) -> Option<(Bytes, bool)> {
    #[derive(Deserialize)]
    struct Parameters {
        q: String,
    }
    let channels = Vec::from_iter(token.to_str().ok()?.strip_prefix("Bearer ")?.split('-'));
    let hits = index.hits(&Query::<Parameters>::try_from_uri(uri).ok()?.q, &channels);
    let is_full = hits.len() == PAGE_SIZE;
    Some((json!({ "items": hits, "candidates_capped": false, "next_cursor": null }).to_string().into(), is_full))
}
