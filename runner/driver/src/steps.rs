//! Carries out the steps of a target file. Only those of a workflow are timed.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use http::StatusCode;
use http::header::{CONTENT_TYPE, HeaderValue, SET_COOKIE};
use indexmap::IndexMap;
use minijinja::value::Serde;
use searchbench_history::Members;
use searchbench_shared::BadInput;
use searchbench_shared::document::suggest;
use searchbench_shared::text::text_of;
use serde_json::Value;
use tokio::time::Instant;

use crate::api::Api;
use crate::client::Answer;
use crate::entities::add_secrets;
use crate::mismatch::Unexpected;
use crate::secrets::Secrets;
use crate::target_file::{Scope, Step, paths_of};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A member is kept for the whole run, and goes into many requests.
const MAX_MEMBER_KIB: usize = 16;

/// What a list of steps runs for.
#[derive(Default)]
pub(crate) struct Subject {
    /// The name by which templates know it.
    pub(crate) kind: &'static str,
    /// What errors call it.
    pub(crate) name: String,
    pub(crate) members: Members,
    /// The other names.
    pub(crate) scope: Scope,
    /// For a grant: the channels of its space.
    pub(crate) channels: Vec<Members>,
    /// For a batch: the names of each row.
    pub(crate) rows: Vec<Scope>,
}

impl Subject {
    pub(crate) fn new(kind: &'static str, name: impl Into<String>, members: Members, scope: Scope) -> Self {
        Self { kind, name: name.into(), members, scope, ..Self::default() }
    }
}

/// Runs steps against one server.
#[derive(Clone, Copy)]
pub(crate) struct Stepper<'a> {
    pub(crate) api: &'a Api<'a>,
    pub(crate) secrets: &'a Secrets,
}

impl Stepper<'_> {
    /// Runs `steps` in order, and returns the members that they gave the subject.
    pub(crate) async fn run(&self, steps: &[Step], subject: Subject) -> Result<Members> {
        let Subject { kind, name, mut members, scope, channels, rows } = subject;
        let scope = scope.with("server_url", self.api.base.as_str());
        let mut given = Members::new();
        for step in steps {
            let rounds = if step.each_channel { channels.iter().map(Some).collect() } else { vec![None] };
            for channel in rounds {
                let mut scope = scope.clone().with(kind, members.clone());
                if let Some(channel) = channel {
                    scope = scope.with("channel", channel.clone());
                }
                let new = self.step(step, &scope, &rows).await.with_context(|| {
                    let place = channel.map(|channel| format!(", channel {}", channel["name"])).unwrap_or_default();
                    format!("{} failed for {name}{place}", step.origin())
                })?;
                self.api.forget();
                // A corpus has too many rows for a mask, and no token among them.
                if !matches!(kind, "message" | "thread" | "batch") {
                    add_secrets(&new, self.secrets);
                }
                members.extend(new.clone());
                given.extend(new);
            }
        }
        Ok(given)
    }

    async fn step(&self, step: &Step, scope: &Scope, rows: &[Scope]) -> Result<Members> {
        if !step.when.as_ref().map_or(Ok(true), |when| when.holds(scope))? {
            return Ok(Members::new());
        }
        if step.is_silent() {
            if let Some(expect) = step.expect.as_ref().filter(|expect| !expect.holds(scope).unwrap_or(false)) {
                bail!(Unexpected(format!("`{expect}` does not hold")));
            }
            return members(set(step, scope));
        }
        let limit = Duration::from_secs(step.timeout_s.get().into());
        let deadline = Instant::now() + limit;
        let mut pause = FIRST_PAUSE;
        loop {
            let answer = self.ask(step, scope, rows, limit).await?;
            if self.api.trace.is_some() {
                self.learn_tokens(step, &answer);
            }
            let unexpected = |why: &str| {
                self.learn_tokens(step, &answer);
                let body = self.secrets.mask().excerpt(String::from_utf8_lossy(&answer.body).trim());
                Unexpected(format!("{} answered {}{why}: {body}", answer.line, answer.status))
            };
            let (wait, why) = if answer.status == StatusCode::TOO_MANY_REQUESTS && !accepts(step, answer.status) {
                (answer.retry_after().unwrap_or(pause).max(pause), "the rate limit does not lift".into())
            } else if accepts(step, answer.status) {
                let scope = answered(scope, &answer);
                let blame = || unexpected("");
                if let Some(expect) = &step.expect
                    && !expect.holds(&scope).with_context(blame)?
                {
                    bail!(unexpected(&format!(", for which `{expect}` does not hold")));
                }
                match &step.until {
                    Some(until) if !until.holds(&scope).with_context(blame)? => {
                        (pause, format!("`{until}` does not come true"))
                    }
                    _ => return given(step, &scope, &answer),
                }
            } else {
                bail!(unexpected(""));
            };
            if wait > deadline.saturating_duration_since(Instant::now()) {
                bail!("{why} within its timeout_s of {}; {}", step.timeout_s, unexpected(""));
            }
            tokio::time::sleep(wait).await;
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
        }
    }

    /// An answer that is quoted may hold tokens that a failed step never captured.
    fn learn_tokens(&self, step: &Step, answer: &Answer) {
        let Ok(json) = answer.json() else { return };
        let found = step.capture.iter().filter_map(|(name, selector)| Some((name.clone(), selector.text(&json)?)));
        add_secrets(&found.collect(), self.secrets);
        self.secrets.add_credentials_in(&json);
    }

    async fn ask(&self, step: &Step, scope: &Scope, rows: &[Scope], limit: Duration) -> Result<Answer> {
        if !step.command.is_empty() {
            return self.api.execute(&step.command, scope, limit).await;
        }
        let mut request = self.api.prepare(&step.request, step.actor, scope)?;
        if !step.lines.is_empty() {
            request.body = Some(step.body_of(rows)?);
            request.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/x-ndjson"));
        }
        self.api.send(step.request.to_string(), request, limit).await
    }
}

/// Whether a status counts as the step's success.
pub(crate) fn accepts(step: &Step, status: StatusCode) -> bool {
    step.status.contains(&status.as_u16()) || (step.status.is_empty() && status.is_success())
}

/// The members that the one answer to a timed step gives. Its error quotes no body.
pub(crate) fn take(step: &Step, scope: &Scope, answer: &Answer) -> Result<Members> {
    let scope = answered(scope, answer);
    if let Some(expect) = &step.expect {
        ensure!(expect.holds(&scope)?, "`{expect}` does not hold");
    }
    given(step, &scope, answer)
}

/// The members that a step takes from an answer, and those that it sets.
fn given(step: &Step, scope: &Scope, answer: &Answer) -> Result<Members> {
    members(captures(step, answer)?.into_iter().map(Ok).chain(set(step, scope)))
}

fn members(values: impl Iterator<Item = Result<(String, String)>>) -> Result<Members> {
    let members: Members = values.collect::<Result<_>>()?;
    match members.iter().find(|(_, value)| value.len() > MAX_MEMBER_KIB << 10) {
        Some((name, value)) => bail!("`{name}` has {} bytes, above the limit of {MAX_MEMBER_KIB} KiB", value.len()),
        None => Ok(members),
    }
}

/// The names that judge an answer. `answer` is undefined unless the body is JSON.
pub(crate) fn answered(scope: &Scope, answer: &Answer) -> Scope {
    let body = String::from_utf8_lossy(&answer.body);
    let scope = scope.clone().with("status", answer.status.as_u16()).with("body", body.trim());
    match answer.json() {
        Ok(json) => scope.with("answer", Serde(json)),
        Err(_) => scope,
    }
}

fn set<'a>(step: &'a Step, scope: &'a Scope) -> impl Iterator<Item = Result<(String, String)>> {
    step.set.iter().map(|(name, template)| Ok((name.clone(), template.render(scope)?)))
}

/// A null gives no member, as for the main thread of a channel that has none.
fn captures(step: &Step, answer: &Answer) -> Result<Members> {
    let refusal = |name, remedy| BadInput(format!("{}: {remedy}", step.origin_of(name)));
    let json = if step.capture.is_empty() { Value::Null } else { answer.json()? };
    let mut members = Members::new();
    for (name, selector) in &step.capture {
        let found = selector.first(&json).filter(|found| !found.is_array() && !found.is_object());
        let found = found.ok_or_else(|| refusal(name, selector.instead(paths_of(&json, &|_| true))))?;
        members.extend(text_of(found).map(|text| (name.clone(), text)));
    }
    for (name, header) in &step.capture_headers {
        let found = answer.headers.get(header).ok_or_else(|| {
            let remedy = suggest(&header.to_lowercase(), answer.headers.iter().map(|(name, _)| name));
            refusal(name, format!("the answer has no header `{header}`; {remedy}"))
        })?;
        let value = if SET_COOKIE == header.as_str() {
            Vec::from_iter(cookies(answer).iter().map(|(name, value)| format!("{name}={value}"))).join("; ")
        } else {
            found.into()
        };
        members.insert(name.clone(), value);
    }
    for (name, cookie) in &step.capture_cookies {
        let cookies = cookies(answer);
        let found = cookies.get(cookie).ok_or_else(|| {
            refusal(name, format!("the answer sets no cookie `{cookie}`; {}", suggest(cookie, cookies.keys())))
        })?;
        members.insert(name.clone(), found.clone());
    }
    Ok(members)
}

/// The cookies that an answer sets, without their attributes. The last of one name counts.
fn cookies(answer: &Answer) -> IndexMap<String, String> {
    let cookie = |header: &str| {
        let (name, value) = header.split(';').next()?.split_once('=')?;
        Some((name.trim().to_owned(), value.trim().to_owned()))
    };
    answer.headers.all(SET_COOKIE.as_str()).filter_map(cookie).collect()
}
