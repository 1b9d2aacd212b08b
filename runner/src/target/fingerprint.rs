//! An answer to the probe as one hash per member, so that members can be compared one by one.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::secrets::Mask;

/// A list or object that would take a fingerprint past this stays one member.
const MAX_MEMBERS: usize = 256;
/// A longer name may be content, and is hashed too.
const MAX_NAME_BYTES: usize = 40;
/// What stands for the query where an answer repeats it.
const ECHO: &str = "[query]";
/// Starts the hash of a value with a digit in it, as a timing, a count or a random id has.
const FIGURE: &str = "#";

/// The hash of each member by its path. It holds no content.
pub(crate) struct Fingerprint(pub(crate) BTreeMap<String, String>);

impl Fingerprint {
    /// The fingerprint of the answer to a search for `term`.
    pub(super) fn of(answer: &Value, term: &str, mask: &Mask) -> Self {
        let mut fingerprint = Self(BTreeMap::new());
        let mut open = VecDeque::from([("$".to_owned(), answer)]);
        while let Some((path, value)) = open.pop_front() {
            let children: Vec<_> = match value {
                Value::Array(items) => items.iter().enumerate().map(|(at, item)| (format!("[{at}]"), item)).collect(),
                Value::Object(named) => named.iter().map(|(name, item)| (step(name, term, mask), item)).collect(),
                _ => vec![],
            };
            if children.is_empty() || fingerprint.0.len() + open.len() + children.len() > MAX_MEMBERS {
                fingerprint.add(path, &value.to_string(), term);
            } else {
                open.extend(children.into_iter().map(|(step, child)| (format!("{path}{step}"), child)));
            }
        }
        fingerprint
    }

    /// Adds one member of the answer to a search for `term`.
    pub(super) fn add(&mut self, name: String, value: &str, term: &str) {
        let text = value.replace(term, ECHO);
        let mark = if text.contains(|sign: char| sign.is_ascii_digit()) { FIGURE } else { "" };
        self.0.insert(name, format!("{mark}{}", hash(text)));
    }

    /// Reads the `digest` of a row, unless that is one hash of the whole body.
    pub(crate) fn from_digest(digest: &str) -> Option<Self> {
        serde_json::from_str(digest).ok().map(Self)
    }

    /// The form that a row holds: a JSON object.
    pub(crate) fn to_digest(&self) -> String {
        serde_json::json!(self.0).to_string()
    }

    /// Whether the value behind one of its hashes has a digit.
    pub(crate) fn is_figure(hash: &str) -> bool {
        hash.starts_with(FIGURE)
    }
}

/// The step of a JSON path that leads to the member `name`.
fn step(name: &str, term: &str, mask: &Mask) -> String {
    let name = name.replace(term, ECHO);
    let is_harmless = name.len() <= MAX_NAME_BYTES && !name.contains(char::is_whitespace) && mask.text(&name) == name;
    super::selector::step_to(&if is_harmless { name } else { hash(name) })
}

/// A short hash, which tells equal texts from different ones.
pub(super) fn hash(text: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}
