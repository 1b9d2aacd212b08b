//! Untimed checks that the database, the API and the artifacts agree.

mod counts;
mod first_search;
mod read_back;
mod visitor;
mod writes;

pub(crate) use counts::counts;
pub(crate) use first_search::first_search;
pub(crate) use read_back::read_back;
pub(crate) use visitor::{Visitor, mismatch, require};
pub(crate) use writes::writes;
