//! Samples the memory of a running program.

use std::fs;
use std::process::{Child, Output};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use anyhow::Result;

const EVERY: Duration = Duration::from_millis(20);

/// Waits for `child`, and gives its resident anonymous memory over time, in MB.
pub(super) fn watch(child: Child) -> Result<(Output, Vec<(SystemTime, f64)>)> {
    let (status, (to_watcher, ended), mut samples) = (format!("/proc/{}/status", child.id()), mpsc::channel(), vec![]);
    std::thread::spawn(move || to_watcher.send(child.wait_with_output()));
    loop {
        match ended.recv_timeout(EVERY) {
            Err(RecvTimeoutError::Timeout) => samples.extend(anonymous_mb(&status).map(|mb| (SystemTime::now(), mb))),
            output => return Ok((output??, samples)),
        }
    }
}

/// A program that has just ended has none.
fn anonymous_mb(status: &str) -> Option<f64> {
    let status = fs::read_to_string(status).ok()?;
    let kib: f64 = status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib * 1024.0 / 1e6)
}
