//! An HTTP request as a target file describes it.

use anyhow::{Context, Result};
use percent_encoding::utf8_percent_encode;
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Templates;
use super::template::{JsonTemplate, PathTemplate, Scope, URL_ESCAPES};

/// A method with its path, and what goes with it.
#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Request {
    get: Option<PathTemplate>,
    post: Option<PathTemplate>,
    put: Option<PathTemplate>,
    patch: Option<PathTemplate>,
    delete: Option<PathTemplate>,
    /// The parameters of the query string.
    #[serde(default)]
    query: Templates,
    /// Headers beyond the actor's.
    #[serde(default)]
    headers: Templates,
    /// The body.
    #[schemars(with = "Option<serde_json::Value>")]
    json: Option<JsonTemplate>,
}

/// The method and the path as written. A rendered path may hold a token.
impl std::fmt::Display for Request {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.line().map_or(Ok(()), |(method, path)| write!(formatter, "{method} {}", path.0.source()))
    }
}

impl Request {
    /// The method and path, if there is exactly one.
    pub(super) fn line(&self) -> Option<(Method, &PathTemplate)> {
        let methods = [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
        let paths = [&self.get, &self.post, &self.put, &self.patch, &self.delete];
        let mut lines = methods.into_iter().zip(paths).filter_map(|(method, path)| Some((method, path.as_ref()?)));
        lines.next().filter(|_| lines.next().is_none())
    }

    /// The request to the server at `base`, with each value escaped for where it lands.
    pub(crate) fn render(&self, base: &str, actor_headers: &Templates, scope: &Scope) -> Result<reqwest::Request> {
        let (method, path) = self.line().context("a request needs one method")?;
        let mut url = format!("{base}{}", path.0.render(scope)?);
        for (name, value) in &self.query {
            url.push(if url.contains('?') { '&' } else { '?' });
            url.extend(utf8_percent_encode(name, URL_ESCAPES));
            url.push('=');
            url.extend(utf8_percent_encode(&value.render(scope)?, URL_ESCAPES));
        }
        let mut request = reqwest::Request::new(method, url.parse()?);
        if let Some(json) = &self.json {
            *request.body_mut() = Some(json.render(scope)?.to_string().into());
            request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        for (name, value) in actor_headers.iter().chain(&self.headers) {
            let invalid = || format!("the header `{name}` holds a character that HTTP forbids");
            let value = HeaderValue::try_from(value.render(scope)?).with_context(invalid)?;
            request.headers_mut().insert(HeaderName::try_from(name).with_context(invalid)?, value);
        }
        Ok(request)
    }
}
