//! Standard output, and the exit code that is no verdict.

use std::io::Write;

use anyhow::{Context, Result};

pub(crate) const BAD_INPUT: u8 = 2;

/// Prints something that is of use only whole, such as a report that goes into a file. A reader
/// that went away is no error, and must not change the verdict's exit code.
pub(crate) fn print_whole(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints a line that only informs.
pub(crate) fn print(text: &str) {
    print_whole(text).ok();
}
