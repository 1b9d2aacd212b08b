//! A load test for permission-filtered search that checks every answer.
//!
//! This crate is stage two and the command line: it seeds a server, loads the corpus, replays the
//! schedules, verifies the answers and judges the run.

mod api;
mod checks;
mod checksums;
mod cli;
mod directory;
mod findings;
mod history;
mod judge;
mod load;
mod marks;
mod metrics;
mod pipeline;
pub mod postgres;
mod record;
mod replay;
mod report;
mod rewrite;
mod secrets;
mod seed;
mod server;
mod steps;
mod system;
mod target;
mod tls;
mod verbs;
mod verify;
mod watch;

pub use cli::Cli;
pub use judge::Results;
pub use verbs::execute;
