//! The forms that most rules for a value take.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::problem::Problem;

/// Whether a rule holds.
pub type Check = Result<(), Problem>;

/// Blames `key` with `remedy` unless the rule `holds`.
pub fn require(holds: bool, key: impl Into<String>, remedy: &str) -> Check {
    if holds { Ok(()) } else { Err(Problem::new(key, remedy)) }
}

/// Holds the value of `key` to a range.
pub fn within<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Check {
    if range.contains(&value) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    Err(Problem::new(key, format!("is {value}; use a value from {least} to {most}")))
}

/// Holds a count that follows from one or more `keys` to a range.
pub fn total(what: &str, count: u64, range: RangeInclusive<u64>, keys: &[&str]) -> Check {
    if range.contains(&count) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    let message = format!("this gives {count} {what}; change it to give {least} to {most}");
    Err(Problem::new(keys[0], message).or(keys.iter().copied()))
}
