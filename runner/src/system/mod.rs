//! The host: its size, its processes, its signals and its files.

pub(crate) mod files;
pub(crate) mod group;
pub(crate) mod host;
pub(crate) mod interrupt;
pub(crate) mod process;
pub(crate) mod workspace;
