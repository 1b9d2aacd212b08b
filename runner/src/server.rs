//! Starts and stops the server that a target describes.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use searchbench_shared::scenario::RateLimits;

use crate::api::Transport;
use crate::system::process::{Process, free_port};
use crate::target::{self, Scope};

const GRACE: Duration = Duration::from_secs(5);

/// A server on a loopback port.
pub(crate) struct Server {
    process: Process,
    pub(crate) url: String,
}

impl Server {
    /// Starts the server on `cpus` CPUs or all. It is not ready yet.
    pub(crate) fn start(
        description: &target::Server,
        scope: Scope,
        rate_limits: RateLimits,
        log: &Path,
        cpus: Option<u32>,
    ) -> Result<Self> {
        let (port, own_path) = (free_port()?, std::env::current_exe()?);
        let scope = scope.with("port", port).with("searchbench", own_path.to_string_lossy().as_ref());
        let words = description.command.iter().map(|word| word.render(&scope)).collect::<Result<Vec<_>>>();
        let words = words.context("server.command")?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        // The user's own environment must not raise the limits that are to be measured.
        for name in description.seeding_env.keys() {
            command.env_remove(name);
        }
        let raised = description.seeding_env.iter().filter(|_| rate_limits == RateLimits::Raised);
        for (name, value) in description.env.iter().chain(raised) {
            command.env(name, value.render(&scope).with_context(|| format!("the server's variable {name}"))?);
        }
        let process = Process::spawn("the server", &mut command, log, cpus, Signal::SIGKILL)?;
        Ok(Self { process, url: format!("http://127.0.0.1:{port}") })
    }

    pub(crate) async fn wait_until_ready(&mut self, description: &target::Server, transport: &Transport) -> Result<()> {
        let url: reqwest::Url = format!("{}{}", self.url, description.ready).parse()?;
        let is_ready = async || {
            let status = transport.exchange(reqwest::Request::new(reqwest::Method::GET, url.clone())).await?.status;
            ensure!(status == 200, "{} answers {status}", description.ready);
            Ok(())
        };
        self.process.until(Duration::from_secs(description.start_timeout_s.into()), is_ready).await
    }

    pub(crate) async fn stop(self) -> Result<()> {
        self.process.stop(Signal::SIGTERM, GRACE).await
    }
}
