//! The requests around the timed phases. Each file asks the server something, and records what it says.

mod continuation;
pub(crate) mod counts;
mod first_search;
pub(crate) mod notifications;
mod pages;
pub(crate) mod read_back;
mod scratch;
mod witnesses;
pub(crate) mod write_audit;
