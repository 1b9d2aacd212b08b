//! The two cores of a replay: one for the tool, and one for the server.

use anyhow::{Context, Result, anyhow};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

const THIS_THREAD: Pid = Pid::from_raw(0);

#[derive(Clone, Copy)]
pub(crate) struct Core(usize);

impl Core {
    /// The first two that this process may use.
    pub(crate) fn two() -> Result<[Self; 2]> {
        let allowed = sched_getaffinity(THIS_THREAD)?;
        let mut cores = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).map(Self);
        cores.next().zip(cores.next()).map(Into::into).context("this row needs two cores")
    }

    /// Does `work` on this core alone. The threads and programs that it starts stay there too.
    pub(crate) fn confine<T: Send>(self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let confined = || {
            let mut only = CpuSet::new();
            only.set(self.0)?;
            sched_setaffinity(THIS_THREAD, &only)?;
            work()
        };
        std::thread::scope(|threads| threads.spawn(confined).join()).map_err(|_| anyhow!("a thread panicked"))?
    }
}
