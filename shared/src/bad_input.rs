//! The error that blames what the user gave, as opposed to the tool or its environment.

use std::fmt;

/// A refusal of an argument, file or database. Its text names the cause and the remedy.
#[derive(Debug)]
pub struct BadInput(pub String);

impl fmt::Display for BadInput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// Returns early with a formatted [`BadInput`].
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::bad_input::BadInput(format!($($message)*)).into())
    };
}
