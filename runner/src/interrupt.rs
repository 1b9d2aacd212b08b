//! Ctrl-C and its relatives.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use searchbench_driver::note;
use searchbench_judge::Verdict;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// One Ctrl-C can arrive twice: from the terminal, and passed on by a parent such as make.
const ECHO: Duration = Duration::from_secs(1);

/// A token that SIGINT, SIGTERM, SIGQUIT or SIGHUP cancels.
pub(crate) fn listen() -> Result<CancellationToken> {
    let token = CancellationToken::new();
    stop_on_request(token.clone())?;
    if !ignores_hangups()? {
        stop_on_hangup(token.clone())?;
    }
    Ok(token)
}

/// A second request ends the process at once: its children follow it, and the next command clears up.
fn stop_on_request(token: CancellationToken) -> Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut quit = signal(SignalKind::quit())?;
    tokio::spawn(async move {
        let mut first = None;
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                _ = quit.recv() => {}
            }
            if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
                std::process::exit(Verdict::NotProven.exit_code().into());
            }
            if !token.is_cancelled() {
                note("stopping; interrupt again to leave the clearing up to the next command");
                token.cancel();
            }
        }
    });
    Ok(())
}

/// A terminal that closes may send several hangups, so none of them cuts the clearing up short.
fn stop_on_hangup(token: CancellationToken) -> Result<()> {
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        hangup.recv().await;
        note("stopping after a hangup");
        token.cancel();
    });
    Ok(())
}

/// Whether this process was started with SIGHUP ignored, as by `nohup`. Safe Rust cannot ask for that, but a child
/// inherits it, and then survives the signal.
fn ignores_hangups() -> Result<bool> {
    let child = Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).status();
    Ok(child.context("cannot start /bin/sh")?.success())
}
