//! The one way in which requests reach the server, timed or not.

mod body;
pub(crate) mod reason;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use reqwest::header::{CONTENT_LENGTH, DATE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Method, StatusCode, redirect, retry};
use rustls::ClientConfig;
use searchbench_shared::scenario::Replay;
use serde_json::Value;

use self::body::{Body, Unreadable};
use crate::server::Launcher;
use crate::system::process;
use crate::target::{Actor, Headers, Request, Scope, Template, Templates};
use crate::tls;

/// An error that the server is to blame for, as opposed to the tool. In a check it is a finding.
#[derive(Debug)]
pub(crate) struct Mismatch(pub(crate) String);

impl std::fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// What came back.
pub(crate) struct Answer {
    pub(crate) status: StatusCode,
    pub(crate) counts: Counts,
    pub(crate) body: Body,
}

/// The headers that may say how much matches, such as `X-Total-Count`, each with its value.
pub(crate) type Counts = Vec<(String, String)>;

pub(crate) fn counts_in(headers: &HeaderMap) -> Counts {
    let is_count = |name: &str| ["count", "total", "content-range", "pages"].iter().any(|word| name.contains(word));
    let counts = headers.iter().filter(|(name, _)| is_count(name.as_str()));
    counts.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())).collect()
}

/// An HTTP client that follows no redirect, obeys no proxy variable and retries nothing.
#[derive(Clone)]
pub(crate) struct Transport {
    client: Client,
    max_body_bytes: usize,
    pub(crate) timeout: Duration,
}

impl Transport {
    pub(crate) fn new(limits: &Replay, tls: ClientConfig) -> Result<Self> {
        let client = Client::builder()
            .redirect(redirect::Policy::none())
            .no_proxy()
            .tls_backend_preconfigured(tls)
            .retry(retry::never())
            // A body is decoded later, off the timed path.
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate()
            // Shorter than any common server keeps a connection, so none closes one as it is reused.
            .pool_idle_timeout(Duration::from_millis(1500))
            .user_agent(concat!("searchbench/", env!("CARGO_PKG_VERSION")))
            .build()?;
        let timeout = Duration::from_secs_f64(limits.timeout_s);
        Ok(Self { client, max_body_bytes: limits.max_body_kib as usize * 1024, timeout })
    }

    /// Sends a request and reads the body to its last byte. The caller applies the timeout.
    pub(crate) async fn exchange(&self, request: reqwest::Request) -> reqwest::Result<Answer> {
        self.read(self.open(request).await?).await
    }

    async fn open(&self, mut request: reqwest::Request) -> reqwest::Result<reqwest::Response> {
        // Some front ends answer 411 to such a request if it does not state its length.
        if request.body().is_none() && matches!(*request.method(), Method::POST | Method::PUT | Method::PATCH) {
            request.headers_mut().insert(CONTENT_LENGTH, HeaderValue::from(0));
        }
        // A URL may hold a token.
        self.client.execute(request).await.map_err(reqwest::Error::without_url)
    }

    async fn read(&self, response: reqwest::Response) -> reqwest::Result<Answer> {
        let status = response.status();
        let counts = counts_in(response.headers());
        let body = Body::receive(response, self.max_body_bytes).await.map_err(reqwest::Error::without_url)?;
        Ok(Answer { status, counts, body })
    }
}

/// A server, and how its users identify themselves.
pub(crate) struct Api<'a> {
    /// The server's URL, without a closing slash.
    pub(crate) base: String,
    pub(crate) headers: &'a Headers,
    pub(crate) transport: Transport,
    pub(crate) launcher: &'a Launcher,
    pub(crate) trace: Option<&'a Trace>,
}

/// An untimed request or command and its answer, in full. They are not masked yet.
pub(crate) struct Exchanged {
    /// The file, line and key of an operation. A step names its own in its error.
    pub(crate) origin: Option<String>,
    pub(crate) request: String,
    pub(crate) answer: Option<String>,
}

/// The last exchange, until it is known to have gone well.
#[derive(Default)]
pub(crate) struct Trace(Mutex<Option<Exchanged>>);

impl Trace {
    pub(crate) fn take(&self) -> Option<Exchanged> {
        self.last().take()
    }

    fn last(&self) -> MutexGuard<'_, Option<Exchanged>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The answer to an untimed request.
pub(crate) struct Reply {
    /// The method and the template of the path.
    pub(crate) line: String,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Reply {
    pub(crate) fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body).with_context(|| Mismatch(format!("the answer to {} is not JSON", self.line)))
    }

    /// How long the server asks to be left alone.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let header = |name| self.headers.get(name)?.to_str().ok();
        let date = |name| httpdate::parse_http_date(header(name)?).ok();
        match header(RETRY_AFTER)?.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).ok(),
        }
    }

    /// The answer to a write, which may be empty or plain text.
    pub(crate) fn json_or_null(&self) -> Value {
        self.json().unwrap_or_default()
    }
}

impl Api<'_> {
    pub(crate) fn render(&self, request: &Request, actor: Actor, scope: &Scope) -> Result<reqwest::Request> {
        let headers = match actor {
            Actor::Owner => &self.headers.owner,
            Actor::User => &self.headers.user,
            Actor::Anonymous => &Templates::new(),
        };
        request.render(&self.base, headers, scope)
    }

    /// Sends an untimed request. Any status is a reply.
    pub(crate) async fn call(&self, request: &Request, actor: Actor, scope: &Scope) -> Result<Reply> {
        self.forget();
        let reply = self.send(request.to_string(), self.render(request, actor, scope)?, self.transport.timeout).await;
        if let Some(last) = self.trace.map(Trace::last).as_deref_mut().and_then(Option::as_mut) {
            last.origin = request.origin().cloned();
        }
        reply
    }

    /// The same for a request that is rendered already, and that errors call `line`.
    pub(crate) async fn send(&self, line: String, request: reqwest::Request, timeout: Duration) -> Result<Reply> {
        let shown = self.trace.map(|_| spelled_out(&request));
        let exchange = async {
            let response = self.transport.open(request).await?;
            reqwest::Result::Ok((response.headers().clone(), self.transport.read(response).await?))
        };
        let reply = match tokio::time::timeout(timeout, exchange).await {
            Ok(Ok((headers, Answer { status, body, .. }))) => match body.decode() {
                Ok(body) => Ok(Reply { line, status, headers, body }),
                Err(why @ Unreadable::TooLong) => Err(anyhow!("the answer to {line} {why}")),
                Err(why) => Err(anyhow!(Mismatch(format!("the answer to {line} {why}")))),
            },
            Ok(Err(error)) => Err(match anyhow::Error::new(error) {
                error if tls::is_distrust(&error) => tls::explain(error).context(format!("cannot send {line}")),
                error => error.context(Mismatch(format!("{line} got no answer"))),
            }),
            Err(_) => Err(anyhow!(Mismatch(format!("{line} got no answer in {timeout:?}")))),
        };
        self.traced(shown, reply)
    }

    /// Runs a command of the target. What it prints is the body of its reply.
    pub(crate) async fn execute(&self, words: &[Template], scope: &Scope, timeout: Duration) -> Result<Reply> {
        let mut command = self.launcher.command(words, scope)?;
        let (line, shown) = (format!("`{}`", command.get_program().display()), format!("{command:?}"));
        let body = process::output(&mut command, timeout).await;
        let reply = body.map(|body| Reply { line, status: StatusCode::OK, headers: HeaderMap::new(), body });
        self.traced(Some(shown), reply)
    }

    /// Drops the last exchange, so that a later failure is not put down to it.
    pub(crate) fn forget(&self) {
        self.trace.map(Trace::take);
    }

    fn traced(&self, request: Option<String>, reply: Result<Reply>) -> Result<Reply> {
        if let Some((trace, request)) = self.trace.zip(request) {
            let shown = |reply: &Reply| format!("{}\n{}", reply.status, String::from_utf8_lossy(&reply.body));
            *trace.last() = Some(Exchanged { origin: None, request, answer: reply.as_ref().ok().map(shown) });
        }
        reply
    }
}

fn spelled_out(request: &reqwest::Request) -> String {
    let mut text = format!("{} {}\n", request.method(), request.url());
    for (name, value) in request.headers() {
        text += &format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()));
    }
    text + &String::from_utf8_lossy(request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default())
}
