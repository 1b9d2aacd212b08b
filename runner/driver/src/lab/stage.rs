//! The lab as a stage of a run.

use std::time::{Duration, Instant};

use anyhow::Result;
use searchbench_history::LAB;

use super::asker::Asker;
use super::session::LabSession;
use crate::progress::Progress;
use crate::session::Session;

/// Asks the cases, and follows each change. A user lets `interval` pass between two searches.
pub(crate) async fn test(session: &Session<'_>, interval: Duration) -> Result<()> {
    let Some(lab) = &LabSession::open(session, LAB)? else { return Ok(()) };
    let progress = Progress::start("testing access patterns", None);
    let asker = Asker { lab, start: Instant::now(), interval };
    if session.observe_outcome(LAB, "in a pattern's scene: ", asker.cases().await)? {
        session.observe_outcome(LAB, "while rights changed: ", asker.changes().await)?;
    }
    progress.finish();
    Ok(())
}

/// Gives back every right that a phase or a killed run may have left taken, and closes the public spaces. A server may
/// refuse what is so already, so a failure says nothing; the searches themselves show whether the rights are there.
pub(crate) async fn mend(session: &Session<'_>) -> Result<()> {
    let Some(lab) = &LabSession::open(session, LAB)? else { return Ok(()) };
    for switch in &lab.lab.switches {
        lab.set(switch, false).await.ok();
    }
    for rule in &lab.lab.openings {
        lab.ruler().take(*rule, session.entities.scope()).await.ok();
    }
    if !lab.lab.switches.is_empty() || !lab.lab.openings.is_empty() {
        tokio::time::sleep(session.target.longest_indexing_delay()).await;
    }
    Ok(())
}
