//! Asks a server that has its own data, as a few of its accounts. It sends searches and reads, and nothing else.

mod accounts;
mod auditor;
mod items;
mod reads;
mod searches;
mod trial;

pub use auditor::Auditor;
