//! What matches a query. The generator counts with this code, and the judge checks with it.
//!
//! Servers stem differently, so the truth is two sets, and a right answer lies between them: *must*
//! holds what every server has to find, and *may* what some server could find with good reason.
//! A server that matches loosely may also find *near misses*.

mod code;
mod dictionary;
mod folding;
mod near;
mod pattern;
mod prefixes;
mod term;
#[cfg(test)]
mod tests;

pub use code::{Names, Style};
pub use dictionary::{ABSENT_TERM, Dictionary, PROBE_TERM, endings};
pub use pattern::{Pattern, Wording};
pub use prefixes::{Prefixes, Title};
pub use term::Term;
