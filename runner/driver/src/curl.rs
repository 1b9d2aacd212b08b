//! Shell commands that ask a search again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result};
use http::Method;
use http::header::{ACCEPT, CONNECTION, CONTENT_TYPE};
use searchbench_history::curl::{self, CurlCommand};
use searchbench_shared::artifacts::{Class, Query};

use crate::question::{Question, Questions};
use crate::secrets::{MASK, Mask};
use crate::session::Session;
use crate::target_file::Rendered;

/// A search of the history that somebody may want to ask again.
pub struct Repeatable<'a> {
    /// The phase or check that asked it.
    pub phase: &'a str,
    /// Its row in the schedule, if it has one.
    pub query_index: Option<u32>,
    /// The name of its user.
    pub searcher: &'a str,
    /// The shape of its query.
    pub class: Class,
    /// The text of its query.
    pub query: &'a str,
}

impl Session<'_> {
    /// Saves a command for each of `searches`.
    pub fn save_commands(&self, searches: &[Repeatable]) -> Result<()> {
        let mut of_phases = HashMap::new();
        let mut commands = Vec::new();
        for &Repeatable { phase, query_index, searcher, class, query } in searches {
            let user = self.entities.world.users.iter().find(|user| user.name == searcher);
            let user = user.context("no such user")?.user_index;
            let question = match (class, query_index) {
                // A vector that no schedule holds cannot be looked up again.
                (Class::Semantic, None) => continue,
                (Class::Semantic, Some(query_index)) => {
                    let questions = match of_phases.entry(phase) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => {
                            new.insert(Questions::of(&self.scenario.phases[phase], self.scenario, self.artifacts)?)
                        }
                    };
                    questions.ask(Query { query_index, class, ..Query::of_word(user, query) })
                }
                _ => Question::of_text(user, class, query),
            };
            commands.push(CurlCommand {
                phase: (class == Class::Semantic).then(|| phase.into()),
                searcher: searcher.into(),
                class: class.to_string(),
                query: query.into(),
                curl: self.command_for(&question)?,
            });
        }
        curl::write(self.folder, commands)
    }

    /// The command that asks `question`. A server that the run started is gone afterwards, so its address is a variable.
    pub(crate) fn command_for(&self, question: &Question) -> Result<String> {
        let request = self.prepare_search(question, self.scope_of(question.query.searcher_index))?;
        Ok(line(&request, Some(self.api.base.as_str()).filter(|_| !self.keeps_url), &self.secrets.mask()))
    }
}

/// The request for a POSIX shell, with `$TOKEN` for every secret and `$URL` for `base`.
pub(crate) fn line(request: &Rendered, base: Option<&str>, mask: &Mask) -> String {
    let word = |text: &str| {
        let parts = Vec::from_iter(mask.text(text).split(MASK).map(|part| match part {
            "" => String::new(),
            _ => format!("'{}'", part.replace('\'', r"'\''")),
        }));
        parts.join("\"$TOKEN\"")
    };
    let mut words = vec!["curl".to_owned()];
    let url = request.url.as_str();
    if request.method != Method::GET || request.body.is_some() {
        words.extend(["-X".into(), request.method.to_string()]);
    }
    for (name, value) in &request.headers {
        let value = String::from_utf8_lossy(value.as_bytes());
        // A header may hold a credential under a name that does not say so.
        let shown = match value.split_once(' ') {
            _ if value.is_empty() => {
                // This is how curl is told to send a header without a value.
                words.extend(["-H".into(), word(&format!("{name};"))]);
                continue;
            }
            _ if [CONTENT_TYPE, ACCEPT, CONNECTION].contains(name) || mask.text(&value).contains(MASK) => {
                value.to_string()
            }
            Some((scheme, _)) if scheme.chars().all(char::is_alphabetic) => format!("{scheme} {MASK}"),
            _ => MASK.into(),
        };
        words.extend(["-H".into(), word(&format!("{name}: {shown}"))]);
    }
    if request.body.is_some() {
        words.extend(["--data-raw".into(), word(&request.text())]);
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
        let secrets = Secrets::default();
        let body = r#"{"q":"it's $(this) `or` \"that\""}"#;
        secrets.add("captured-token");
        let url = "http://127.0.0.1:9/find?key=captured-token&q=1".parse().unwrap();
        let mut request = Rendered::new(Method::POST, url);
        request.body = Some(body.into());
        for (name, value) in [
            ("authorization", "Basic spelled-out"),
            ("x-key", "k3y"),
            ("accept", "text/x"),
            ("connection", "close"),
            ("cookie", ""),
        ] {
            request.headers.insert(name, value.parse().unwrap());
        }
        let line = line(&request, Some("http://127.0.0.1:9"), &secrets.mask());
        let script = format!(r#"TOKEN='a b' URL=http://example.com; curl() {{ printf '%s\n' "$@"; }}; {line}"#);
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        let headers =
            "-H\nauthorization: Basic a b\n-H\nx-key: a b\n-H\naccept: text/x\n-H\nconnection: close\n-H\ncookie;";
        let expected = format!("-X\nPOST\n{headers}\n--data-raw\n{body}\nhttp://example.com/find?key=a b&q=1\n");
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
    }
}
