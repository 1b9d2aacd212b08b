//! The names of access patterns, of changes of rights, and of what a target can do about them.

mod ability;
mod pattern;

pub use ability::{Abilities, Ability};
pub use pattern::{AccessPattern, RightsChange};
