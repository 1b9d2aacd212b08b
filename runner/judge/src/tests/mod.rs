//! The judge on written-out histories, with no server.

mod answers;
pub(crate) mod fixture;
mod influence;
mod lab;
mod mixed;
mod observations;
mod reading;
mod rich_world;
mod verdicts;
mod whole_answer;
