//! What a server said, whatever the request.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use http::StatusCode;
use serde_json::Value;

use super::body::Unreadable;
use crate::mismatch::Mismatch;

/// A decoded answer.
pub(crate) struct Answer {
    /// What errors call its request: the method and the template of the path. A search of the schedule needs none.
    pub(crate) line: String,
    pub(crate) status: StatusCode,
    pub(crate) headers: Headers,
    /// The text in UTF-8. It is empty if it cannot be read.
    pub(crate) body: Vec<u8>,
    pub(crate) unreadable: Option<Unreadable>,
}

impl Answer {
    /// What a command printed, as an answer.
    pub(crate) fn of_command(line: String, printed: Vec<u8>) -> Self {
        Self { line, status: StatusCode::OK, headers: Headers::default(), body: printed, unreadable: None }
    }

    pub(crate) fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body).with_context(|| Mismatch(format!("the answer to {} is not JSON", self.line)))
    }

    /// The answer to a write, which may be empty or plain text.
    pub(crate) fn json_or_null(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// How long the server asks to be left alone.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let date = |name| httpdate::parse_http_date(self.headers.get(name)?).ok();
        match self.headers.get("retry-after")?.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => date("retry-after")?.duration_since(date("date").unwrap_or_else(SystemTime::now)).ok(),
        }
    }

    /// The headers that may say how much matches, such as `X-Total-Count`, each with its value.
    pub(crate) fn counts(&self) -> Vec<(&str, &str)> {
        let is_count = |name: &str| ["count", "total", "content-range", "pages"].iter().any(|word| name.contains(word));
        self.headers.iter().filter(|(name, _)| is_count(name)).collect()
    }
}

/// The headers of an answer, as one `name:value` a line. That is a single allocation, and holds on to no buffer of
/// the connection while the answer waits to be read.
#[derive(Default)]
pub(crate) struct Headers(String);

impl From<&http::HeaderMap> for Headers {
    fn from(headers: &http::HeaderMap) -> Self {
        let mut text =
            String::with_capacity(headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 2).sum());
        for (name, value) in headers {
            text.extend([name.as_str(), ":", &String::from_utf8_lossy(value.as_bytes()), "\n"]);
        }
        Self(text)
    }
}

impl Headers {
    /// Each name, in lower case, with its value.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once(':'))
    }

    /// The values of the header `name`.
    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub(super) fn weight(&self) -> usize {
        self.0.capacity()
    }
}
