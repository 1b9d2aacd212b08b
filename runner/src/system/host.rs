//! How the host compares with the scenario's profile.

use schemars::JsonSchema;
use searchbench_shared::scenario::Profile;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, System};

/// Whether a child can be held to some of the CPUs.
const HAS_AFFINITY: bool = cfg!(target_os = "linux");
pub(crate) const GIB: f64 = (1u64 << 30) as f64;

/// How the measured system relates to the profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Mode {
    /// The host has the profile's CPUs, and its memory or more.
    Match,
    /// The host is larger, and server and database are held to the profile's CPUs.
    Emulated,
    /// The host is smaller. Never a pass.
    Below,
    /// There is no profile, or no way to hold server and database to it.
    Unchecked,
}

/// What this process may use, limits of its container included.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Host {
    /// Logical CPUs.
    pub(crate) cpus: u32,
    /// Memory in GiB.
    pub(crate) memory_gib: f64,
}

/// Which parts of the measured system the tool starts itself.
#[derive(Clone, Copy)]
pub(crate) struct Started {
    pub(crate) server: bool,
    pub(crate) database: bool,
}

impl Host {
    pub(crate) fn detect() -> anyhow::Result<Self> {
        let mut system = System::new();
        system.refresh_memory();
        let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        Ok(Self { cpus: std::thread::available_parallelism()?.get().try_into()?, memory_gib: memory as f64 / GIB })
    }

    pub(crate) fn mode(&self, profile: Option<&Profile>, started: Started) -> Mode {
        let Some(profile) = profile.filter(|_| started.server) else { return Mode::Unchecked };
        if self.cpus < profile.cpus || self.memory_gib < profile.memory_gib * profile.min_memory_share {
            Mode::Below
        } else if !started.database {
            Mode::Unchecked
        } else if self.cpus == profile.cpus {
            Mode::Match
        } else if HAS_AFFINITY {
            Mode::Emulated
        } else {
            Mode::Unchecked
        }
    }
}

/// The name of the host's processor.
pub(crate) fn cpu_model() -> String {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.cpus().first().map(|cpu| cpu.brand().trim().into()).unwrap_or_default()
}

/// The numbers of the first `count` CPUs that this thread may use.
#[cfg(target_os = "linux")]
pub(crate) fn first_cpus(count: u32) -> anyhow::Result<Vec<usize>> {
    let all = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0))?;
    Ok((0..nix::sched::CpuSet::count()).filter(|&cpu| all.is_set(cpu) == Ok(true)).take(count as usize).collect())
}

/// The first `count` CPUs.
#[cfg(not(target_os = "linux"))]
pub(crate) fn first_cpus(count: u32) -> anyhow::Result<Vec<usize>> {
    Ok((0..count as usize).collect())
}

/// Calls `spawn` with this thread held to `cpus` of its CPUs, which a child inherits.
#[cfg(target_os = "linux")]
pub(super) fn held_to<T>(cpus: Option<u32>, spawn: impl FnOnce() -> T) -> anyhow::Result<T> {
    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};

    let Some(cpus) = cpus else { return Ok(spawn()) };
    let this_thread = nix::unistd::Pid::from_raw(0);
    let (all, mut few) = (sched_getaffinity(this_thread)?, CpuSet::new());
    for cpu in first_cpus(cpus)? {
        few.set(cpu)?;
    }
    sched_setaffinity(this_thread, &few)?;
    let child = spawn();
    sched_setaffinity(this_thread, &all)?;
    Ok(child)
}

/// Calls `spawn`. No limit is ever asked for, as no mode is `emulated` here.
#[cfg(not(target_os = "linux"))]
pub(super) fn held_to<T>(_: Option<u32>, spawn: impl FnOnce() -> T) -> anyhow::Result<T> {
    Ok(spawn())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mode_follows_the_host_and_what_the_tool_starts() {
        let profile = Profile { cpus: 2, memory_gib: 8.0, min_memory_share: 0.9 };
        for (cpus, memory_gib, server, database, expected) in [
            (2, 7.3, true, true, Mode::Match),
            (2, 64.0, true, true, Mode::Match),
            (2, 7.1, true, true, Mode::Below),
            (1, 64.0, true, true, Mode::Below),
            (1, 64.0, true, false, Mode::Below),
            (8, 64.0, true, true, if HAS_AFFINITY { Mode::Emulated } else { Mode::Unchecked }),
            (2, 64.0, true, false, Mode::Unchecked),
            (1, 1.0, false, false, Mode::Unchecked),
        ] {
            let (host, started) = (Host { cpus, memory_gib }, Started { server, database });
            assert_eq!(host.mode(Some(&profile), started), expected, "{host:?}");
            assert_eq!(host.mode(None, started), Mode::Unchecked);
        }
    }
}
