//! `gauges/<phase>.jsonl`: one line per value that was sampled.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// The anonymous resident memory of a process.
pub const RSS_ANON: &str = "rss_anon_bytes";
/// The total of the memory contexts of a backend of PostgreSQL.
pub const CONTEXTS: &str = "memory_context_bytes";
/// What the readings of the tool's own process are of. No rule applies to them.
pub const RUNNER: &str = "searchbench";

/// One value of one thing, such as a process or a table.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// What was measured.
    pub name: String,
    /// The process or table, or the labels of a Prometheus series.
    pub of: String,
    /// The measurement.
    pub value: f64,
}

impl Reading {
    /// The reading `name` of the thing `of`.
    pub fn new(name: &str, of: &str, value: f64) -> Self {
        Self { name: name.into(), of: of.into(), value }
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    /// From the start of the phase.
    at_s: f64,
    #[serde(flatten)]
    reading: Reading,
}

/// Writes the samples of one phase.
pub struct GaugeWriter(File);

impl GaugeWriter {
    /// Starts the file of a phase.
    pub fn new(run: &Path, phase: &str) -> Result<Self> {
        let path = path(run, phase);
        let created = fs::create_dir_all(path.with_file_name("")).and_then(|()| File::create(&path));
        created.map(Self).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Adds the readings of one sample in one write, so that a killed run keeps whole samples.
    pub fn append(&mut self, at: Duration, readings: Vec<Reading>) -> Result<()> {
        let at_s = at.as_millis() as f64 / 1e3;
        let mut text = Vec::new();
        for reading in readings.into_iter().filter(|reading| reading.value.is_finite()) {
            serde_json::to_writer(&mut text, &Line { at_s, reading })?;
            text.push(b'\n');
        }
        self.0.write_all(&text).context("cannot write the gauges")
    }
}

/// Seconds from the start of the phase, each with its value.
pub type Series = Vec<(f64, f64)>;

/// The series of one phase, by name and by what they are of.
#[derive(Default)]
pub struct Gauges(pub IndexMap<(String, String), Series>);

impl Gauges {
    /// A phase without samples has no file.
    pub fn read(run: &Path, phase: &str) -> Result<Self> {
        let path = path(run, phase);
        let mut gauges = Self::default();
        let mut attempt = || {
            for line in BufReader::new(File::open(&path)?).lines() {
                match serde_json::from_str(&line?) {
                    Ok(Line { at_s, reading }) => {
                        gauges.0.entry((reading.name, reading.of)).or_default().push((at_s, reading.value))
                    }
                    // A kill can cut the last line off.
                    Err(error) if error.is_eof() => {}
                    Err(error) => return Err(error.into()),
                }
            }
            anyhow::Ok(())
        };
        if path.exists() {
            attempt().with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(gauges)
    }

    /// The series of one name, each with what it is of.
    pub fn named(&self, name: &str) -> impl Iterator<Item = (&str, &Series)> {
        self.0.iter().filter(move |(key, _)| key.0 == name).map(|(key, series)| (key.1.as_str(), series))
    }
}

fn path(run: &Path, phase: &str) -> PathBuf {
    run.join("gauges").join(format!("{phase}.jsonl"))
}
