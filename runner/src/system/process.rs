//! Child processes that cannot outlive the tool.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::host;

const POLL: Duration = Duration::from_millis(10);
/// Waits for its input to close, which the kernel does however this process ends, and then signals
/// its whole process group.
const GUARD: &str = r#"trap '' HUP INT QUIT TERM; read -r _; kill -s "$1" 0"#;

/// A port on loopback that was free a moment ago.
pub(crate) fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0").context("cannot open a port on loopback")?.local_addr()?.port())
}

/// A child in a process group of its own, so that Ctrl-C reaches the tool alone and the child's
/// own children end with it.
#[derive(Debug)]
pub(crate) struct Process {
    name: &'static str,
    child: Child,
    /// Leads the group. Until it is reaped, the group's id cannot pass to another process.
    guard: Child,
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
        Self::start(name, command, log, cpus, last_signal)
    }

    /// The same for a command whose output is directed already.
    fn start(
        name: &'static str,
        command: &mut Command,
        log: &Path,
        cpus: Option<u32>,
        last_signal: Signal,
    ) -> Result<Self> {
        let mut guard = Command::new("/bin/sh")
            .args(["-c", GUARD, "searchbench-guard", last_signal.as_str().trim_start_matches("SIG")])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot start /bin/sh")?;
        command.stdin(Stdio::null()).process_group(guard.id().try_into()?);
        match host::held_to(cpus, || command.spawn())? {
            Ok(child) => Ok(Self { name, child, guard, log: log.into() }),
            Err(error) => {
                guard.wait()?;
                Err(error).with_context(|| format!("cannot start {name}, {}", command.get_program().display()))
            }
        }
    }

    /// The id of its process group.
    pub(crate) fn group(&self) -> u32 {
        self.guard.id()
    }

    /// Waits until `ready` succeeds. Fails if the child ends or `limit` passes first.
    pub(crate) async fn until<T>(&mut self, limit: Duration, ready: impl AsyncFn() -> Result<T>) -> Result<T> {
        let deadline = Instant::now() + limit;
        loop {
            let attempt = tokio::time::timeout_at(deadline.into(), ready()).await;
            if let Some(status) = self.child.try_wait()? {
                bail!(self.ended(status));
            }
            match attempt.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                Ok(value) => return Ok(value),
                Err(error) if Instant::now() + 2 * POLL >= deadline => {
                    let (name, log) = (self.name, self.log.display());
                    return Err(error.context(format!("{name} was not ready after {limit:?} (see {log})")));
                }
                Err(_) => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// Waits for the child to end by itself, and with success.
    pub(crate) async fn finish(mut self, limit: Duration) -> Result<()> {
        match self.ending(limit).await? {
            Some(status) if status.success() => Ok(()),
            Some(status) => bail!(self.ended(status)),
            None => bail!("{} did not end in {limit:?}", self.name),
        }
    }

    /// Asks the child to end with `signal`, and gives it `grace` to do so.
    pub(crate) async fn stop(mut self, signal: Signal, grace: Duration) -> Result<()> {
        if self.child.try_wait()?.is_none() {
            kill(pid(&self.child), signal)?;
            self.ending(grace).await?;
        }
        Ok(())
    }

    async fn ending(&mut self, limit: Duration) -> Result<Option<ExitStatus>> {
        let start = Instant::now();
        while self.child.try_wait()?.is_none() && start.elapsed() < limit {
            tokio::time::sleep(POLL).await;
        }
        Ok(self.child.try_wait()?)
    }

    fn ended(&self, status: ExitStatus) -> String {
        format!("{} ended with {status} (see {}): {}", self.name, self.log.display(), end_of(&self.log))
    }
}

/// Runs `command` to a successful end, and returns what it printed.
pub(crate) async fn output(command: &mut Command, limit: Duration) -> Result<Vec<u8>> {
    let (printed, errors) = (NamedTempFile::new()?, NamedTempFile::new()?);
    command.stdout(printed.reopen()?).stderr(errors.reopen()?);
    let mut process = Process::start("the command", command, errors.path(), None, Signal::SIGKILL)?;
    let program = command.get_program().display();
    match process.ending(limit).await? {
        Some(status) if status.success() => Ok(fs::read(printed)?),
        Some(status) => bail!("`{program}` ended with {status}: {} {}", end_of(printed.path()), end_of(errors.path())),
        None => bail!("`{program}` did not end in {limit:?}"),
    }
}

fn end_of(log: &Path) -> String {
    last_lines(&fs::read(log).unwrap_or_default())
}

/// The end of a log, where a program says why it failed.
pub(crate) fn last_lines(log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log);
    let mut lines: Vec<_> = log.lines().rev().filter(|line| !line.trim().is_empty()).take(3).collect();
    lines.reverse();
    lines.join(" | ")
}

impl Drop for Process {
    fn drop(&mut self) {
        const GRACE: Duration = Duration::from_secs(10);
        drop(self.guard.stdin.take());
        let start = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && start.elapsed() < GRACE {
            std::thread::sleep(POLL);
        }
        let _ = killpg(pid(&self.guard), Signal::SIGKILL);
        let _ = self.child.kill();
        let _ = (self.child.wait(), self.guard.wait());
    }
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().cast_signed())
}
