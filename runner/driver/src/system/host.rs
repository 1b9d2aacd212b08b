//! The size of the host, and how a child is held to some of its CPUs.

use searchbench_history::Host;
use sysinfo::{CpuRefreshKind, System};

pub(crate) const GIB: f64 = (1u64 << 30) as f64;

/// The CPUs and the memory that this process may use.
pub(crate) fn detect() -> anyhow::Result<Host> {
    let mut system = System::new();
    system.refresh_memory();
    let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    Ok(Host { cpus: std::thread::available_parallelism()?.get().try_into()?, memory_gib: memory as f64 / GIB })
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
    let all = sched_getaffinity(this_thread)?;
    let mut few = CpuSet::new();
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
