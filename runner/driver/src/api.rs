//! A server, and how its users identify themselves.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};

use crate::client::{Answer, Call, Client, Unreadable};
use crate::mismatch::Mismatch;
use crate::server::Launcher;
use crate::system::process;
use crate::target_file::{Actor, Headers, Rendered, Request, Scope, Template, Templates};
use crate::tls;
use crate::trace::{Exchanged, Trace};

/// A server that is ready.
#[derive(Clone)]
pub(crate) struct Api<'a> {
    /// The server's URL, without a closing slash.
    pub(crate) base: String,
    pub(crate) headers: &'a Headers,
    pub(crate) client: Arc<dyn Client>,
    /// How long a request may take, unless it is a step with a time of its own.
    pub(crate) timeout: Duration,
    pub(crate) launcher: &'a Launcher,
    pub(crate) trace: Option<&'a Trace>,
    /// Whether each request is the last on its connection, so that no two share one.
    pub(crate) closes_connections: bool,
}

impl Api<'_> {
    /// Fills in a request that `actor` is to send.
    pub(crate) fn prepare(&self, request: &Request, actor: Actor, scope: &Scope) -> Result<Rendered> {
        let credentials = match actor {
            Actor::Owner => &self.headers.owner,
            Actor::User => &self.headers.user,
            Actor::Anonymous => &Templates::new(),
        };
        self.client.prepare(Call {
            request,
            base: &self.base,
            credentials,
            scope,
            closes_connection: self.closes_connections,
        })
    }

    /// Sends an untimed request. Any status is an answer.
    pub(crate) async fn call(&self, request: &Request, actor: Actor, scope: &Scope) -> Result<Answer> {
        self.forget();
        let answer = self.send(request.to_string(), self.prepare(request, actor, scope)?, self.timeout).await;
        if let Some(last) = self.trace.map(Trace::last).as_deref_mut().and_then(Option::as_mut) {
            last.origin = request.origin().cloned();
        }
        answer
    }

    /// Sends an untimed request that is prepared already, and that errors call `line`.
    pub(crate) async fn send(&self, line: String, request: Rendered, timeout: Duration) -> Result<Answer> {
        let shown = self.trace.map(|_| spelled_out(&request));
        let answer = match tokio::time::timeout(timeout, self.client.send(request)).await {
            Ok(Ok(received)) => readable(Answer { line, ..self.client.decode(received) }),
            Ok(Err(error)) if tls::is_distrust(&error) => {
                Err(tls::explain(error).context(format!("cannot send {line}")))
            }
            Ok(Err(error)) => Err(error.context(Mismatch(format!("{line} got no answer")))),
            Err(elapsed) => Err(anyhow!(elapsed).context(Mismatch(format!("{line} got no answer in {timeout:?}")))),
        };
        self.traced(shown, answer)
    }

    /// Runs a command of the target. What it prints is the body of its answer.
    pub(crate) async fn execute(&self, words: &[Template], scope: &Scope, timeout: Duration) -> Result<Answer> {
        let mut command = self.launcher.command(words, scope)?;
        let line = format!("`{}`", command.get_program().display());
        let shown = format!("{command:?}");
        let printed = process::output(&mut command, timeout).await;
        self.traced(Some(shown), printed.map(|printed| Answer::of_command(line, printed)))
    }

    /// Drops the last exchange, so that a later failure is not put down to it.
    pub(crate) fn forget(&self) {
        if let Some(trace) = self.trace {
            *trace.last() = None;
        }
    }

    fn traced(&self, request: Option<String>, answer: Result<Answer>) -> Result<Answer> {
        if let Some((trace, request)) = self.trace.zip(request) {
            let shown = |answer: &Answer| format!("{}\n{}", answer.status, String::from_utf8_lossy(&answer.body));
            *trace.last() = Some(Exchanged { origin: None, request, answer: answer.as_ref().ok().map(shown) });
        }
        answer
    }
}

fn readable(answer: Answer) -> Result<Answer> {
    let line = &answer.line;
    match answer.unreadable {
        None => Ok(answer),
        Some(why @ Unreadable::TooLong) => Err(anyhow!("the answer to {line} {why}")),
        Some(why) => {
            let mismatch = Mismatch(format!("the answer to {line} {why}"));
            Err(anyhow!(why).context(mismatch))
        }
    }
}

fn spelled_out(request: &Rendered) -> String {
    let mut text = format!("{} {}\n", request.method, request.url);
    for (name, value) in &request.headers {
        text += &format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()));
    }
    text + &request.text()
}
