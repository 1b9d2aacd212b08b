//! An answer to the probe as one hash per member, so that members can be compared one by one.

use std::collections::VecDeque;

use searchbench_history::{Fingerprint, digest};
use serde_json::Value;

use crate::secrets::Mask;

/// A list or object that would take a fingerprint past this stays one member.
const MAX_MEMBERS: usize = 256;
/// A longer name may be content, and is hashed too.
const MAX_NAME_BYTES: usize = 40;
/// What stands for the query where an answer repeats it.
const ECHO: &str = "[query]";

/// The fingerprint of the answer to a search for `term`, with the headers that may hold `counts`.
pub(super) fn of(answer: &Value, counts: &[(&str, &str)], term: &str, mask: &Mask) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    let mut open = VecDeque::from([("$".to_owned(), answer)]);
    while let Some((path, value)) = open.pop_front() {
        let children: Vec<_> = match value {
            Value::Array(items) => items.iter().enumerate().map(|(at, item)| (format!("[{at}]"), item)).collect(),
            Value::Object(named) => {
                named.iter().map(|(name, item)| (harmless_step(&name.replace(term, ECHO), mask), item)).collect()
            }
            _ => vec![],
        };
        if children.is_empty() || fingerprint.0.len() + open.len() + children.len() > MAX_MEMBERS {
            fingerprint.add(path, &value.to_string().replace(term, ECHO));
        } else {
            open.extend(children.into_iter().map(|(step, child)| (format!("{path}{step}"), child)));
        }
    }
    for (name, value) in counts {
        fingerprint.add(format!("header {name}"), &value.replace(term, ECHO));
    }
    fingerprint
}

/// The step of a JSON path that leads to the member `name`, as a history may hold it.
pub(crate) fn harmless_step(name: &str, mask: &Mask) -> String {
    let is_harmless = name.len() <= MAX_NAME_BYTES && !name.contains(char::is_whitespace) && mask.text(name) == name;
    super::selector::step_to(&if is_harmless { name.into() } else { digest(name) })
}
