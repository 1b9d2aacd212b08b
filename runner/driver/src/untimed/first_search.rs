//! Searches for a message of the scratch space, which is loaded last and has nothing to be ranked
//! behind. That shows that the load is searchable, and that the target's paths fit the answers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use searchbench_history::{Deadline, Occasion};
use searchbench_shared::artifacts::{Class, Message, SCRATCH_MESSAGES};
use searchbench_shared::document::{Problem, is_slip};
use searchbench_shared::ids::LoadedIds;
use searchbench_shared::text::text_of;
use serde_json::Value;

use super::counts::LOAD;
use crate::answer_reader::Found;
use crate::paced_users::PacedUsers;
use crate::poll::Poll;
use crate::progress::note;
use crate::question::Question;
use crate::session::Session;
use crate::target_file::{Search, Target, paths_of};

const PAUSE: Duration = Duration::from_millis(500);

impl PacedUsers<'_> {
    /// Asks until the message is found or `patience` runs out. Without `patience` it asks once, and the message need
    /// not be found. A path of the target file that the answer proves wrong is refused.
    pub async fn first_search(&mut self, patience: Option<Duration>) -> Result<()> {
        let session = self.session;
        let messages: Vec<Message> = session.artifacts.corpus.read(SCRATCH_MESSAGES)?;
        let (word, message) = plainest_word(&messages).context("no word")?;
        let question =
            Question::of_rare_word(session.target, message.author_index, &word.to_lowercase(), &message.content);
        let ids = LoadedIds::new(session.artifacts, session.offset);
        let wanted = ids.of_message(message.message_index).to_string();
        let line = session.secrets.mask().exchange(&session.target.file.operations.search.request.to_string());
        let poll = Poll {
            occasion: Occasion::Load { line, wanted: wanted.clone() },
            deadline: patience.map(|limit_us| Deadline { since_us: Duration::ZERO, limit_us }),
            pause: PAUSE,
        };

        let is_in_scratch_space = |index| messages.iter().any(|message| message.message_index == index);
        let leaves_scratch_space =
            |found: &Found| !found.row.hits.iter().filter_map(|hit| ids.message(hit)).all(is_in_scratch_space);
        let has_wanted = |found: &Found| !found.row.is_error() && found.row.hits.contains(&wanted);
        let wrong_hits_path = |found: &Found| {
            let has_loaded_id = found.row.hits.iter().any(|hit| ids.message(hit).is_some());
            if has_loaded_id { Ok(()) } else { check_hits_path(session.target, &valid_json(found), &wanted) }
        };
        let is_settled =
            |found: &Found| has_wanted(found) || leaves_scratch_space(found) || wrong_hits_path(found).is_err();
        let start = Instant::now();
        let found = poll.run(session, async || self.search_once(LOAD, start, &question).await, is_settled).await?;
        wrong_hits_path(&found)?;
        if has_wanted(&found) && !leaves_scratch_space(&found) { check_other_paths(session, &found) } else { Ok(()) }
    }
}

/// A long word is no stop word, and a plain one depends on no locale.
fn plainest_word(messages: &[Message]) -> Option<(&str, &Message)> {
    let words =
        messages.iter().flat_map(|message| message.content.split([' ', '.', '?']).map(move |word| (word, message)));
    words.max_by_key(|(word, _)| (word.len() > 5, word.is_ascii(), word.len()))
}

/// The answer as a tree. That of an error says nothing about the paths.
fn valid_json(found: &Found) -> Value {
    found.answer.as_ref().filter(|_| !found.row.is_error()).map(|answer| answer.json_or_null()).unwrap_or_default()
}

fn refusal(target: &Target, key: &str, remedy: String) -> anyhow::Error {
    target.document.blame(Problem::new(format!("operations.search.{key}"), remedy)).into()
}

/// Refuses the path of the hits if it found no loaded id, and a list elsewhere in the answer has the `wanted` one.
fn check_hits_path(target: &Target, json: &Value, wanted: &str) -> Result<()> {
    let reader = target.reader(Class::OneWord);
    let is_wanted = |value: &Value| text_of(value).is_some_and(|id| reader.identify(id) == wanted);
    let mut paths = paths_of(json, &is_wanted);
    paths.retain(|path| path.contains("[*]"));
    if paths.is_empty() { Ok(()) } else { Err(refusal(target, "hits", reader.operation.hits.instead(paths))) }
}

fn check_other_paths(session: &Session, found: &Found) -> Result<()> {
    let json = valid_json(found);
    let Search { total, facets, hit_text, .. } = &session.target.file.operations.search;
    let row = &found.row;
    let numbers = || paths_of(&json, &Value::is_number);
    if let Some(total) = total.as_ref().filter(|_| row.total.is_none()) {
        return Err(refusal(session.target, "total", total.instead(numbers())));
    }
    if let Some((facet, _)) = facets.iter().zip(&row.facets).find(|(_, sum)| **sum == 0) {
        return Err(refusal(session.target, "facets", facet.instead(numbers())));
    }
    let lacks_texts = row.error.is_none() && row.hit_texts.iter().all(String::is_empty);
    if let Some(text) = hit_text.as_ref().filter(|_| lacks_texts) {
        return Err(refusal(session.target, "hit_text", text.instead(paths_of(&json, &Value::is_string))));
    }
    check_optional_paths(session.target, &json, session.api.trace.is_some())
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
