//! The stages that a driver can carry out. The command line decides which of them a run has, and in which order.

mod driver;
mod foresight;
mod loading;
mod phases;
mod sideline;
mod writing;

pub use driver::{Driver, Site};
