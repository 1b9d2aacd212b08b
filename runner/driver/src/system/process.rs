//! Child processes that cannot outlive the tool.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::Signal;

use super::group::{Group, POLL};

/// What a command may print on each of its two streams.
const MAX_OUTPUT_MIB: u64 = 16;
/// The end of a log in which its last lines are looked for.
const TAIL_BYTES: u64 = 4096;

/// A port on loopback that was free a moment ago.
pub(crate) fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0").context("cannot open a port on loopback")?.local_addr()?.port())
}

/// A child that writes a log.
#[derive(Debug)]
pub(crate) struct Process {
    name: &'static str,
    group: Group,
    log: PathBuf,
}

impl Process {
    /// Starts `command` with its output appended to `log`, on `cpus` CPUs or all. Its group gets
    /// `last_signal` when this value is dropped or the tool dies.
    pub(crate) fn spawn(
        name: &'static str,
        command: &mut Command,
        log: &Path,
        cpus: Option<u32>,
        last_signal: Signal,
    ) -> Result<Self> {
        // Only the owner may read a log, which holds whatever the child prints until it is masked.
        let output = (File::options().create(true).append(true).mode(0o600).open(log))
            .with_context(|| format!("cannot write {}", log.display()))?;
        command.stdout(output.try_clone()?).stderr(output);
        Ok(Self { name, group: Group::start(name, command, cpus, last_signal)?, log: log.into() })
    }

    /// The id of its process group.
    pub(crate) fn group(&self) -> u32 {
        self.group.id()
    }

    /// Waits until `ready` succeeds. Fails if the child ends or `limit` passes first.
    pub(crate) async fn until<T>(&mut self, limit: Duration, ready: impl AsyncFn() -> Result<T>) -> Result<T> {
        let deadline = Instant::now() + limit;
        loop {
            let attempt = tokio::time::timeout_at(deadline.into(), ready()).await;
            if let Some(status) = self.group.status()? {
                bail!(self.ended(status));
            }
            match attempt.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                Ok(value) => return Ok(value),
                Err(error) if Instant::now() + 2 * POLL >= deadline => {
                    let log = self.log_name();
                    return Err(error.context(format!("{} was not ready after {limit:?} (see {log})", self.name)));
                }
                Err(_) => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// Waits for the child to end by itself, and with success.
    pub(crate) async fn finish(mut self, limit: Duration) -> Result<()> {
        match self.group.ending(limit).await? {
            Some(status) if status.success() => Ok(()),
            Some(status) => bail!(self.ended(status)),
            None => bail!("{} did not end in {limit:?}", self.name),
        }
    }

    /// Asks the child to end with `signal`, and gives it `grace` to do so. If it is a wrapper that ends
    /// before its own children, they get the signal and what is left of that time.
    pub(crate) async fn stop(mut self, signal: Signal, grace: Duration) -> Result<()> {
        let start = Instant::now();
        self.group.signal(signal)?;
        self.group.ending(grace).await?;
        self.group.stop_the_rest(signal, grace.saturating_sub(start.elapsed())).await
    }

    fn ended(&self, status: ExitStatus) -> String {
        let end = File::open(&self.log).and_then(|log| end_of(&log)).unwrap_or_default();
        format!("{} ended with {status} (see {}): {end}", self.name, self.log_name())
    }

    /// The log is no longer at its path when somebody reads an error: it has moved to the run folder.
    fn log_name(&self) -> impl Display {
        self.log.file_name().unwrap_or_default().display()
    }
}

/// Runs `command` to a successful end, and returns what it printed.
pub(crate) async fn output(command: &mut Command, limit: Duration) -> Result<Vec<u8>> {
    // These files have no name, so even a kill leaves no token in them behind.
    let [printed, errors] = [(); 2].map(|()| tempfile::tempfile().context("cannot create a file in TMPDIR"));
    let mut printed = printed?;
    let errors = errors?;
    command.stdout(printed.try_clone()?).stderr(errors.try_clone()?);
    let mut group = Group::start("the command", command, None, Signal::SIGKILL)?;
    let start = Instant::now();
    let program = command.get_program().display();
    let status = loop {
        let status = group.ending(POLL).await?;
        let longest = printed.metadata()?.len().max(errors.metadata()?.len());
        ensure!(longest <= MAX_OUTPUT_MIB << 20, "`{program}` printed more than {MAX_OUTPUT_MIB} MiB");
        match status {
            Some(status) => break status,
            None => ensure!(start.elapsed() < limit, "`{program}` did not end in {limit:?}"),
        }
    };
    // A child that it left running would go on printing.
    drop(group);
    ensure!(status.success(), "`{program}` ended with {status}: {} {}", end_of(&printed)?, end_of(&errors)?);
    let mut bytes = Vec::new();
    printed.rewind()?;
    printed.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn end_of(log: &File) -> io::Result<String> {
    let length = log.metadata()?.len();
    let start = length.saturating_sub(TAIL_BYTES);
    let mut tail = vec![0; (length - start) as usize];
    log.read_exact_at(&mut tail, start)?;
    // A line that is cut may start with half a secret, which no mask would know.
    let whole_lines = tail.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default();
    Ok(last_lines(if start == 0 { &tail } else { whole_lines }))
}

/// The end of a log, where a program says why it failed.
pub(crate) fn last_lines(log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log);
    let mut lines: Vec<_> = log.lines().rev().filter(|line| !line.trim().is_empty()).take(3).collect();
    lines.reverse();
    lines.join(" | ")
}
