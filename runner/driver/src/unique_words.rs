//! The words and ids by which messages that are written while testing are known.

use rand::RngExt;
use rand::seq::IndexedRandom;
use searchbench_gen::Stream;
use searchbench_history::Members;

const SYLLABLES: usize = 9;
/// A regular expression that finds any word of [`UniqueWords::word`].
pub(crate) const WORD_PATTERN: &str = "x([bdglmnrstvwz][aeou]){9}k";

/// The words of some numbered writes. No other value gives the same.
#[derive(Clone, Copy)]
pub(crate) struct UniqueWords(Stream);

impl UniqueWords {
    pub(crate) fn new() -> Self {
        Self(Stream::new(rand::random(), "marks"))
    }

    /// A word that no other message has. It is made of syllables and ends like a stem, so that no
    /// server splits or stems it.
    pub(crate) fn word(self, nth: u32) -> String {
        let mut rng = self.0.at(nth);
        let letters = [b"bdglmnrstvwz".as_slice(), b"aeou"];
        let letters = letters.into_iter().cycle().take(2 * SYLLABLES);
        format!(
            "x{}k",
            String::from_iter(letters.filter_map(|choices| choices.choose(&mut rng).copied().map(char::from)))
        )
    }

    /// A message as templates know it: `text`, and then its word.
    pub(crate) fn message(self, nth: u32, text: &str) -> Members {
        let word = self.word(nth);
        let id = uuid::Builder::from_random_bytes(self.0.at(nth).random()).into_uuid();
        Members::from([
            ("title".into(), format!("Post {word}")),
            ("content".into(), format!("{text} {word}")),
            ("client_msg_id".into(), id.to_string()),
        ])
    }
}
