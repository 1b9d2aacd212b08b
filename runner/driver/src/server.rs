//! Starts and stops the server that a target describes, and runs the target's other commands.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use nix::unistd::User;
use searchbench_shared::scenario::RateLimits;
use serde_json::Value;

use crate::client::Client;
use crate::system::process::{Process, free_port};
use crate::system::workspace::{self, Workspace};
use crate::target_file::{self, Rendered, Scope, TargetFile, Template};
use crate::tls::Trust;

/// A server may write its whole index when it is told to stop.
const GRACE: Duration = Duration::from_secs(60);

/// Makes the commands of a target.
pub(crate) struct Launcher {
    /// Who runs them, if not this user.
    pub(crate) user: Option<User>,
    /// Whether the tool starts the database. The user's variables for libpq are then meant for another one.
    owns_database: bool,
    trust: Trust,
}

impl Launcher {
    pub(crate) fn new(target: &TargetFile, owns_database: bool, trust: &Trust) -> Result<Self> {
        let refuses_root = target.server.as_ref().is_some_and(|server| server.unprivileged);
        let user = if refuses_root { workspace::stand_in()? } else { None };
        Ok(Self { user, owns_database, trust: trust.clone() })
    }

    /// The program and arguments that `words` render to.
    pub(crate) fn command(&self, words: &[Template], scope: &Scope) -> Result<Command> {
        let words = words.iter().map(|word| word.render(scope)).collect::<Result<Vec<_>>>()?;
        let mut command = Command::new(words.first().context("a command needs a program")?);
        command.args(&words[1..]).envs(self.trust.file().map(|file| ("SEARCHBENCH_CA_FILE", file)));
        if self.owns_database {
            for name in searchbench_connect::variables() {
                command.env_remove(name);
            }
        }
        if let Some(user) = &self.user {
            // The working folder is root's, and may be closed to others.
            command.uid(user.uid.into()).gid(user.gid.into()).current_dir("/");
        }
        Ok(command)
    }

    /// Chooses a port and writes the server's files into `data`.
    pub(crate) fn configure<'a>(
        &'a self,
        description: &'a target_file::Server,
        scope: Scope,
        rate_limits: RateLimits,
        data: Option<&Workspace>,
    ) -> Result<Start<'a>> {
        let port = free_port()?;
        let raised = rate_limits == RateLimits::Raised;
        let scope = scope.with("port", port).with("raised", raised);
        for (name, contents) in &description.files {
            let contents = match contents.render(&scope)? {
                Value::String(text) => text,
                json => json.to_string(),
            };
            data.context("the server has no data folder")?.write(name, &(contents + "\n"), self.user.as_ref())?;
        }
        Ok(Start { launcher: self, description, scope, port, raised })
    }
}

/// A server that is about to start.
pub(crate) struct Start<'a> {
    launcher: &'a Launcher,
    description: &'a target_file::Server,
    scope: Scope,
    port: u16,
    raised: bool,
}

impl Start<'_> {
    /// Runs the commands that come before a first start.
    pub(crate) async fn prepare(&self, log: &Path) -> Result<()> {
        let limit = Duration::from_secs(self.description.start_timeout_s.into());
        for (at, words) in self.description.prepare.iter().enumerate() {
            let outcome = async { self.process("the command", words, log, None)?.finish(limit).await };
            outcome.await.with_context(|| format!("the target's `server.prepare[{at}]` failed"))?;
        }
        Ok(())
    }

    /// Starts the server on `cpus` CPUs or all. It is not ready yet.
    pub(crate) fn spawn(&self, log: &Path, cpus: Option<u32>) -> Result<Server> {
        let process = self.process("the server", &self.description.command, log, cpus)?;
        Ok(Server { process, url: format!("http://127.0.0.1:{}", self.port) })
    }

    fn process(&self, name: &'static str, words: &[Template], log: &Path, cpus: Option<u32>) -> Result<Process> {
        let description = self.description;
        let mut command = self.launcher.command(words, &self.scope)?;
        // The user's own environment must not raise the limits that are to be measured.
        for name in description.seeding_env.keys() {
            command.env_remove(name);
        }
        for (name, value) in description.env.iter().chain(description.seeding_env.iter().filter(|_| self.raised)) {
            command.env(name, value.render(&self.scope)?);
        }
        let process = Process::spawn(name, &mut command, log, cpus, Signal::SIGKILL);
        process.map_err(|error| workspace::as_stand_in(error, self.launcher.user.as_ref()))
    }
}

/// A server on a loopback port.
pub(crate) struct Server {
    process: Process,
    pub(crate) url: String,
}

impl Server {
    pub(crate) async fn wait_until_ready(
        &mut self,
        description: &target_file::Server,
        client: &dyn Client,
    ) -> Result<()> {
        let url: url::Url = format!("{}{}", self.url, description.ready).parse()?;
        let is_ready = async || {
            let received = client.send(Rendered::new(http::Method::GET, url.clone())).await?;
            let status = client.decode(received).status;
            ensure!(status.is_success(), "{} answers {status}", description.ready);
            Ok(())
        };
        self.process.until(Duration::from_secs(description.start_timeout_s.into()), is_ready).await
    }

    /// The id of its process group.
    pub(crate) fn group(&self) -> u32 {
        self.process.group()
    }

    pub(crate) async fn stop(self) -> Result<()> {
        self.process.stop(Signal::SIGTERM, GRACE).await
    }
}
