//! A user's own documents and queries, from their files.

pub(crate) mod audit;
pub(crate) mod documents;
pub(crate) mod log;
mod records;
mod spool;
pub(crate) mod survey;
mod time;
