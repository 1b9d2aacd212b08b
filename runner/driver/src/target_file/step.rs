//! The keys of a step: one untimed request or command, and what to take from its answer.

use std::num::{NonZeroU16, NonZeroU32};
use std::sync::OnceLock;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use searchbench_shared::refuse;
use serde::Deserialize;

use super::request::Request;
use super::scope::Scope;
use super::selector::Selector;
use super::template::{Condition, JsonTemplate, Template, Templates};

const DEFAULT_TIMEOUT_S: NonZeroU16 = NonZeroU16::new(60).expect("it is not zero");
const MAX_BATCH_MIB: usize = 256;

/// Who sends a request.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Actor {
    #[default]
    Owner,
    User,
    Anonymous,
}

/// A request, a command, or only values to set.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Step {
    #[serde(flatten)]
    pub(crate) request: Request,
    /// Who sends the request; the owner by default.
    #[serde(rename = "as", default)]
    pub(crate) actor: Actor,
    /// In a workflow: the URL of another server, to which the request goes.
    pub(crate) server: Option<Template>,
    /// A program and its arguments, instead of a request. What it prints is its answer.
    #[serde(default)]
    pub(crate) command: Vec<Template>,
    /// In a load: the lines of NDJSON that each row adds to the body.
    #[serde(default)]
    pub(crate) lines: Vec<JsonTemplate>,
    /// With `lines`: the rows in one request; 1,000 by default.
    pub(crate) batch: Option<NonZeroU32>,
    /// The step is skipped unless this holds.
    pub(crate) when: Option<Condition>,
    /// In a grant or a revocation: repeats the step for each channel of the space.
    #[serde(default)]
    pub(crate) each_channel: bool,
    /// The statuses that count as success; any 2xx by default.
    #[serde(default)]
    pub(crate) status: Vec<u16>,
    /// The step fails unless this holds for every answer.
    pub(crate) expect: Option<Condition>,
    /// The step is repeated until this holds.
    pub(crate) until: Option<Condition>,
    /// How long the step may take, repeats and waits for a rate limit included; 60 by default.
    #[serde(default = "default_timeout_s")]
    pub(crate) timeout_s: NonZeroU16,
    /// Values of the answer that become members of the step's entity.
    #[serde(default)]
    pub(crate) capture: IndexMap<String, Selector>,
    /// Headers of the answer that become members of the entity.
    #[serde(default)]
    pub(crate) capture_headers: IndexMap<String, String>,
    /// Cookies that the answer sets, by their names, whose values become members of the entity.
    #[serde(default)]
    pub(crate) capture_cookies: IndexMap<String, String>,
    /// Further members, from templates that may use the answer.
    #[serde(default)]
    pub(crate) set: Templates,
    /// The file, line and key of the step, and of each capture by its name.
    #[serde(skip)]
    pub(super) origins: OnceLock<(String, IndexMap<String, String>)>,
}

fn default_timeout_s() -> NonZeroU16 {
    DEFAULT_TIMEOUT_S
}

impl Step {
    /// The members that it gives its entity.
    pub(crate) fn gives(&self) -> impl Iterator<Item = &str> {
        let from_headers = self.capture_headers.keys().chain(self.capture_cookies.keys());
        self.capture.keys().chain(from_headers).chain(self.set.keys()).map(String::as_str)
    }

    /// Whether it captures a header or a cookie.
    pub(super) fn reads_headers(&self) -> bool {
        !self.capture_headers.is_empty() || !self.capture_cookies.is_empty()
    }

    /// Whether it only sets values, and so gets no answer.
    pub(crate) fn is_silent(&self) -> bool {
        !self.request.has_line() && self.command.is_empty()
    }

    /// Its file, line and key.
    pub(crate) fn origin(&self) -> &str {
        self.origins.get().map_or("a step", |(origin, _)| origin)
    }

    /// The file, line and key of the capture `name`.
    pub(crate) fn origin_of(&self, name: &str) -> &str {
        self.origins.get().and_then(|(_, captures)| captures.get(name)).map_or(self.origin(), String::as_str)
    }

    /// Whether its request or its lines hold the time of a message.
    pub(super) fn sends_time(&self) -> bool {
        let of_lines = self.lines.iter().flat_map(|line| line.parts("")).flat_map(|(_, written)| &written.names);
        self.request.names().chain(of_lines).any(|name| name.starts_with("message.created_at"))
    }

    /// The NDJSON of a batch of rows.
    pub(crate) fn body_of(&self, rows: &[Scope]) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        for row in rows {
            for line in &self.lines {
                serde_json::to_writer(&mut body, &line.render(row)?)?;
                body.push(b'\n');
                if body.len() > MAX_BATCH_MIB << 20 {
                    refuse!("a batch has more than {MAX_BATCH_MIB} MiB; lower `batch`");
                }
            }
        }
        Ok(body)
    }
}

/// Whether one of `steps` gives its entity the member `name`.
pub(crate) fn gives(steps: &[Step], name: &str) -> bool {
    steps.iter().flat_map(Step::gives).any(|given| given == name)
}
