//! The resident memory of processes, from Linux's `/proc`.

use std::fs;

use anyhow::{Context, Result};
use searchbench_history::{RSS_ANON, RUNNER, Reading};

use crate::system::group;

/// The three kinds of resident memory in a `/proc/PID/status`.
pub(super) fn resident(status: &str, of: &str) -> Vec<Reading> {
    let kinds = [("RssAnon:", RSS_ANON), ("RssFile:", "rss_file_bytes"), ("RssShmem:", "rss_shared_bytes")];
    let reading = |(label, name): (&str, &str)| {
        let kib = status.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?;
        Some(Reading::new(name, of, kib.parse::<f64>().ok()? * 1024.0))
    };
    kinds.into_iter().filter_map(reading).collect()
}

pub(super) fn own() -> Vec<Reading> {
    resident(&fs::read_to_string("/proc/self/status").unwrap_or_default(), RUNNER)
}

/// The processes of the server's group, without the guard that leads it.
pub(super) fn of_server(group: Option<u32>) -> Result<Vec<Reading>> {
    let members = group::members(group.context("searchbench did not start the server")?)?;
    let of_process = |pid| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        resident(&status, &format!("server {pid}"))
    };
    Ok(members.into_iter().flat_map(of_process).collect())
}
