//! PostgreSQL: starting a throwaway one, and working in one without harming what it holds.

mod binaries;
pub(crate) mod catalog;
mod database;
mod local;
pub(crate) mod ownership;
pub(crate) mod set_aside;
pub(crate) mod sql;

pub use binaries::Binaries;
pub(crate) use database::{Database, Settings};
pub use local::{Cluster, Instance};
