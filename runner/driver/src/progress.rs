//! The progress of one step: a bar on a terminal, and a line now and then in a log.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use searchbench_shared::text::printable;

const LOG_EVERY: Duration = Duration::from_secs(15);
const REDRAW_EVERY: Duration = Duration::from_millis(500);

/// Writes a line to standard error. A closed terminal must not stop the clearing up.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// A step under way. Dropping it clears the bar.
pub(crate) struct Progress {
    bar: ProgressBar,
    /// Closing this ends the thread that writes the log lines.
    _logger: Sender<()>,
}

impl Progress {
    /// Starts a step of `total` units of work, or of an unknown number.
    pub(crate) fn start(label: impl Into<String>, total: Option<u64>) -> Self {
        let bar = ProgressBar::no_length().with_message(label.into());
        let (logger, closed) = mpsc::channel();
        if bar.is_hidden() {
            note(&bar.message());
            let bar = bar.clone();
            std::thread::spawn(move || {
                while closed.recv_timeout(LOG_EVERY) == Err(RecvTimeoutError::Timeout) {
                    note(&format!("{}: {}", bar.message(), status(bar.position(), bar.length(), bar.elapsed())));
                }
            });
        } else {
            let style = ProgressStyle::with_template("{msg:<34} [{bar:20}] {status}").expect("the template is valid");
            bar.set_style(style.progress_chars("=> ").with_key(
                "status",
                |state: &indicatif::ProgressState, line: &mut dyn std::fmt::Write| {
                    let _ = line.write_str(&status(state.pos(), state.len(), state.elapsed()));
                },
            ));
            bar.enable_steady_tick(REDRAW_EVERY);
        }
        total.inspect(|total| bar.set_length(*total));
        Self { bar, _logger: logger }
    }

    pub(crate) fn advance(&self, units: u64) {
        self.bar.inc(units);
    }

    pub(crate) fn set(&self, done: u64, total: u64) {
        self.bar.set_length(total);
        self.bar.set_position(done);
    }

    /// Ends the step, and returns the time it took.
    pub(crate) fn finish(self) -> Duration {
        let label = self.bar.message();
        let elapsed = self.bar.elapsed();
        drop(self);
        note(&format!("{label}: done in {:.1} s", elapsed.as_secs_f64()));
        elapsed
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn status(done: u64, total: Option<u64>, elapsed: Duration) -> String {
    match total {
        Some(total) if (1..total).contains(&done) => {
            let left = elapsed.as_secs_f64() * (total - done) as f64 / done as f64;
            format!("{}%, about {left:.0} s left", done * 100 / total)
        }
        _ => format!("{} s so far", elapsed.as_secs()),
    }
}
