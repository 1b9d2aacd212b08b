//! `journal/<phase>.json`: what happened in a mixed phase beside its requests.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use searchbench_shared::scenario::Action;
use serde::{Deserialize, Serialize};

use crate::exchange::Exchange;
use crate::files::{self, Readers};

const FORMAT: u32 = 1;

/// What happened in one phase. Times count from its start.
#[derive(Default, Serialize, Deserialize)]
pub struct Incidents {
    format: u32,
    /// The outages, in order.
    pub outages: Vec<Outage>,
    /// The first request that a staircase did not send.
    pub stopped_at: Option<u32>,
    /// What could not be sampled or checked, in sentences.
    pub omissions: Vec<String>,
}

/// A time during which the database did not serve.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Outage {
    /// What began it.
    pub action: Action,
    /// When it began.
    pub from: Duration,
    /// Absent while it lasts.
    pub to: Option<Duration>,
}

impl Incidents {
    /// A phase in which nothing happened has no file.
    pub fn read(run: &Path, phase: &str) -> Result<Self> {
        let path = path(run, phase);
        if path.exists() { files::read_json(&path, FORMAT) } else { Ok(Self::default()) }
    }
}

/// The incidents of the phase under way.
pub struct IncidentLog {
    path: PathBuf,
    grace: Duration,
    incidents: Mutex<Incidents>,
}

impl IncidentLog {
    /// A log without incidents. An error within `grace` after an outage still belongs to that.
    pub fn new(run: &Path, phase: &str, grace: Duration) -> Self {
        Self { path: path(run, phase), grace, incidents: Incidents { format: FORMAT, ..Incidents::default() }.into() }
    }

    /// Changes the incidents, and saves them.
    pub fn note(&self, change: impl FnOnce(&mut Incidents)) -> Result<()> {
        let mut incidents = self.incidents();
        change(&mut incidents);
        std::fs::create_dir_all(self.path.with_file_name(""))?;
        files::write_json(&self.path, Readers::Anyone, &*incidents)
    }

    /// Notes once that something is left out.
    pub fn omit(&self, sentence: &str) -> Result<()> {
        if self.incidents().omissions.iter().any(|known| known == sentence) {
            return Ok(());
        }
        self.note(|incidents| incidents.omissions.push(sentence.into()))
    }

    /// Whether the row is an error of a request that was open during an outage or its grace.
    pub fn excuses(&self, row: &Exchange) -> bool {
        let meets = |outage: &Outage| {
            row.finished_us >= outage.from && outage.to.is_none_or(|to| row.due_us <= to + self.grace)
        };
        row.is_error() && self.incidents().outages.iter().any(meets)
    }

    fn incidents(&self) -> MutexGuard<'_, Incidents> {
        self.incidents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn path(run: &Path, phase: &str) -> PathBuf {
    run.join("journal").join(format!("{phase}.json"))
}

#[cfg(test)]
mod tests {
    use searchbench_shared::artifacts::Query;
    use searchbench_shared::index::UserIndex;

    use super::*;
    use crate::exchange::Failure;

    #[test]
    fn only_an_error_from_an_outage_to_the_end_of_its_grace_is_excused() {
        let run = tempfile::tempdir().unwrap();
        let ms = Duration::from_millis;
        let journal = IncidentLog::new(run.path(), "recovery", ms(30));
        journal
            .note(|incidents| incidents.outages.push(Outage { action: Action::StopDatabase, from: ms(100), to: None }))
            .unwrap();
        let excuses = |error, due, finished| {
            let asked = Exchange::of("recovery", Query::of_word(UserIndex(0), "word"));
            journal.excuses(&Exchange { error: Some(error), due_us: ms(due), finished_us: ms(finished), ..asked })
        };
        assert!(excuses(Failure::Timeout, 90, 100) && excuses(Failure::BadStatus, 900, 901));
        assert!(!excuses(Failure::BadStatus, 90, 99) && !excuses(Failure::BadBody, 150, 151));
        journal.note(|incidents| incidents.outages[0].to = Some(ms(200))).unwrap();
        assert!(excuses(Failure::Connection, 230, 231) && !excuses(Failure::Connection, 231, 232));
        assert_eq!(Incidents::read(run.path(), "recovery").unwrap().outages[0].to, Some(ms(200)));
    }
}
