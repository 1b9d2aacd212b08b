//! What a database that the tool makes is like, be it local or in a container.

use std::time::Duration;

/// The superuser of a database that the tool makes.
pub(super) const ROLE: &str = "searchbench";
/// A terse log leaves out the rows that errors quote.
pub(super) const TERSE_LOG: &str = "log_error_verbosity=terse";
/// Long enough for crash recovery, or for the last checkpoint of a large load.
pub(super) const PATIENCE: Duration = Duration::from_secs(300);

pub(super) fn own_url(password: &str, port: u16) -> String {
    format!("postgresql://{ROLE}:{password}@127.0.0.1:{port}/postgres")
}
