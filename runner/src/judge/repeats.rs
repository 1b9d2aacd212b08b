//! `repeats/<n>/`: phases that were measured again, to settle an unclear comparison with a baseline.

use std::path::{Path, PathBuf};

use crate::record::Record;

/// The folder of a run's `nth` repeat, from 1. It is laid out like a run folder.
pub(crate) fn folder(run: &Path, nth: usize) -> PathBuf {
    run.join("repeats").join(nth.to_string())
}

/// For each repeat, the record of a run that has its phases alone.
pub(super) fn records(record: &Record) -> impl Iterator<Item = Record> {
    record.repeats.iter().map(|names| {
        let mut repeat = Record { findings: Default::default(), repeats: vec![], ..record.clone() };
        repeat.phases.retain(|phase| names.contains(&phase.name));
        repeat
    })
}
