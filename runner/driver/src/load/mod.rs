//! Brings the corpus into the server: into its PostgreSQL with binary COPY, or through its API.

mod copy;
mod encode;
mod http;
mod loader;
mod maintenance;
mod mapping;
mod vacuum;
pub(crate) mod vectors;

pub(crate) use loader::Loader;
pub(crate) use maintenance::MAINTENANCE_GAUGE;
pub(crate) use vacuum::{require_vacuum, vacuum};
