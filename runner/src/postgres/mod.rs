//! PostgreSQL: starting a throwaway one, and working in one without harming what it holds.

mod address;
mod binaries;
pub(crate) mod catalog;
mod database;
pub(crate) mod docker;
mod local;
pub(crate) mod ownership;
pub(crate) mod set_aside;
pub(crate) mod sql;

use std::time::Duration;

pub(crate) use address::{Address, as_bad_input};
pub use binaries::Binaries;
pub(crate) use database::{Database, Settings};
pub use local::{Cluster, Instance};

/// The superuser of a database that the tool makes.
const ROLE: &str = "searchbench";
/// A terse log leaves out the rows that errors quote.
const TERSE_LOG: &str = "log_error_verbosity=terse";
/// Long enough for crash recovery, or for the last checkpoint of a large load.
const PATIENCE: Duration = Duration::from_secs(300);

fn own_url(password: &str, port: u16) -> String {
    format!("postgresql://{ROLE}:{password}@127.0.0.1:{port}/postgres")
}
