//! What a server says about an error, in a form that a history may hold.

use searchbench_shared::artifacts::{Language, Word, WordKind};
use searchbench_shared::truth::Dictionary;
use serde_json::Value;

use crate::secrets::{MASK, Mask, Secrets};

/// The members in which servers explain an error, the most telling first. No other is quoted.
const EXPLAINING: [&str; 12] = [
    "detail",
    "message",
    "msg",
    "error_description",
    "reason",
    "error",
    "errors",
    "description",
    "errorMessage",
    "title",
    "errcode",
    "code",
];
/// How much of a reason is looked at. An excerpt keeps less.
const MAX_WORDS: usize = 200;
/// So many words of the corpus in a row are a quoted message. Fewer occur in plain English too.
const QUOTED_WORDS: usize = 3;
/// A word of this length with a digit or several capitals may be a token that no mask knows.
const TOKEN_BYTES: usize = 16;
/// What stands for the words of a message.
pub(crate) const TEXT: &str = "[text]";

/// The explanation in the body of an error, on one line, without secrets and message content.
pub(crate) fn of(body: &[u8], mask: &Mask, vocabulary: &Vocabulary) -> Option<String> {
    let said = match serde_json::from_slice(body) {
        Ok(json) => explanation(&json)?.to_owned(),
        Err(_) => headline(str::from_utf8(body).ok()?)?.to_owned(),
    };
    // An error may quote credentials that no target knows, such as those of the server's own database.
    let quoted = Secrets::default();
    quoted.add_named_in(&said);
    let masked = quoted.mask().exchange(&mask.text(&said));
    let words = masked.split(|letter: char| letter.is_whitespace() || letter.is_control());
    let words = words.filter(|word| !word.is_empty()).take(MAX_WORDS);
    let line = Vec::from_iter(words.map(|word| if may_be_token(word) { MASK } else { word })).join(" ");
    Some(without_content(&line, vocabulary)).filter(|reason| !reason.is_empty())
}

fn explanation(json: &Value) -> Option<&str> {
    match json {
        Value::String(text) => Some(text.as_str()).filter(|text| !text.is_empty()),
        Value::Array(items) => explanation(items.first()?),
        _ => EXPLAINING.iter().find_map(|name| explanation(json.get(name)?)),
    }
}

/// The title of a page, or the first line of plain text. Broken JSON may be a page of hits, and has none.
fn headline(text: &str) -> Option<&str> {
    let text = text.trim_start();
    match text.chars().next()? {
        '<' => text.split_once("<title>")?.1.split('<').next(),
        '{' | '[' => None,
        _ => text.lines().next(),
    }
}

fn may_be_token(word: &str) -> bool {
    word.split(|sign: char| !sign.is_ascii_alphanumeric() && !"+/-_".contains(sign)).any(|part| {
        let capitals = part.bytes().filter(u8::is_ascii_uppercase).count();
        let small_letters = part.bytes().filter(u8::is_ascii_lowercase).count();
        let is_jumbled = capitals.min(small_letters) * 4 >= part.len();
        part.len() >= TOKEN_BYTES && (is_jumbled || part.contains(|sign: char| sign.is_ascii_digit()))
    })
}

/// The words that messages are made of.
pub(crate) struct Vocabulary {
    all: Dictionary,
    /// Those that are not function words, which any sentence has.
    made_up: Dictionary,
}

impl Vocabulary {
    pub(crate) fn new(words: Vec<Word>) -> Self {
        let made_up = Dictionary::new(words.iter().filter(|word| word.kind != WordKind::Function).cloned());
        Self { all: Dictionary::new(words), made_up }
    }
}

/// Replaces each run of the corpus's words that reads as part of a message.
fn without_content(line: &str, vocabulary: &Vocabulary) -> String {
    let pieces = line.split_inclusive(|sign: char| !sign.is_alphabetic()).map(|text| {
        let word = text.trim_end_matches(|sign: char| !sign.is_alphabetic());
        let is_in = |dictionary: &Dictionary| {
            !word.is_empty() && Language::ALL.iter().any(|&language| dictionary.terms(word, language).is_ok())
        };
        Piece { text, is_known: is_in(&vocabulary.all), is_made_up: is_in(&vocabulary.made_up) }
    });
    let pieces = Vec::from_iter(pieces);
    let runs = pieces.chunk_by(|one, next| one.is_known && next.is_known && one.text.ends_with(' '));
    let shown = |run: &[Piece]| {
        let made_up = run.iter().filter(|piece| piece.is_made_up).count();
        if made_up > 1 || (made_up == 1 && run.len() >= QUOTED_WORDS) {
            format!("{TEXT}{}", run[run.len() - 1].text.trim_start_matches(char::is_alphabetic))
        } else {
            run.iter().map(|piece| piece.text).collect()
        }
    };
    runs.map(shown).collect()
}

/// A word with the one sign after it, or a sign alone.
struct Piece<'a> {
    text: &'a str,
    /// Whether its word is in the vocabulary.
    is_known: bool,
    is_made_up: bool,
}
