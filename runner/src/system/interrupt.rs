//! Ctrl-C and its relatives.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::judge::Verdict;
use crate::report::note;

/// One Ctrl-C can arrive twice: from the terminal, and passed on by a parent such as make.
const ECHO: Duration = Duration::from_secs(1);

/// A token that the first signal cancels. A later signal ends the process at once: its children
/// follow it, and the next command clears up. SIGHUP is left alone, so that `nohup` works.
pub(crate) fn listen() -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let token = CancellationToken::new();
    let cancel = token.clone();
    tokio::spawn(async move {
        let mut first = None;
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}

            }
            if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
                std::process::exit(Verdict::NotProven.exit_code().into());
            }
            if !cancel.is_cancelled() {
                note("stopping; interrupt again to leave the clearing up to the next command");
                cancel.cancel();
            }
        }
    });
    Ok(token)
}
