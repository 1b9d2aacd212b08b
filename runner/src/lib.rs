//! A load test for permission-filtered search that checks every answer.
//!
//! This crate is the command line. It lists the stages of a run, has the driver carry them out, and asks the judge
//! what came of them.

mod arguments;
mod audit;
mod cli;
mod doctor;
mod interrupt;
mod outcome;
mod output;
mod run;
mod stages;
mod verbs;

pub use cli::Cli;
pub use searchbench_driver::postgres;
pub use searchbench_judge::Results;
pub use verbs::execute;
