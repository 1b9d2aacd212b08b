//! Highlights as plain pieces of text, so that no client has to trust markup.

use serde::Serialize;

/// Makes `ts_headline` keep the whole text and mark matches with characters that no message holds.
pub const HEADLINE_OPTIONS: &str = "HighlightAll=true, StartSel=\u{2}, StopSel=\u{3}";

/// A piece of a message's content, which either is a matching word or holds none.
#[derive(Serialize)]
pub struct Segment {
    text: String,
    highlight: bool,
}

/// Cuts a headline made with [`HEADLINE_OPTIONS`] at its marks.
pub fn split(headline: &str) -> Vec<Segment> {
    headline
        .split(['\u{2}', '\u{3}'])
        .zip([false, true].into_iter().cycle())
        .filter(|(text, _)| !text.is_empty())
        .map(|(text, highlight)| Segment { text: text.to_owned(), highlight })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marked_words_are_highlights_and_no_segment_is_empty() {
        let segments = split("\u{2}Füchse\u{3} <b>and</b> \u{2}cats\u{3}");
        let pieces: Vec<_> = segments.iter().map(|s| (&*s.text, s.highlight)).collect();
        assert_eq!(pieces, [("Füchse", true), (" <b>and</b> ", false), ("cats", true)]);
    }
}
