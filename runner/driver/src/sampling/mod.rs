//! Samples memory, sizes, counters and logs around a phase and while it runs.

pub(crate) mod activity;
mod counters;
mod logs;
mod postgres;
mod processes;
mod prometheus;
mod sampler;
mod settling;

pub(crate) use sampler::Sampler;
