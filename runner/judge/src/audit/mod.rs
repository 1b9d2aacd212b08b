//! Judges an audit. It has no ground truth, so it holds the server's searches against the server's own reads, and
//! against each other.

mod conclusion;
mod doubts;
mod errands;
mod suspects;
#[cfg(test)]
mod tests;
mod trail;

pub use trail::Trail;
