//! Keeps tokens, passwords and message content out of everything that is shown or saved.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use indexmap::IndexSet;
use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use tokio_postgres::error::DbError;

use crate::target::URL_ESCAPES;

/// What a mask leaves of a secret.
pub(crate) const MASK: &str = "[secret]";
/// Masking a shorter value would garble ordinary words, and so give it away.
const MIN_BYTES: usize = 6;
const CREDENTIALS: [&str; 7] = ["token", "secret", "password", "key", "session", "jwt", "credential"];
/// A template may sign every request anew, so only the latest of its tokens are remembered.
const MAX_DERIVED: usize = 8192;

/// A new password or token.
pub(crate) fn random() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

/// The secrets that a run has seen so far. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    given: IndexSet<Vec<u8>>,
    derived: IndexSet<Vec<u8>>,
}

impl Secrets {
    pub(crate) fn add(&self, secret: impl AsRef<[u8]>) {
        self.known().given.extend(spellings(secret.as_ref()));
    }

    /// Adds a token that a template made from other secrets.
    pub(crate) fn add_derived(&self, token: &str) {
        let derived = &mut self.known().derived;
        if derived.len() >= MAX_DERIVED {
            derived.drain(..MAX_DERIVED / 2);
        }
        derived.extend(spellings(token.as_bytes()));
    }

    /// Adds the strings of an answer whose names say that they are credentials.
    pub(crate) fn add_credentials_in(&self, json: &Value) {
        let members = json.as_object().into_iter().flatten().map(|(name, value)| (name.to_lowercase(), value));
        for (name, value) in members.chain(json.as_array().into_iter().flatten().map(|item| (String::new(), item))) {
            match value.as_str() {
                Some(text) if CREDENTIALS.iter().any(|word| name.contains(word)) => self.add(text),
                _ => self.add_credentials_in(value),
            }
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A mask for the secrets known now.
    pub(crate) fn mask(&self) -> Mask {
        let Known { given, derived } = &*self.known();
        let matcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(given.iter().chain(derived));
        Mask(matcher.expect("secrets are short and few"))
    }

    /// An error with its causes. PostgreSQL's details are left out, since they quote whole rows.
    pub(crate) fn describe(&self, error: &anyhow::Error) -> String {
        let causes = error.chain().map(|cause| match cause.downcast_ref::<DbError>() {
            Some(refusal) => refusal.message().to_owned(),
            None => cause.to_string(),
        });
        self.mask().text(&Vec::from_iter(causes).join(": "))
    }
}

/// A secret as it is, and as it stands in a URL and in a JSON string.
fn spellings(secret: &[u8]) -> Vec<Vec<u8>> {
    if secret.len() < MIN_BYTES {
        return vec![];
    }
    let text = String::from_utf8_lossy(secret);
    let (in_url, in_json) = (utf8_percent_encode(&text, URL_ESCAPES).to_string(), serde_json::json!(text).to_string());
    vec![secret.into(), in_url.into(), in_json[1..in_json.len() - 1].into()]
}

/// Replaces a fixed set of secrets.
pub(crate) struct Mask(AhoCorasick);

impl Mask {
    pub(crate) fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    /// The start of a text from a server. It is masked before it is cut, so no half secret is left.
    pub(crate) fn excerpt(&self, text: &str) -> String {
        const LETTERS: usize = 300;
        self.text(text).chars().take(LETTERS).collect()
    }

    /// Rewrites a log without the secrets.
    pub(crate) fn file(&self, path: &Path) -> Result<()> {
        let mut masked = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        let mut writer = BufWriter::new(masked.as_file_mut());
        for line in std::io::BufRead::split(std::io::BufReader::new(File::open(path)?), b'\n') {
            writer.write_all(&self.bytes(&line?))?;
            writer.write_all(b"\n")?;
        }
        writer.flush()?;
        drop(writer);
        Ok(masked.persist(path).map(drop)?)
    }

    fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = Vec::with_capacity(bytes.len());
        self.0.replace_all_with_bytes(bytes, &mut masked, |_, _, masked| {
            masked.extend_from_slice(MASK.as_bytes());
            true
        });
        masked
    }
}
