//! A PostgreSQL from the installed programs, on loopback and with a random password.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use nix::unistd::{Uid, User};
use searchbench_shared::locked_folder::{self, LockedFolder};
use serde::{Deserialize, Serialize};
use tokio_postgres::NoTls;

use super::Binaries;
use crate::secrets;
use crate::system::process::{Process, free_port};

const PREFIX: &str = "searchbench-postgres-";
/// In a cluster's folder: a link to the file that keeps it.
const KEEPER: &str = "kept-by";
const ROLE: &str = "searchbench";
/// A locale that knows the case of umlauts and needs no installing.
const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
/// Long enough for crash recovery, or for the last checkpoint of a large load.
const PATIENCE: Duration = Duration::from_secs(300);

/// The files of a database, running or not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cluster {
    binaries: Binaries,
    folder: PathBuf,
    password: String,
}

impl Cluster {
    /// Runs `initdb`. The files last as long as the returned folder.
    pub async fn create(binaries: Binaries, locale: Option<&str>, log: &Path) -> Result<(Self, LockedFolder)> {
        let folder = LockedFolder::create(&parent_folder(), PREFIX)?;
        let cluster = Self { binaries, folder: std::path::absolute(folder.path())?, password: secrets::random() };
        let home = cluster.home();
        fs::set_permissions(folder.path(), Permissions::from_mode(0o711))?;
        fs::create_dir(&home)?;
        fs::set_permissions(&home, Permissions::from_mode(0o700))?;
        let password_file = home.join("password");
        fs::write(&password_file, &cluster.password)?;
        if let Some(user) = stand_in()? {
            for path in [&password_file, &home] {
                chown(path, Some(user.uid.into()), Some(user.gid.into()))?;
            }
        }
        let mut initdb = cluster.command("initdb")?;
        initdb.args(["--encoding=UTF8", "--auth=scram-sha-256", "--no-sync", "--no-instructions", "--pwfile=password"]);
        initdb.args(["--username", ROLE, "--locale", locale.unwrap_or(LOCALE)]);
        let initdb = Process::spawn("initdb", &mut initdb, log, None, Signal::SIGTERM).map_err(as_stand_in)?;
        initdb.finish().await?;
        fs::remove_file(password_file)?;
        Ok((cluster, folder))
    }

    /// Starts the database on `cpus` CPUs or all, with `settings` as `name=value`.
    pub async fn start(&self, settings: &[String], log: &Path, cpus: Option<u32>) -> Result<Instance> {
        let port = free_port()?;
        // The last value of a setting counts. A terse log leaves out the rows that errors quote.
        let own = [
            &format!("port={port}"),
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "log_error_verbosity=terse",
        ];
        let mut postgres = self.command("postgres")?;
        for setting in settings.iter().map(String::as_str).chain(own) {
            postgres.args(["-c", setting]);
        }
        let url = format!("postgresql://{ROLE}:{}@127.0.0.1:{port}/postgres", self.password);
        let mut process = Process::spawn("PostgreSQL", &mut postgres, log, cpus, Signal::SIGQUIT)?;
        process.until(PATIENCE, async || Ok(tokio_postgres::connect(&url, NoTls).await.map(drop)?)).await?;
        Ok(Instance { process, url })
    }

    /// Keeps the files for as long as the file `keeper` names them.
    pub(crate) fn keep_for(&self, keeper: &Path) -> Result<()> {
        let (link, new_link) = (self.folder.join(KEEPER), self.folder.join(secrets::random()));
        std::os::unix::fs::symlink(keeper, &new_link)?;
        Ok(fs::rename(new_link, link)?)
    }

    pub(crate) fn exists(&self) -> bool {
        self.home().exists()
    }

    /// Removes this user's clusters that no run holds and no load keeps: those in the usual place,
    /// and those beside `known`.
    pub(crate) fn sweep(known: Option<&Self>) {
        let abandoned = |folder: &Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let is_kept = match fs::read_to_string(folder.join(KEEPER)) {
                Ok(keeper) => keeper.contains(name.as_ref()),
                Err(error) => error.kind() != std::io::ErrorKind::NotFound,
            };
            !is_kept && folder.metadata().is_ok_and(|folder| folder.uid() == Uid::effective().as_raw())
        };
        for parent in [parent_folder().as_path()].into_iter().chain(known.and_then(|known| known.folder.parent())) {
            locked_folder::sweep(parent, PREFIX, abandoned);
        }
    }

    /// The part of the folder that belongs to the user who runs PostgreSQL.
    fn home(&self) -> PathBuf {
        self.folder.join("home")
    }

    fn command(&self, program: &str) -> Result<Command> {
        let mut command = Command::new(self.binaries.folder.join(program));
        command.current_dir(self.home()).args(["-D", "data"]);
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
    /// Connects as its superuser.
    pub url: String,
}

impl Instance {
    /// Stops the database so that it starts again without recovery.
    pub(crate) async fn shut_down(self) -> Result<()> {
        self.process.stop(Signal::SIGINT, PATIENCE).await
    }
}

/// `/tmp` is often held in memory, where fsync would cost nothing.
fn parent_folder() -> PathBuf {
    std::env::var_os("TMPDIR").filter(|folder| !folder.is_empty()).map_or_else(|| "/var/tmp".into(), Into::into)
}

/// The user who runs PostgreSQL in place of root, whom it refuses.
fn stand_in() -> Result<Option<User>> {
    if !Uid::effective().is_root() {
        return Ok(None);
    }
    User::from_name("nobody")?.context("PostgreSQL refuses root, and there is no user `nobody`").map(Some)
}

fn as_stand_in(error: anyhow::Error) -> anyhow::Error {
    if !Uid::effective().is_root() {
        return error;
    }
    let folder = parent_folder();
    error.context(format!("PostgreSQL runs as `nobody`, who must reach its programs and {} (TMPDIR)", folder.display()))
}
