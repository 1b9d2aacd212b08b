//! Reads the requests of a history side by side, and hands them on in order. A *wave* is the parts that one thread
//! reads at a time.

use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::{Context, Result};
use searchbench_history::Exchange;
use searchbench_history::parts::{self, PART_ROWS};

/// Each thread holds a wave in memory, and more than these would only wait for their turn.
const MAX_THREADS: usize = 8;

/// Reads `parts`, lets `prepare` work on each wave's rows side by side, and calls `each` with the waves in order.
/// `prepare` gets a value that an earlier wave has used, so that it can keep its memory.
pub(crate) fn in_order<T: Default + Send>(
    parts: &[PathBuf],
    prepare: impl Fn(&[Exchange], &mut T) -> Result<()> + Sync,
    mut each: impl FnMut(&[Exchange], &T) -> Result<()>,
) -> Result<()> {
    let waves = waves(parts)?;
    let threads = rayon::current_num_threads().min(MAX_THREADS).min(waves.len());
    std::thread::scope(|scope| {
        let mut readers = Vec::new();
        for first in 0..threads {
            let (to_reader, emptied) = mpsc::channel::<(Vec<Exchange>, T)>();
            let (to_caller, filled) = mpsc::channel();
            to_reader.send(Default::default()).ok();
            let own_waves = waves.iter().skip(first).step_by(threads);
            let prepare = &prepare;
            scope.spawn(move || {
                for (wave, (mut rows, mut prepared)) in own_waves.zip(emptied) {
                    let outcome = parts::read(wave, &mut rows).and_then(|()| prepare(&rows, &mut prepared));
                    to_caller.send(outcome.map(|()| (rows, prepared))).ok();
                }
            });
            readers.push((to_reader, filled));
        }
        for (to_reader, filled) in readers.iter().cycle().take(waves.len()) {
            let (rows, prepared) = filled.recv().context("a thread that reads the history panicked")??;
            each(&rows, &prepared)?;
            // A reader that has had its last wave is gone.
            to_reader.send((rows, prepared)).ok();
        }
        Ok(())
    })
}

/// Small parts go together, since a wave may cost a pass over the corpus.
fn waves(parts: &[PathBuf]) -> Result<Vec<&[PathBuf]>> {
    let mut waves = Vec::new();
    let mut start = 0;
    let mut rows = 0;
    for (at, part) in parts.iter().enumerate() {
        let more = parts::rows_in(part)?;
        if rows > 0 && rows + more > PART_ROWS {
            waves.push(&parts[start..at]);
            start = at;
            rows = 0;
        }
        rows += more;
    }
    waves.extend((start < parts.len()).then(|| &parts[start..]));
    Ok(waves)
}
