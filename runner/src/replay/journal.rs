//! `journal/<phase>.json`: what happened in a mixed phase beside its requests.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use searchbench_shared::scenario::Action;
use serde::{Deserialize, Serialize};

use crate::history::Exchange;
use crate::system::files::{self, Readers};

const FORMAT: u32 = 1;

/// Times count from the start of the phase.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Entries {
    format: u32,
    pub(crate) outages: Vec<Outage>,
    /// The first request that a staircase did not send.
    pub(crate) stopped_at: Option<u32>,
    /// What could not be sampled or checked, in sentences.
    pub(crate) omissions: Vec<String>,
}

/// A time during which the database did not serve.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Outage {
    /// What began it.
    pub(crate) action: Action,
    pub(crate) from: Duration,
    /// Absent while it lasts.
    pub(crate) to: Option<Duration>,
}

impl Entries {
    /// A phase in which nothing happened has no file.
    pub(crate) fn read(run: &Path, phase: &str) -> Result<Self> {
        let path = path(run, phase);
        if path.exists() { files::read_json(&path, FORMAT) } else { Ok(Self::default()) }
    }
}

/// The entries of the phase under way.
pub(crate) struct Journal {
    path: PathBuf,
    grace: Duration,
    entries: Mutex<Entries>,
}

impl Journal {
    pub(crate) fn new(run: &Path, phase: &str, grace: Duration) -> Self {
        Self { path: path(run, phase), grace, entries: Entries { format: FORMAT, ..Entries::default() }.into() }
    }

    /// Changes the entries, and saves them.
    pub(crate) fn note(&self, change: impl FnOnce(&mut Entries)) -> Result<()> {
        let mut entries = self.entries();
        change(&mut entries);
        std::fs::create_dir_all(self.path.with_file_name(""))?;
        files::write_json(&self.path, Readers::Anyone, &*entries)
    }

    /// Notes once that something is left out.
    pub(crate) fn omit(&self, sentence: &str) -> Result<()> {
        if self.entries().omissions.iter().any(|known| known == sentence) {
            return Ok(());
        }
        self.note(|entries| entries.omissions.push(sentence.into()))
    }

    /// Whether the row is an error of a request that was open during an outage or its grace.
    pub(super) fn excuses(&self, row: &Exchange) -> bool {
        let meets = |outage: &Outage| {
            row.finished_us >= outage.from && outage.to.is_none_or(|to| row.due_us <= to + self.grace)
        };
        row.is_error() && self.entries().outages.iter().any(meets)
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn path(run: &Path, phase: &str) -> PathBuf {
    run.join("journal").join(format!("{phase}.json"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::Failure;
    use crate::history::tests::answered;

    #[test]
    fn only_an_error_from_an_outage_to_the_end_of_its_grace_is_excused() {
        let (run, ms) = (tempfile::tempdir().unwrap(), Duration::from_millis);
        let journal = Journal::new(run.path(), "recovery", ms(30));
        journal
            .note(|entries| entries.outages.push(Outage { action: Action::StopDatabase, from: ms(100), to: None }))
            .unwrap();
        let excuses = |error, due, finished| {
            journal.excuses(&Exchange { error: Some(error), due_us: ms(due), ..answered(finished) })
        };
        assert!(excuses(Failure::Timeout, 90, 100) && excuses(Failure::BadStatus, 900, 901));
        assert!(!excuses(Failure::BadStatus, 90, 99) && !excuses(Failure::BadBody, 150, 151));
        journal.note(|entries| entries.outages[0].to = Some(ms(200))).unwrap();
        assert!(excuses(Failure::Connection, 230, 231) && !excuses(Failure::Connection, 231, 232));
        assert_eq!(Entries::read(run.path(), "recovery").unwrap().outages[0].to, Some(ms(200)));
    }
}
