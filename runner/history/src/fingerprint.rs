//! Hashes, by which a history can tell texts apart without holding them.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

/// Starts the hash of a value with a digit in it, as a timing, a count or a random id has.
const FIGURE: &str = "#";

/// A short hash, which tells equal texts from different ones.
pub fn digest(text: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

/// An answer to the probe as the hash of each member by its path, so that members can be compared one by one.
#[derive(Default)]
pub struct Fingerprint(pub BTreeMap<String, String>);

impl Fingerprint {
    /// Adds the member at `path`.
    pub fn add(&mut self, path: String, value: &str) {
        let mark = if value.contains(|sign: char| sign.is_ascii_digit()) { FIGURE } else { "" };
        self.0.insert(path, format!("{mark}{}", digest(value)));
    }

    /// Reads the `digest` of a row, unless that is one hash of the whole body.
    pub fn from_digest(digest: &str) -> Option<Self> {
        serde_json::from_str(digest).ok().map(Self)
    }

    /// The form that a row holds: a JSON object.
    pub fn to_digest(&self) -> String {
        serde_json::json!(self.0).to_string()
    }

    /// Whether the value behind one of its hashes has a digit.
    pub fn is_figure(hash: &str) -> bool {
        hash.starts_with(FIGURE)
    }
}
