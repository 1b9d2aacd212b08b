//! Reads a judged run back, without checking its answers again.

use std::path::Path;

use anyhow::Result;
use searchbench_shared::{BadInput, refuse};

use super::Results;
use crate::history;
use crate::metrics::Timings;
use crate::record::Record;

/// The error for a folder whose files cannot be read.
pub(crate) fn unreadable(run: &Path, error: &anyhow::Error) -> BadInput {
    BadInput(format!("{} is not a run folder that this searchbench reads: {error:#}", run.display()))
}

/// The timings that `results` were computed from.
pub(crate) fn timings(run: &Path, results: &Results) -> Result<Vec<Timings>> {
    let read = || {
        let mut phases = Record::read(run)?.timings();
        history::in_order(
            &history::parts(run)?,
            &mut phases,
            |_, row| Ok(row),
            |phases, row| {
                if let Some(phase) = phases.iter_mut().find(|phase| row.is_scheduled() && phase.plan.name == row.phase)
                {
                    phase.add(row);
                }
                Ok(())
            },
        )?;
        Ok(phases)
    };
    let phases = read().map_err(|error| unreadable(run, &error))?;
    for phase in &phases {
        let (name, found) = (&phase.plan.name, phase.samples());
        if let Some(judged) = results.metrics.get(&format!("{name}.samples")).filter(|judged| **judged > found as f64) {
            refuse!(
                "the history in {} has {found} of the {judged} samples of {name}; copy the whole folder",
                run.display()
            );
        }
    }
    Ok(phases)
}
