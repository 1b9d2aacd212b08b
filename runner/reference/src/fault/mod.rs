//! Deliberate faults, each the way in which a real product got search wrong.

/// One way to be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    /// Search ignores rights
    Leak,
}
