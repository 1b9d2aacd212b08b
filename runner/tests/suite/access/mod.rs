//! Access patterns and changes of rights, on the reference server.

mod doctor;
mod faults;
mod inquiries;
mod lagging;
mod matching;
mod runs;
mod whole_answer;

use serde_json::Value;

use crate::rig::{Finished, Sandbox};

/// Leaves `tiny.toml` with the lab, and the phase of checks that it needs.
const LAB: [&str; 5] = [
    "lab.enabled=true",
    "phases={messages=false, prefix=false, probe=false, checks={kind='checks'}}",
    "queries.per_purpose=1",
    "read_back.threads=1",
    "rewrite.enabled=false",
];

fn run(sandbox: &Sandbox, line: &str, sets: &[&str]) -> Finished {
    sandbox.run(line, &[&LAB, sets].concat())
}

/// The patterns or the changes of a run that have this outcome.
fn with_outcome(results: &Value, what: &str, outcome: &str) -> Vec<String> {
    let rows = results["access"][format!("{what}s")].as_array().unwrap().iter();
    rows.filter(|row| row["outcome"] == outcome).map(|row| row[what].as_str().unwrap().to_owned()).collect()
}
