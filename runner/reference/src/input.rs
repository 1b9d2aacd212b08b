//! The limits on what clients send. A value of one of these types has been checked.

use serde::Deserialize;

/// Text of at most `MAX` characters that is not blank, and has no control character but tabs and
/// line breaks: PostgreSQL cannot store NUL, and highlighting uses two others as marks.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Text<const MAX: usize>(String);

/// A name, an email address or a title.
pub type Label = Text<256>;

/// What a user searches for.
pub type SearchText = Text<256>;

/// A message. Its words and stems together stay below a tsvector's highest position, 16,383.
pub type Content = Text<10_000>;

impl<const MAX: usize> Text<MAX> {
    /// The text as it was sent.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<const MAX: usize> TryFrom<String> for Text<MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let forbidden = |c: char| c.is_ascii_control() && !matches!(c, '\t' | '\n' | '\r');
        if text.trim().is_empty() {
            Err("must not be blank".into())
        } else if text.chars().count() > MAX {
            Err(format!("must have at most {MAX} characters"))
        } else if text.contains(forbidden) {
            Err("must not contain control characters".into())
        } else {
            Ok(Self(text))
        }
    }
}

/// How many items a list may return.
#[derive(Debug, Deserialize)]
#[serde(try_from = "i64")]
pub struct Limit(i64);

impl Limit {
    /// The number, for SQL's `LIMIT`.
    pub fn get(&self) -> i64 {
        self.0
    }
}

impl Default for Limit {
    fn default() -> Self {
        Self(100)
    }
}

impl TryFrom<i64> for Limit {
    type Error = &'static str;

    fn try_from(limit: i64) -> Result<Self, Self::Error> {
        match limit {
            1..=500 => Ok(Self(limit)),
            _ => Err("must be between 1 and 500"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(text: &str) -> bool {
        Text::<4>::try_from(text.to_owned()).is_ok()
    }

    #[test]
    fn length_counts_characters_not_bytes() {
        assert!(accepts("äöüß"));
        assert!(!accepts("abcde"));
    }

    #[test]
    fn blank_text_is_refused() {
        assert!(!accepts(""));
        assert!(!accepts(" \n"));
    }

    #[test]
    fn tabs_and_line_breaks_are_the_only_control_characters() {
        assert!(accepts("a\t\r\n"));
        assert!(!accepts("a\0"));
        assert!(!accepts("a\u{2}"));
    }

    #[test]
    fn a_limit_runs_from_1_to_500() {
        let accepted = [0, 1, 500, 501].map(|limit| Limit::try_from(limit).is_ok());
        assert_eq!(accepted, [false, true, true, false]);
    }
}
