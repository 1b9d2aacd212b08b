//! The judge on written-out histories, with no server.

mod answers;
pub(crate) mod fixture;
mod lab;
mod mixed;
mod observations;
mod reading;
mod rich_world;
mod verdicts;
