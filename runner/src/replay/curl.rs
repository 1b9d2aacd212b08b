//! `curl.json`: for each example of a finding, a command that asks its search again. Only a run has
//! the target and the captures to render one, so it saves them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use anyhow::{Context, Result};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use searchbench_shared::artifacts::Class;
use serde::{Deserialize, Serialize};

use super::Replayer;
use crate::findings::{Asked, Findings};
use crate::secrets::{MASK, Mask};
use crate::system::files::{self, Readers};
use crate::target::Actor;

const FORMAT: u32 = 1;
const FILE: &str = "curl.json";

#[derive(Serialize, Deserialize)]
struct Commands {
    format: u32,
    commands: Vec<Command>,
}

#[derive(Serialize, Deserialize)]
struct Command {
    /// Absent where any phase would send the same request.
    phase: Option<String>,
    searcher: String,
    class: String,
    query: String,
    curl: String,
}

impl Replayer<'_> {
    /// Saves the commands of the examples in `findings`. A server that the run started is gone
    /// afterwards, so without `keeps_url` its address is a variable too.
    pub(crate) fn save_commands(&self, mut findings: Findings, keeps_url: bool) -> Result<()> {
        let mut of_phases = HashMap::new();
        let command = |(phase, asked): (&str, &mut Asked)| {
            let user = self.directory.world.users.iter().find(|user| user.name == asked.searcher);
            let (user, class) = (self.directory.user(user.context("no such user")?.user_index), asked.class.parse()?);
            let queries = match of_phases.entry(phase.to_owned()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.queries(phase)?),
            };
            let query = queries.value(asked.query_index.unwrap_or_default(), class, &asked.query);
            let scope = self.directory.scope().with("user", user).with("query", query);
            let search = &self.target.search_for(class).context("no such search")?.operation;
            let request = self.api.render(&search.request, Actor::User, &scope)?;
            let curl = line(&request, Some(self.api.base.as_str()).filter(|_| !keeps_url), &self.secrets.mask());
            let phase = (class == Class::Semantic).then(|| phase.into());
            let Asked { searcher, class, query, .. } = asked.clone();
            Ok(Command { phase, searcher, class, query, curl })
        };
        // A vector that no schedule holds cannot be looked up again.
        let is_known = |asked: &Asked| asked.query_index.is_some() || asked.class != Class::Semantic.label();
        let commands = findings.searches().filter(|(_, asked)| is_known(asked));
        let commands = commands.map(command).collect::<Result<Vec<_>>>()?;
        if commands.is_empty() {
            return Ok(());
        }
        files::write_json(&self.run_folder.join(FILE), Readers::Anyone, &Commands { format: FORMAT, commands })
    }
}

/// Gives the examples the commands that their run saved. One that ended early saved none.
pub(crate) fn attach(run: &Path, findings: &mut Findings) -> Result<()> {
    let path = run.join(FILE);
    let saved = path.exists().then(|| files::read_json::<Commands>(&path, FORMAT)).transpose()?;
    for (phase, asked) in findings.searches() {
        let commands = saved.iter().flat_map(|saved| &saved.commands);
        let mut commands = commands.filter(|own| own.phase.as_ref().is_none_or(|own| own == phase));
        let own = commands
            .find(|own| (&own.searcher, &own.class, &own.query) == (&asked.searcher, &asked.class, &asked.query));
        asked.curl = own.map(|own| own.curl.clone());
    }
    Ok(())
}

/// The request for a POSIX shell, with `$TOKEN` for every secret and `$URL` for `base`.
fn line(request: &reqwest::Request, base: Option<&str>, mask: &Mask) -> String {
    let word = |text: &str| {
        let parts = Vec::from_iter(mask.text(text).split(MASK).map(|part| match part {
            "" => String::new(),
            _ => format!("'{}'", part.replace('\'', r"'\''")),
        }));
        parts.join("\"$TOKEN\"")
    };
    let (mut words, url) = (vec!["curl".to_owned()], request.url().as_str());
    if request.method() != reqwest::Method::GET || request.body().is_some() {
        words.extend(["-X".into(), request.method().to_string()]);
    }
    for (name, value) in request.headers() {
        let value = String::from_utf8_lossy(value.as_bytes());
        // A header may hold a credential under a name that does not say so.
        let shown = match value.split_once(' ') {
            _ if [CONTENT_TYPE, ACCEPT].contains(name) || mask.text(&value).contains(MASK) => value.to_string(),
            Some((scheme, _)) if scheme.chars().all(char::is_alphabetic) => format!("{scheme} {MASK}"),
            _ => MASK.into(),
        };
        words.extend(["-H".into(), word(&format!("{name}: {shown}"))]);
    }
    if let Some(body) = request.body().and_then(reqwest::Body::as_bytes) {
        words.extend(["--data-raw".into(), word(&String::from_utf8_lossy(body))]);
    }
    words.push(
        base.and_then(|base| url.strip_prefix(base))
            .map_or_else(|| word(url), |path| format!("\"$URL\"{}", word(path))),
    );
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::Secrets;

    #[test]
    fn a_shell_reads_the_request_back_with_its_variables_alone_filled_in() {
        let (secrets, body) = (Secrets::default(), r#"{"q":"it's $(this) `or` \"that\""}"#);
        secrets.add("captured-token");
        let url = "http://127.0.0.1:9/find?key=captured-token&q=1".parse().unwrap();
        let mut request = reqwest::Request::new(reqwest::Method::POST, url);
        *request.body_mut() = Some(body.into());
        for (name, value) in [("authorization", "Basic spelled-out"), ("x-key", "k3y"), ("accept", "text/x")] {
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        let line = line(&request, Some("http://127.0.0.1:9"), &secrets.mask());
        let script = format!(r#"TOKEN='a b' URL=http://example.com; curl() {{ printf '%s\n' "$@"; }}; {line}"#);
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        let headers = "-H\nauthorization: Basic a b\n-H\nx-key: a b\n-H\naccept: text/x";
        let expected = format!("-X\nPOST\n{headers}\n--data-raw\n{body}\nhttp://example.com/find?key=a b&q=1\n");
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
    }
}
