//! A PostgreSQL from the installed programs, on loopback and with a random password.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use nix::sys::signal::Signal;
use searchbench_shared::locked_folder::LockedFolder;
use serde::{Deserialize, Serialize};
use tokio_postgres::NoTls;

use super::binaries::Binaries;
use super::throwaway::{PATIENCE, ROLE, TERSE_LOG, own_url};
use crate::secrets;
use crate::system::process::{Process, free_port};
use crate::system::workspace::{Purpose, Workspace, as_stand_in, stand_in};

/// A locale that knows the case of umlauts and needs no installing.
const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

/// The files of a database, running or not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cluster {
    binaries: Binaries,
    pub(crate) workspace: Workspace,
    password: String,
}

impl Cluster {
    /// Runs `initdb`. The files last as long as the returned folder.
    pub async fn create(binaries: Binaries, locale: Option<&str>, log: &Path) -> Result<(Self, LockedFolder)> {
        let user = stand_in()?;
        let (workspace, folder) = Workspace::create(Purpose::Postgres, user.as_ref())?;
        let cluster = Self { binaries, workspace, password: secrets::random() };
        cluster.workspace.write("password", &cluster.password, user.as_ref())?;
        let mut initdb = cluster.command("initdb")?;
        initdb.args(["--encoding=UTF8", "--auth=scram-sha-256", "--no-sync", "--no-instructions", "--pwfile=password"]);
        initdb.args(["--username", ROLE, "--locale", locale.unwrap_or(LOCALE)]);
        let initdb = Process::spawn("initdb", &mut initdb, log, None, Signal::SIGTERM);
        initdb.map_err(|error| as_stand_in(error, user.as_ref()))?.finish(PATIENCE).await?;
        std::fs::remove_file(cluster.workspace.home().join("password"))?;
        Ok((cluster, folder))
    }

    /// Starts the database on `cpus` CPUs or all, with `settings` as `name=value`.
    pub async fn start(&self, settings: &[String], log: &Path, cpus: Option<u32>) -> Result<Instance> {
        self.start_on(free_port()?, settings, log, cpus).await
    }

    /// Starts it on a given port.
    pub(crate) async fn start_on(
        &self,
        port: u16,
        settings: &[String],
        log: &Path,
        cpus: Option<u32>,
    ) -> Result<Instance> {
        // The last value of a setting counts.
        let own = [&format!("port={port}"), "listen_addresses=127.0.0.1", "unix_socket_directories=", TERSE_LOG];
        let mut postgres = self.command("postgres")?;
        for setting in settings.iter().map(String::as_str).chain(own) {
            postgres.args(["-c", setting]);
        }
        let url = own_url(&self.password, port);
        let mut process = Process::spawn("PostgreSQL", &mut postgres, log, cpus, Signal::SIGQUIT)?;
        process.until(PATIENCE, async || Ok(tokio_postgres::connect(&url, NoTls).await.map(drop)?)).await?;
        Ok(Instance { process, port, url })
    }

    fn command(&self, program: &str) -> Result<Command> {
        let mut command = Command::new(self.binaries.folder.join(program));
        command.current_dir(self.workspace.home()).args(["-D", "data"]);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG")) {
            command.env_remove(name);
        }
        if let Some(user) = stand_in()? {
            command.uid(user.uid.into()).gid(user.gid.into());
        }
        Ok(command)
    }
}

/// A running database. Dropping it stops it at once, with no checkpoint.
#[derive(Debug)]
pub struct Instance {
    process: Process,
    pub(crate) port: u16,
    /// Connects as its superuser.
    pub url: String,
}

impl Instance {
    /// Stops the database in immediate mode, so that it starts again as after a crash.
    pub(crate) async fn crash(self) -> Result<()> {
        self.process.stop(Signal::SIGQUIT, PATIENCE).await
    }

    /// Stops the database so that it starts again without recovery.
    pub(crate) async fn shut_down(self) -> Result<()> {
        self.process.stop(Signal::SIGINT, PATIENCE).await
    }
}
