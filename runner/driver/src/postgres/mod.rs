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
mod throwaway;

pub(crate) use address::Address;
pub use address::as_bad_input;
pub use binaries::Binaries;
pub(crate) use database::Database;
pub use local::{Cluster, Instance};
