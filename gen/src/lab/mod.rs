//! Renders the lab for one target: a scene for each access pattern and each change of rights that the target has.

mod builder;
mod cases;
mod changes;
mod files;
mod names;
mod patterns;
mod study;

pub use files::add_lab;
