//! The one way in which requests reach the server, timed or not.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::{Client, StatusCode, redirect, retry};
use searchbench_shared::scenario::Replay;
use serde_json::Value;

use crate::target::{Actor, Headers, Request, Scope, Templates};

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
    /// Absent if it was longer than the limit.
    pub(crate) body: Option<Vec<u8>>,
}

/// An HTTP client that follows no redirect, obeys no proxy variable and retries nothing.
#[derive(Clone)]
pub(crate) struct Transport {
    client: Client,
    max_body_bytes: usize,
    pub(crate) timeout: Duration,
}

impl Transport {
    pub(crate) fn new(limits: &Replay) -> Result<Self> {
        let client = Client::builder()
            .redirect(redirect::Policy::none())
            .no_proxy()
            .tls_backend_preconfigured(crate::tls::unused())
            .retry(retry::never())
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
        // A URL may hold a token.
        let mut response = self.client.execute(request).await.map_err(reqwest::Error::without_url)?;
        let (status, mut body) = (response.status(), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            if body.len() + chunk.len() > self.max_body_bytes {
                return Ok(Answer { status, body: None });
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Answer { status, body: Some(body) })
    }
}

/// A server, and how its users identify themselves.
pub(crate) struct Api<'a> {
    /// The server's URL, without a closing slash.
    pub(crate) base: String,
    pub(crate) headers: &'a Headers,
    pub(crate) transport: Transport,
}

/// The answer to an untimed request.
pub(crate) struct Reply {
    /// The method and the template of the path.
    pub(crate) line: String,
    pub(crate) status: StatusCode,
    pub(crate) body: Vec<u8>,
}

impl Reply {
    pub(crate) fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body).with_context(|| Mismatch(format!("the answer to {} is not JSON", self.line)))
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
        let (line, timeout) = (request.to_string(), self.transport.timeout);
        let request = self.render(request, actor, scope)?;
        let answer = tokio::time::timeout(timeout, self.transport.exchange(request)).await;
        match answer {
            Ok(Ok(Answer { status, body: Some(body) })) => Ok(Reply { line, status, body }),
            Ok(Ok(_)) => bail!("the answer to {line} is longer than replay.max_body_kib"),
            Ok(Err(error)) => Err(error).context(Mismatch(format!("{line} got no answer"))),
            Err(_) => bail!(Mismatch(format!("{line} got no answer in {timeout:?}"))),
        }
    }
}
