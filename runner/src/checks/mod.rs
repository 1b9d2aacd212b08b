//! Untimed checks that the database, the API and the artifacts agree.

mod audit;
mod counts;
mod expectation;
mod first_search;
mod lookout;
mod read_back;
mod scratch_threads;
mod sighting;
mod visitor;
mod writes;
mod wrong_hits;

pub(crate) use audit::{Audit, Ledger, Listener};
pub(crate) use counts::counts;
pub(crate) use expectation::Expectation;
pub(crate) use first_search::first_search;
pub(crate) use lookout::Lookout;
pub(crate) use read_back::{read_back, thread_difference};
pub(crate) use scratch_threads::ScratchThreads;
pub(crate) use sighting::Sighting;
pub(crate) use visitor::{Visitor, mismatch, require};
pub(crate) use writes::writes;
pub(crate) use wrong_hits::{HIDDEN, some_hits};
