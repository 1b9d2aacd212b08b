//! Stage one, with progress and Ctrl-C.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use searchbench_gen::Observer;
use searchbench_shared::access::Ability;
use searchbench_shared::artifacts::Artifacts;
use searchbench_shared::scenario::Scenario;
use tokio_util::sync::CancellationToken;

use crate::progress::{Progress, note};

struct Watcher<'a> {
    /// Stays empty when everything is there already.
    progress: OnceLock<Progress>,
    interrupt: &'a CancellationToken,
}

impl Observer for Watcher<'_> {
    fn start(&self, rows: u64) {
        self.progress.get_or_init(|| Progress::start("generating", Some(rows)));
    }

    fn advance(&self, rows: u64) -> bool {
        self.progress.get().inspect(|progress| progress.advance(rows));
        !self.interrupt.is_cancelled()
    }

    fn note(&self, text: &str) {
        note(text);
    }
}

/// The scenario's artifacts below `root`, rendered now or found whole.
pub(crate) fn generate(scenario: &Scenario, root: &Path, interrupt: &CancellationToken) -> Result<Artifacts> {
    crate::room::require(scenario, root)?;
    let watcher = Watcher { progress: OnceLock::new(), interrupt };
    let artifacts = searchbench_gen::generate(scenario, root, &watcher)?;
    watcher.progress.into_inner().map(Progress::finish);
    Ok(artifacts)
}

/// The same with the lab of a target that can do everything, if the scenario has a lab.
pub fn generate_with_whole_lab(scenario: &Scenario, root: &Path, interrupt: &CancellationToken) -> Result<Artifacts> {
    let artifacts = generate(scenario, root, interrupt)?;
    if !scenario.needs_lab() {
        return Ok(artifacts);
    }
    searchbench_gen::add_lab(artifacts, scenario, root, &Ability::ALL.iter().copied().collect())
}
