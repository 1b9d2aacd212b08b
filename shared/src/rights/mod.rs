//! Who may read what. The generator counts with this code, and the judge checks with it.

mod ability;
mod audiences;
mod compiled;
mod explanation;
mod pattern;
#[cfg(test)]
mod tests;

pub use ability::{Abilities, Ability};
pub use compiled::{Place, Rights};
pub use explanation::Explanation;
pub use pattern::{AccessPattern, RightsChange};
