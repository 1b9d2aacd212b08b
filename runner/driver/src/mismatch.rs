//! The errors that a server is to blame for, as opposed to the tool.

use std::fmt;

use anyhow::Result;

/// An untimed request was refused, or got no answer that the next step could go on from.
#[derive(Debug)]
pub struct Mismatch(pub String);

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// An answer that is not the one that a step asks for.
#[derive(Debug)]
pub struct Unexpected(pub String);

impl fmt::Display for Unexpected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Fails with a [`Mismatch`] unless the condition holds.
macro_rules! require {
    ($holds:expr, $($detail:tt)*) => {
        anyhow::ensure!($holds, $crate::mismatch::Mismatch(format!($($detail)*)))
    };
}
pub(crate) use require;

/// The text of a [`Mismatch`], if that is how some steps ended. Any other error passes through.
pub(crate) fn text_of_mismatch(outcome: Result<()>) -> Result<Option<String>> {
    outcome.err().map(|error| error.downcast().map(|Mismatch(detail)| detail)).transpose()
}
