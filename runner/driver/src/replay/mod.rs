//! Replays a schedule open loop: each request goes out when it is due, whatever is still open.
//!
//! Four parties keep the timed path short. One thread renders searches ahead of time, one waits for
//! each due time, a task sends and reads, and one thread parses and records. Any other operation may
//! depend on earlier answers, so the calling thread renders it when it is due.

mod flight;
mod operations;
mod operator;
mod pacer;
mod phase;
mod recorder;
mod rights;
mod script;
mod staircase;
mod switchboard;
mod task;
mod workflow;

pub(crate) use operator::{LastWrite, Operator};
pub(crate) use phase::{replay, reserve_files};
pub(crate) use script::Script;
