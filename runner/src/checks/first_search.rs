//! Searches for a message of the scratch space, which is loaded last and has nothing to be ranked
//! behind. That shows that the load is searchable, and that the target's paths fit the answers.

use std::time::Duration;

use anyhow::{Context, Result};
use searchbench_shared::artifacts::{Artifacts, Class, Message, SCRATCH_MESSAGES};
use searchbench_shared::document::{Problem, is_slip};
use searchbench_shared::scenario::PhaseKind;
use searchbench_shared::timeline::Offset;
use serde_json::Value;
use tokio::time::Instant;

use super::lookout::OffLimits;
use super::{mismatch, require};
use crate::api::Api;
use crate::directory::Directory;
use crate::findings::{Findings, Kind};
use crate::replay::query_value;
use crate::report::note;
use crate::target::{Actor, Search, Target, paths_of, text_of};

const PAUSE: Duration = Duration::from_millis(500);

/// Asks until the message is found or `patience` runs out. Returns why it was not found. A path that
/// the answer proves wrong is refused. A leak goes into `findings`, and ends the asking.
pub(crate) async fn first_search(
    api: &Api<'_>,
    target: &Target,
    directory: &Directory,
    artifacts: &Artifacts,
    offset: Offset,
    patience: Duration,
    findings: &mut Findings,
) -> Result<Option<String>> {
    let messages: Vec<Message> = artifacts.corpus.read(SCRATCH_MESSAGES)?;
    let words =
        messages.iter().flat_map(|message| message.content.split([' ', '.', '?']).map(move |word| (word, message)));
    // A long word is no stop word, and a plain one depends on no locale.
    let (word, message) =
        words.max_by_key(|(word, _)| (word.len() > 5, word.is_ascii(), word.len())).context("no word")?;
    let (word, wanted) = (word.to_lowercase(), offset.id(message.id).to_string());
    let user = directory.user(message.author_index);
    let asked = format!("`{word}` as {}", user["name"]);
    let scope = directory.scope().with("user", user).with("query", query_value(Class::OneWord, &word));
    let reader = target.search(PhaseKind::Messages).context("there is no search")?;
    let refusal = |key, remedy| target.document.blame(Problem::new(format!("operations.search.{key}"), remedy));

    let off_limits = OffLimits::new(artifacts, offset);

    let mut attempt = async || {
        let reply = api.call(&reader.operation.request, Actor::User, &scope).await?;
        let page = reader.read(reply.status, &reply.body);
        if let Some(leak) = off_limits.leak_among(&page.hits) {
            findings.failed(Kind::Leak, "load", format!("the first search, for {asked}, has {leak}"));
            return Ok(());
        }
        require!(!page.is_refusal, "{} answered {} to {asked}", reply.line, reply.status);
        // An answer that means "no hits" needs no body.
        let json = if page.defect.is_none() { reply.json_or_null() } else { reply.json()? };
        let is_loaded = |hit: &str| {
            hit.parse().is_ok_and(|id| artifacts.timeline.message_index(offset.reversed().id(id)).is_some())
        };
        if !page.hits.iter().any(|hit| is_loaded(hit)) {
            let is_wanted = |value: &Value| text_of(value).is_some_and(|id| reader.identify(id) == wanted);
            let mut paths = paths_of(&json, &is_wanted);
            paths.retain(|path| path.contains("[*]"));
            anyhow::ensure!(paths.is_empty(), refusal("hits", reader.operation.hits.instead(paths)));
        }
        require!(page.hits.contains(&wanted), "{} does not find the message {wanted} by {asked}", reply.line);
        match &reader.operation.total {
            Some(total) if page.total.is_none() => {
                Err(refusal("total", total.instead(paths_of(&json, &Value::is_number))).into())
            }
            _ => check_optional_paths(target, &json, api.trace.is_some()),
        }
    };
    let deadline = Instant::now() + patience;
    loop {
        let failure = mismatch(attempt().await)?;
        if failure.is_none() || Instant::now() >= deadline {
            return Ok(failure);
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// A server may leave out its cap flag and its cursor, so that their absence proves nothing and is only
/// worth a note to somebody who `examines` the target. But a path is wrong if the answer has a member
/// that is spelled almost alike.
fn check_optional_paths(target: &Target, json: &Value, examines: bool) -> Result<()> {
    let Search { capped, cursor, .. } = &target.file.operations.search;
    for (name, selector) in [("capped", capped), ("cursor", cursor)] {
        let Some(selector) = selector.as_ref().filter(|selector| selector.first(json).is_none()) else { continue };
        let key = format!("operations.search.{name}");
        let written = target.document.text(&key).unwrap_or_default();
        let mut paths = paths_of(json, &|_| true);
        // A path through a list finds nothing when the list is short.
        paths.retain(|path| !path.contains("[*]") && is_slip(path, written));
        anyhow::ensure!(paths.is_empty(), target.document.blame(Problem::new(&key, selector.instead(paths))));
        if examines {
            let place = target.document.locate(&key);
            note(&format!(
                "{place}: this answer has nothing at `{written}`; check the path, unless the server leaves it out"
            ));
        }
    }
    Ok(())
}
