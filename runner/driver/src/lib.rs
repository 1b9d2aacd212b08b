//! Seeds, loads and asks a server, and records what it sees in a run folder.
//!
//! The driver never judges. It has no notion of a finding: every search, write, change of rights, count and sample
//! becomes a row of the history. A [`Job`] says what a run is to do, and a [`Driver`] carries out its stages.

mod answer_reader;
mod api;
mod audit;
mod clean;
mod client;
mod curl;
mod entities;
#[cfg(test)]
mod fuzz;
mod generate;
mod job;
mod kept;
mod lab;
mod load;
mod mismatch;
mod paced_users;
mod poll;
pub mod postgres;
mod progress;
mod question;
mod reason;
mod replay;
mod room;
mod rules;
mod sampling;
mod scan;
mod scratch_threads;
mod search_column;
mod secrets;
mod seed;
mod server;
mod services;
mod session;
mod settings;
mod stages;
mod steps;
mod storage;
mod system;
mod target_file;
mod tls;
mod trace;
mod unique_words;
mod untimed;
mod url_escapes;
mod watchdog;

pub use answer_reader::Found;
pub use audit::Auditor;
pub use clean::clean;
pub use curl::Repeatable;
pub use generate::generate_with_whole_lab;
pub use job::{AuditJob, Job, Whereabouts};
pub use kept::reclaim_loads;
pub use mismatch::{Mismatch, Unexpected};
pub use paced_users::PacedUsers;
pub use progress::note;
pub use question::Question;
pub use secrets::describe;
pub use session::Session;
pub use stages::{Driver, Site};
pub use storage::{PostgresKind, PostgresSource};
pub use target_file::{MAIN_FILE, Target, built_in};
pub use tls::Trust;
pub use trace::Exchanged;
pub use watchdog::Watchdog;
