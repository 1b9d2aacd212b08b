//! Folders for the files of a database or server. One goes with its run, unless a load keeps it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::unistd::{Uid, User};
use searchbench_shared::locked_folder::{self, LockedFolder};
use serde::{Deserialize, Serialize};

use crate::secrets;

/// In a workspace: a link to the file that keeps it.
const KEEPER: &str = "kept-by";

/// What a workspace is for.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Purpose {
    Postgres,
    Server,
    /// It holds a log that is not masked yet.
    Log,
    /// It stands for a Docker container of its name.
    Container,
    /// It stands for a Docker volume of its name.
    Volume,
}

impl Purpose {
    fn prefix(self) -> String {
        format!("searchbench-{self}-")
    }
}

/// Where a workspace is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Workspace(PathBuf);

impl Workspace {
    /// A new workspace whose home belongs to `user`, or else to this one. It lasts as long as the
    /// returned folder.
    pub(crate) fn create(purpose: Purpose, user: Option<&User>) -> Result<(Self, LockedFolder)> {
        let folder = LockedFolder::create(&parent_folder(), &purpose.prefix())?;
        let workspace = Self(std::path::absolute(folder.path())?);
        fs::set_permissions(folder.path(), Permissions::from_mode(0o711))?;
        fs::create_dir(workspace.home())?;
        fs::set_permissions(workspace.home(), Permissions::from_mode(0o700))?;
        hand_to(user, &workspace.home())?;
        Ok((workspace, folder))
    }

    /// The part that belongs to the user who works there.
    pub(crate) fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    /// A name that no other workspace has.
    pub(crate) fn name(&self) -> String {
        name_of(&self.0)
    }

    pub(crate) fn exists(&self) -> bool {
        self.home().exists()
    }

    /// Writes a file below the home, with its folders, for `user` or else for this one.
    pub(crate) fn write(&self, name: &str, contents: &str, user: Option<&User>) -> Result<()> {
        let attempt = || {
            let home = self.home();
            let path = self.home().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&home))?;
            fs::write(&path, contents)?;
            path.ancestors().take_while(|path| *path != home).try_for_each(|path| hand_to(user, path))
        };
        attempt().with_context(|| format!("cannot write {name} in {}", self.home().display()))
    }

    /// Keeps the files for as long as the file `keeper` names them.
    pub(crate) fn keep_for(&self, keeper: &Path) -> Result<()> {
        let link = self.0.join(KEEPER);
        let new_link = self.0.join(secrets::random());
        std::os::unix::fs::symlink(keeper, &new_link)?;
        Ok(fs::rename(new_link, link)?)
    }

    /// Whether it is there, and the file that kept it is not.
    pub(crate) fn is_orphaned(&self) -> bool {
        self.exists() && !is_kept(&self.0)
    }

    /// Removes this user's workspaces that no run holds and no load keeps: those in the usual place,
    /// and those beside `known`. `release` gets the name of each, and says whether it may go.
    pub(crate) fn sweep(purpose: Purpose, known: &[Self], release: impl Fn(&str) -> bool) {
        let abandoned = |folder: &Path| {
            let name = name_of(folder);
            !is_kept(folder)
                && folder.metadata().is_ok_and(|folder| folder.uid() == Uid::effective().as_raw())
                && release(&name)
        };
        for parent in [parent_folder().as_path()].into_iter().chain(known.iter().filter_map(|known| known.0.parent())) {
            locked_folder::sweep(parent, &purpose.prefix(), abandoned);
        }
    }
}

/// Whether a file that names the workspace `folder` keeps it. In doubt it does.
fn is_kept(folder: &Path) -> bool {
    match fs::read_to_string(folder.join(KEEPER)) {
        Ok(keeper) => keeper.contains(&name_of(folder)),
        Err(error) => error.kind() != std::io::ErrorKind::NotFound,
    }
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into()
}

fn hand_to(user: Option<&User>, path: &Path) -> std::io::Result<()> {
    user.map_or(Ok(()), |user| chown(path, Some(user.uid.into()), Some(user.gid.into())))
}

/// `/tmp` is often held in memory, where fsync would cost nothing.
fn parent_folder() -> PathBuf {
    std::env::var_os("TMPDIR").filter(|folder| !folder.is_empty()).map_or_else(|| "/var/tmp".into(), Into::into)
}

/// The user who runs a program that refuses root, if this process is root.
pub(crate) fn stand_in() -> Result<Option<User>> {
    if !Uid::effective().is_root() {
        return Ok(None);
    }
    User::from_name("nobody")?.context("the program refuses root, and there is no user `nobody`").map(Some)
}

/// Adds to the error of a program that did not start what its stand-in needs.
pub(crate) fn as_stand_in(error: anyhow::Error, user: Option<&User>) -> anyhow::Error {
    let Some(User { name, .. }) = user else { return error };
    error
        .context(format!("it runs as `{name}`, who must reach its programs and {} (TMPDIR)", parent_folder().display()))
}
