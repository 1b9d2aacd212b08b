//! Finds and runs other programs.

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The path of a peer, which is installed if it is missing. Prints its version.
pub(crate) fn peer(name: &str) -> Result<PathBuf> {
    let path = PathBuf::from(output(Command::new("scripts/tool.sh").arg(name).stderr(Stdio::inherit()))?.trim_end());
    // wrk has no exit code for success here.
    let version = Command::new(&path).arg("--version").output()?.stdout;
    println!("  {}", String::from_utf8_lossy(&version).lines().next().unwrap_or(name));
    Ok(path)
}

/// What a command prints. It must exit 0.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    printed(command, output)
}

/// The same for a command that has ended.
pub(crate) fn printed(command: &Command, Output { status, stdout, stderr }: Output) -> Result<String> {
    let [stdout, stderr] = [&stdout, &stderr].map(|text| String::from_utf8_lossy(text));
    ensure!(status.success(), "{command:?} ended with {status}:\n{stdout}{stderr}");
    Ok(stdout.into())
}

/// The seconds from a command's start to its exit.
pub(crate) fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command)?;
    Ok(start.elapsed().as_secs_f64())
}

/// The `results.json` of a run of searchbench, which must pass.
pub(crate) fn results(command: &mut Command) -> Result<Value> {
    Ok(serde_json::from_str(&output(command.arg("--json"))?)?)
}
