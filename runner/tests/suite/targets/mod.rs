//! Target files: what they can say, and the verbs that help to write one.

mod connecting;
mod docker;
mod doctor;
mod files;
mod servers;
pub mod steps;
mod tls;

use std::path::Path;

fn document(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name)).unwrap()
}
