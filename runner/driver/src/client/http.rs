//! The client that speaks HTTP. No other file knows which library does that.

use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::Method;
use http::header::{CONNECTION, CONTENT_LENGTH, HeaderValue};
use reqwest::{redirect, retry};
use rustls::ClientConfig;
use searchbench_shared::scenario::Replay;

use super::answer::Answer;
use super::body::{self, Unreadable};
use super::interface::{Call, Client, Received};
use crate::target_file::Rendered;

/// An HTTP client that follows no redirect, obeys no proxy variable and retries nothing.
pub(crate) struct Http {
    client: reqwest::Client,
    max_body_bytes: usize,
}

impl Http {
    pub(crate) fn new(limits: &Replay, tls: ClientConfig) -> Result<Self> {
        let client = reqwest::Client::builder()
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
        Ok(Self { client, max_body_bytes: limits.max_body_kib as usize * 1024 })
    }

    async fn exchange(&self, Rendered { method, url, mut headers, body }: Rendered) -> reqwest::Result<Received> {
        // Some front ends answer 411 to such a request if it does not state its length.
        if body.is_none() && matches!(method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, HeaderValue::from(0));
        }
        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = headers;
        *request.body_mut() = body.map(Into::into);

        let mut response = self.client.execute(request).await?;
        let mut body = Vec::new();
        while body.len() <= self.max_body_bytes
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        let body = Some(body).filter(|body| body.len() <= self.max_body_bytes);
        Ok(Received { status: response.status(), headers: response.headers().into(), body })
    }
}

impl Client for Http {
    fn prepare(&self, Call { request, base, credentials, scope, closes_connection }: Call) -> Result<Rendered> {
        let mut rendered = request.render(base, credentials, scope)?;
        if closes_connection {
            rendered.headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(rendered)
    }

    fn send(&self, request: Rendered) -> BoxFuture<'_, Result<Received>> {
        // A URL may hold a token.
        self.exchange(request).map(|outcome| Ok(outcome.map_err(reqwest::Error::without_url)?)).boxed()
    }

    fn decode(&self, Received { status, headers, body }: Received) -> Answer {
        let joined = |name| Vec::from_iter(headers.all(name)).join(",");
        let decode =
            |bytes| body::decode(bytes, &joined("content-encoding"), &joined("content-type"), self.max_body_bytes);
        let (body, unreadable) = match body.ok_or(Unreadable::TooLong).and_then(decode) {
            Ok(text) => (text, None),
            Err(why) => (vec![], Some(why)),
        };
        Answer { line: String::new(), status, headers, body, unreadable }
    }
}
