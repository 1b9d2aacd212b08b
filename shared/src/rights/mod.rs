//! Who may read what. The generator counts with this code, and the judge checks with it.

mod audiences;
mod compiled;
mod explanation;
mod matches;
#[cfg(test)]
mod tests;

pub use compiled::{Place, Rights};
pub use explanation::Explanation;
pub use matches::Matches;
