//! Keeps tokens, passwords and message content out of everything that is shown or saved.

mod named;
mod placeholder;

use std::io::{self, Read, Write};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use indexmap::IndexSet;
use percent_encoding::utf8_percent_encode;
use regex::bytes::Regex;
use searchbench_shared::BadInput;
use serde_json::Value;
use tokio_postgres::error::DbError;
use uuid::Uuid;

use self::placeholder::UNMISTAKABLE_BYTES;
use crate::url_escapes::URL_ESCAPES;

pub(crate) use self::placeholder::MASK;

/// The longest text of a server's that is kept.
pub(crate) const EXCERPT_LETTERS: usize = 300;
/// Masking a shorter value would garble ordinary words, and so give it away.
const MIN_BYTES: usize = 6;
/// A template may sign every request anew, so only the latest of its tokens are remembered.
const MAX_DERIVED: usize = 8192;
/// How much of a log is masked at a time.
const BLOCK_BYTES: u64 = 1 << 20;

/// The longest JSON Web Token that is kept in one piece at the end of a block.
const MAX_JWT_BYTES: usize = 16 << 10;
/// A log may hold more signed tokens than are remembered, so they are known by their shape too.
static JWT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)eyJ[\w-]+\.[\w-]+\.[\w-]+").expect("this is a pattern"));

/// A new password or token.
pub(crate) fn random() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

/// An error with its causes, without what looks like a secret.
pub fn describe(error: &anyhow::Error) -> String {
    Secrets::default().describe(error)
}

/// The refusal of a target file, without the credentials that it quotes from there.
pub(crate) fn masked_refusal(refusal: BadInput, target: &Value) -> BadInput {
    let secrets = Secrets::default();
    secrets.add_literals_of(target);
    BadInput(secrets.mask().text(&refusal.0))
}

/// The secrets that a run has seen so far. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    given: IndexSet<Vec<u8>>,
    derived: IndexSet<Vec<u8>>,
    /// The mask of these, until one is added. Building it takes long with the tokens of thousands of users.
    mask: Option<Mask>,
}

impl Secrets {
    pub(crate) fn add(&self, secret: impl AsRef<[u8]>) {
        let mut known = self.known();
        known.mask = None;
        known.given.extend(spellings(secret.as_ref()));
    }

    /// Adds a token that a template made from other secrets.
    pub(crate) fn add_derived(&self, token: &str) {
        let Known { derived, mask, .. } = &mut *self.known();
        *mask = None;
        if derived.len() >= MAX_DERIVED {
            derived.drain(..MAX_DERIVED / 2);
        }
        derived.extend(spellings(token.as_bytes()));
    }

    /// Adds the strings of an answer whose names say that they are credentials.
    pub(crate) fn add_credentials_in(&self, json: &Value) {
        let members = json.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
        for (name, value) in members.chain(json.as_array().into_iter().flatten().map(|item| ("", item))) {
            match value.as_str() {
                Some(text) if named::is_likely(name) => self.add(text),
                _ => self.add_credentials_in(value),
            }
        }
    }

    /// Adds the credentials that a target file spells out.
    pub(crate) fn add_literals_of(&self, target: &Value) {
        named::in_target(target).into_iter().for_each(|secret| self.add(secret));
    }

    /// Adds the values in a request or an answer whose names say that they are credentials.
    pub(crate) fn add_named_in(&self, text: &str) {
        named::in_text(text).for_each(|secret| self.add(secret));
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A mask for the secrets known now.
    pub(crate) fn mask(&self) -> Mask {
        let Known { given, derived, mask } = &mut *self.known();
        mask.get_or_insert_with(|| Mask::new(given, derived)).clone()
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

/// A secret as it is, as it stands in a URL and in a JSON string, and each of its lines.
fn spellings(secret: &[u8]) -> Vec<Vec<u8>> {
    if secret.len() < MIN_BYTES {
        return vec![];
    }
    let text = String::from_utf8_lossy(secret);
    let in_url = utf8_percent_encode(&text, URL_ESCAPES).to_string();
    let in_json = serde_json::json!(text).to_string();
    let lines = text.lines().map(str::trim).filter(|line| line.len() >= MIN_BYTES).map(Vec::from);
    [secret.into(), in_url.into(), in_json[1..in_json.len() - 1].into()].into_iter().chain(lines).collect()
}

/// Replaces a fixed set of secrets. It also has those that read as UUIDs.
#[derive(Clone)]
pub(crate) struct Mask(AhoCorasick, Arc<IndexSet<Uuid>>);

impl Mask {
    fn new(given: &IndexSet<Vec<u8>>, derived: &IndexSet<Vec<u8>>) -> Self {
        // A DFA would take hundreds of bytes for each byte of a secret, whose length a server chooses.
        let matcher = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .match_kind(MatchKind::LeftmostLongest)
            .build(given.iter().chain(derived));
        let uuids = given.iter().filter_map(|secret| Uuid::try_parse_ascii(secret).ok()).collect();
        Self(matcher.expect("secrets are short and few"), Arc::new(uuids))
    }

    /// Whether `id` is a secret. This is quick enough for every hit.
    pub(crate) fn hides(&self, id: Uuid) -> bool {
        self.1.contains(&id)
    }

    /// Whether an id is a secret, or has one in it that cannot be there by chance.
    pub(crate) fn spoils(&self, id: &str) -> bool {
        self.0.find_iter(id).any(|found| found.len() >= UNMISTAKABLE_BYTES.min(id.len()))
    }

    pub(crate) fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    /// A whole request or answer. A credential too short to be masked everywhere is masked after its name.
    pub(crate) fn exchange(&self, text: &str) -> String {
        named::blanked(&self.text(text))
    }

    /// The start of a text from a server. It is masked before it is cut, so no half secret is left.
    pub(crate) fn excerpt(&self, text: &str) -> String {
        self.text(text).chars().take(EXCERPT_LETTERS).collect()
    }

    /// Copies a log without the secrets, block by block, since a line may have any length. It stops
    /// after `max_blocks`, and then leaves no half secret at the end.
    pub(crate) fn copy(&self, mut log: impl Read, mut masked: impl Write, max_blocks: u64) -> io::Result<()> {
        let mut open = Vec::new();
        for _ in 0..max_blocks {
            if log.by_ref().take(BLOCK_BYTES).read_to_end(&mut open)? == 0 {
                return masked.write_all(&self.log_bytes(&open));
            }
            // A secret that starts before this place ends within what has been read.
            let safe = before_last_word(&open[..open.len().saturating_sub(self.0.max_pattern_len())]);
            let last = self.0.find_iter(&open).take_while(|secret| secret.start() < safe).last();
            let done = last.map_or(safe, |secret| secret.end().max(safe));
            masked.write_all(&self.log_bytes(&open[..done]))?;
            open.drain(..done);
        }
        Ok(())
    }

    fn log_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        JWT.replace_all(&self.bytes(bytes), MASK.as_bytes()).into_owned()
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

/// The length of `text` without the word at its end, which may be the start of a token.
fn before_last_word(text: &[u8]) -> usize {
    let is_of_token = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    text.len() - text.iter().rev().take(MAX_JWT_BYTES).take_while(is_of_token).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_is_built_anew_only_when_a_secret_is_added() {
        let secrets = Secrets::default();
        assert!(Arc::ptr_eq(&secrets.mask().1, &secrets.mask().1));
        secrets.add("the-given-secret");
        assert_eq!(secrets.mask().text("the-given-secret"), "[secret]");
        secrets.add_derived("the-derived-secret");
        assert_eq!(secrets.mask().text("the-derived-secret"), "[secret]");
    }

    #[test]
    fn a_signed_token_that_is_not_remembered_is_masked_in_a_log_across_blocks_too() {
        for before_the_end in [2, 15, 100] {
            let start = " ".repeat(BLOCK_BYTES as usize - before_the_end);
            let log = format!("{start}eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmVk!");
            let mut masked = Vec::new();
            Secrets::default().mask().copy(log.as_bytes(), &mut masked, u64::MAX).unwrap();
            assert_eq!(str::from_utf8(masked.trim_ascii_start()), Ok("[secret]!"), "{before_the_end}");
        }
    }

    #[test]
    fn settings_that_read_as_credentials_are_masked_and_names_of_fields_are_not() {
        let secrets = Secrets::default();
        secrets.add_literals_of(&serde_json::json!({
            "env": { "DB_PASS": "hunter-two", "ENCRYPTION_KEY": "correcthorsebattery", "BYPASS": "proxies" },
            "primaryKey": "created_at",
            "capture_cookies": { "token": "access_token" },
        }));
        let masked = secrets.mask().text("hunter-two correcthorsebattery proxies created_at access_token");
        assert_eq!(masked, "[secret] [secret] proxies created_at access_token");
    }

    #[test]
    fn each_line_of_a_key_is_masked_and_a_short_value_spoils_no_id() {
        let secrets = Secrets::default();
        ["first-line-of-a-key\nsecond-line\n", "messages"].into_iter().for_each(|secret| secrets.add(secret));
        let mask = secrets.mask();
        assert_eq!(mask.text("first-line-of-a-key | second-line"), "[secret] | [secret]");
        let ids = ["messages/17", "messages", "id:first-line-of-a-key"];
        assert_eq!(ids.map(|id| mask.spoils(id)), [false, true, true]);
    }

    #[test]
    fn a_secret_is_masked_across_lines_and_blocks_and_never_cut_in_half() {
        let secrets = Secrets::default();
        let secret = "two\nlines";
        secrets.add(secret);
        for before_the_end in [4, 20] {
            let start = ".".repeat(BLOCK_BYTES as usize - before_the_end);
            let [whole, cut] = [u64::MAX, 1].map(|max_blocks| {
                let mut masked = Vec::new();
                secrets.mask().copy(format!("{start}{secret}!").as_bytes(), &mut masked, max_blocks).unwrap();
                String::from_utf8(masked).unwrap()
            });
            assert!(whole == format!("{start}{MASK}!") && whole.starts_with(&cut), "{before_the_end}");
        }
    }
}
