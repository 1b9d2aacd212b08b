//! Texts and shares as people read them.

use serde_json::Value;

/// `text` with those characters spelled out that would let a server steer the terminal, turn the
/// direction of writing, or break an XML file.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control()
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
        {
            printable.extend(letter.escape_default());
        } else {
            printable.push(letter);
        }
    }
    printable
}

/// The first `letters` of `text`, with a mark if it has more.
pub fn clipped(text: &str, letters: usize) -> String {
    text.char_indices().nth(letters).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// A share in percent, with a decimal only where it is small: `25%`, `2.5%`.
pub fn percent(share: f64) -> String {
    let steps = if share.abs() < 0.1 { 10.0 } else { 1.0 };
    // Adding zero drops the sign of a negative zero.
    format!("{}%", (share * 100.0 * steps).round() / steps + 0.0)
}

/// A change as [`percent`] writes it, with a plus sign before a rise.
pub fn signed_percent(share: f64) -> String {
    format!("{}{}", if share > 0.0 { "+" } else { "" }, percent(share))
}

/// A string, number or boolean as text.
pub fn text_of(json: &Value) -> Option<String> {
    match json {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(json.to_string()),
        _ => None,
    }
}
