//! Source files in Rust, with made-up names.

mod glossary;
mod writer;

pub(crate) use writer::Code;
