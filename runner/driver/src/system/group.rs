//! A child in a process group of its own, so that Ctrl-C reaches the tool alone and the child's
//! own children end with it.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::host;

pub(super) const POLL: Duration = Duration::from_millis(10);
/// Waits for its input to close, which the kernel does however this process ends, and then signals
/// its whole process group.
const GUARD: &str = r#"trap '' HUP INT QUIT TERM; read -r _; kill -s "$1" 0"#;

#[derive(Debug)]
pub(super) struct Group {
    child: Child,
    /// Leads the group. Until it is reaped, the group's id cannot pass to another process.
    guard: Child,
}

impl Group {
    /// Starts `command`, which errors call `name`, on `cpus` CPUs or all. The group gets `last_signal`
    /// when this value is dropped or the tool dies.
    pub(super) fn start(name: &str, command: &mut Command, cpus: Option<u32>, last_signal: Signal) -> Result<Self> {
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
            Ok(child) => Ok(Self { child, guard }),
            Err(error) => {
                guard.wait()?;
                Err(error).with_context(|| format!("cannot start {name}, {}", command.get_program().display()))
            }
        }
    }

    pub(super) fn id(&self) -> u32 {
        self.guard.id()
    }

    /// How the child ended, if it has.
    pub(super) fn status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// Signals the child alone, unless it has ended.
    pub(super) fn signal(&mut self, signal: Signal) -> Result<()> {
        if self.status()?.is_none() {
            kill(pid(&self.child), signal)?;
        }
        Ok(())
    }

    /// Waits up to `limit` for the child to end.
    pub(super) async fn ending(&mut self, limit: Duration) -> Result<Option<ExitStatus>> {
        let start = Instant::now();
        while self.status()?.is_none() && start.elapsed() < limit {
            tokio::time::sleep(POLL).await;
        }
        self.status()
    }

    /// Passes `signal` on to the processes that the child has left behind, and waits up to `limit` for them.
    pub(super) async fn stop_the_rest(&self, signal: Signal, limit: Duration) -> Result<()> {
        let start = Instant::now();
        let has_members = || members(self.id()).is_ok_and(|members| !members.is_empty());
        if has_members() {
            killpg(pid(&self.guard), signal)?;
        }
        while has_members() && start.elapsed() < limit {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }
}

/// The ids of the living processes in a group, without the guard that leads it.
pub(crate) fn members(group: u32) -> Result<Vec<u32>> {
    let as_member = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok().filter(|pid| *pid != group)?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        // The name may hold anything. The state, the parent and the group follow it.
        let fields = Vec::from_iter(stat.rsplit_once(')')?.1.split_whitespace().take(3));
        matches!(fields[..], [state, _, own] if state != "Z" && own.parse() == Ok(group)).then_some(pid)
    };
    Ok(fs::read_dir("/proc").context("this host has no /proc")?.flatten().filter_map(as_member).collect())
}

impl Drop for Group {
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
