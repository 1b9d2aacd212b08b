//! What both stages of searchbench agree on: the scenario, and the artifacts rendered from it.

pub mod access;
pub mod artifacts;
pub mod bad_input;
pub mod count;
pub mod document;
pub mod ids;
pub mod index;
pub mod locked_folder;
mod micros;
pub mod planted;
pub mod rights;
pub mod scenario;
pub mod table;
pub mod text;
pub mod timeline;
pub mod truth;
pub mod whole_file;

pub use bad_input::BadInput;
