//! The names of access patterns, of changes of rights, of inquiries, and of what a target can do about them.

mod ability;
mod inquiry;
mod pattern;

pub use ability::{Abilities, Ability};
pub use inquiry::Inquiry;
pub use pattern::{AccessPattern, RightsChange};
