//! The host: its size, its processes and its temporary folders.

pub(crate) mod group;
pub(crate) mod host;
pub(crate) mod process;
pub(crate) mod workspace;
