//! What people see: progress on standard error, and the table of results.

mod progress;
mod table;

use std::io::Write;

pub(crate) use progress::Progress;
pub(crate) use table::table;

/// Writes a line to standard error. A closed terminal must not stop the clearing up.
pub(crate) fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// `text` with its control characters spelled out, so that a server cannot steer the terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() {
            printable.extend(letter.escape_default());
        } else {
            printable.push(letter);
        }
    }
    printable
}
