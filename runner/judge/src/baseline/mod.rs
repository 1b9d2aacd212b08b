//! What a later run is compared with.

mod figures;
mod file;
mod terms;

pub use figures::Baseline;
pub(crate) use figures::FORMAT;
pub use terms::dotted;
