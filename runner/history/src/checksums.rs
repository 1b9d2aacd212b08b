//! `checksums.json`: every file that a run's verdict rests on, as the run left it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use searchbench_shared::{refuse, whole_file};
use serde::{Deserialize, Serialize};

use crate::files::{self, Readers};

const FILE: &str = "checksums.json";
const FORMAT: u32 = 1;
/// The files and folders that hold evidence. Users may put files of their own beside them.
const EVIDENCE: [&str; 10] = [
    "record.json",
    "results.json",
    "baselines.json",
    "postgres.json",
    "curl.json",
    "queries.json",
    "history",
    "journal",
    "gauges",
    "repeats",
];

#[derive(Serialize, Deserialize)]
struct Checksums {
    format: u32,
    /// By path in the run folder.
    sha256: BTreeMap<String, String>,
}

/// Lists the evidence of a run that has ended.
pub fn write(run: &Path) -> Result<()> {
    files::write_json(&run.join(FILE), Readers::Anyone, &Checksums { format: FORMAT, sha256: of_evidence(run)? })
}

/// Whether a run folder has such a list.
pub fn exist(run: &Path) -> bool {
    run.join(FILE).exists()
}

/// Refuses a folder in which a file of the evidence is missing, changed or added.
pub fn check(run: &Path) -> Result<()> {
    let listed = files::read_json::<Checksums>(&run.join(FILE), FORMAT)?.sha256;
    let found = of_evidence(run)?;
    for name in listed.keys().chain(found.keys()) {
        match (listed.get(name), found.get(name)) {
            (Some(_), None) => refuse!("{name} is missing; copy the whole folder"),
            (None, Some(_)) => refuse!("{name} is not in {FILE}, so the run did not write it"),
            (listed, found) if listed != found => refuse!("{name} is not as the run left it: it differs from {FILE}"),
            _ => {}
        }
    }
    Ok(())
}

fn of_evidence(run: &Path) -> Result<BTreeMap<String, String>> {
    let mut names = Vec::new();
    for name in EVIDENCE {
        collect_files(run, name.into(), &mut names)?;
    }
    let with_checksum = |name: String| {
        let checksum = whole_file::sha256(&run.join(&name)).with_context(|| format!("cannot read {name}"))?;
        Ok((name, checksum))
    };
    names.into_par_iter().map(with_checksum).collect()
}

/// Adds `name` if it is a file, or else all files below it. Hidden ones are temporary, or a file manager's.
fn collect_files(run: &Path, name: String, names: &mut Vec<String>) -> Result<()> {
    let path = run.join(&name);
    if path.is_file() {
        names.push(name);
    } else if path.is_dir() {
        for entry in fs::read_dir(&path).with_context(|| format!("cannot read {name}"))? {
            let inner = entry?.file_name().to_string_lossy().into_owned();
            if !inner.starts_with('.') {
                collect_files(run, format!("{name}/{inner}"), names)?;
            }
        }
    }
    Ok(())
}
