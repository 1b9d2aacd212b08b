//! The rule for names that become part of a path or of a metric's name.

use crate::document::{Check, Problem};

/// Even in letters of four bytes, such a name leaves room for the rest of a file name.
pub(super) const MAX_NAME_LETTERS: usize = 48;

pub(super) fn fits_name(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '-')
}

/// Checks a name that becomes part of a path or of a metric's name.
pub fn check_name(key: &str, name: &str) -> Check {
    if (1..=MAX_NAME_LETTERS).contains(&name.chars().count()) && name.chars().all(fits_name) {
        return Ok(());
    }
    Err(Problem::new(key, format!("use a name of 1 to {MAX_NAME_LETTERS} letters, digits, `_` and `-`")))
}
