//! The resident memory of processes, from Linux's `/proc`.

use std::fs;

use anyhow::{Context, Result};

use super::gauges::{RSS_ANON, Reading};

/// What the readings of the tool's own process are of. No rule applies to them.
pub(super) const RUNNER: &str = "searchbench";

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
    let group = group.context("searchbench did not start the server")?.to_string();
    let of_process = |entry: fs::DirEntry| {
        let pid = entry.file_name().into_string().ok().filter(|pid| *pid != group && pid.parse::<u32>().is_ok())?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        // The name may hold anything. The state, the parent and the group follow it.
        stat.rsplit_once(')')?.1.split_whitespace().nth(2).filter(|own| *own == group)?;
        Some(resident(&fs::read_to_string(entry.path().join("status")).ok()?, &format!("server {pid}")))
    };
    Ok(fs::read_dir("/proc").context("this host has no /proc")?.flatten().filter_map(of_process).flatten().collect())
}
