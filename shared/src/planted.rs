//! The made-up words that are planted before a document, so that queries for them have an exact truth.

/// Starts each of their stems, so that a real word is hardly ever near one.
pub const PLANTED_START: &str = "xjq";
/// Stands before them in a source file.
pub const COMMENT_START: &str = "// ";
/// The letters of the shortest stem, and of the longest with its ending.
const LETTERS: std::ops::RangeInclusive<usize> = 9..=19;

/// The words of a message that the generator made up: its first line. A document may follow.
pub fn made_up_part(content: &str) -> &str {
    content.split_once('\n').map_or(content, |(first, _)| first).trim_start_matches(COMMENT_START)
}

/// Whether `word`, which may have punctuation after it, has the shape of a planted one.
pub fn looks_planted(word: &str) -> bool {
    let word = word.trim_end_matches(|sign: char| !sign.is_alphanumeric());
    word.get(..PLANTED_START.len()).is_some_and(|start| start.eq_ignore_ascii_case(PLANTED_START))
        && word.chars().all(char::is_alphabetic)
        && LETTERS.contains(&word.chars().count())
}
