//! Working folders that go away with their process, even one that was killed.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// So many follow the prefix that no folder which a person named is taken for one of these.
const RANDOM_LETTERS: usize = 24;

/// A new folder that is locked while it is in use and removed when dropped. The kernel releases
/// the lock of a killed process, which tells [`sweep`] that the folder is abandoned.
#[derive(Debug)]
pub struct LockedFolder {
    folder: TempDir,
    _lock: File,
}

impl LockedFolder {
    /// Creates a folder in `parent` whose name starts with `prefix`.
    pub fn create(parent: &Path, prefix: &str) -> Result<Self> {
        let attempt = || -> std::io::Result<Self> {
            fs::create_dir_all(parent)?;
            // A sweep holds this lock exclusively, so it never sees the folder before it is locked.
            let no_sweep = File::open(parent)?;
            no_sweep.lock_shared()?;
            let folder = tempfile::Builder::new().prefix(prefix).rand_bytes(RANDOM_LETTERS).tempdir_in(parent)?;
            let lock = File::open(folder.path())?;
            lock.lock()?;
            Ok(Self { folder, _lock: lock })
        };
        attempt().with_context(|| format!("cannot create a folder in {}", parent.display()))
    }

    /// Closes the folder to all but its owner.
    pub fn make_private(&self) -> Result<()> {
        fs::set_permissions(self.path(), Permissions::from_mode(0o700)).context("cannot make a folder private")
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Unlocks the folder and leaves it in place.
    pub fn keep(self) -> PathBuf {
        self.folder.keep()
    }

    /// Renames the folder to `destination` in one step. If another process got there first, its
    /// folder stands and this one is removed.
    pub fn publish(self, destination: &Path) -> Result<()> {
        match fs::rename(self.path(), destination) {
            Err(error) if !destination.is_dir() => {
                Err(error).with_context(|| format!("cannot create {}", destination.display()))
            }
            _ => Ok(()),
        }
    }
}

/// Removes the folders in `parent` that were created with `prefix`, that no process holds and that
/// `removable` agrees to. What cannot be removed now is left for the next sweep.
pub fn sweep(parent: &Path, prefix: &str, removable: impl Fn(&Path) -> bool) {
    let Ok(no_creation) = File::open(parent) else { return };
    if no_creation.try_lock().is_err() {
        return;
    }
    let is_random = |rest: &[u8]| rest.len() == RANDOM_LETTERS && rest.iter().all(u8::is_ascii_alphanumeric);
    let abandoned: Vec<_> = fs::read_dir(parent)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().strip_prefix(prefix.as_bytes()).is_some_and(is_random))
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter_map(|entry| Some((File::open(entry.path()).ok()?, entry.path())))
        .filter(|(lock, path)| lock.try_lock().is_ok() && removable(path))
        .collect();
    drop(no_creation);
    for (_lock, path) in abandoned {
        let _ = fs::remove_dir_all(path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_takes_abandoned_folders_alone() {
        let parent = tempfile::tempdir().unwrap();
        let create = |prefix| LockedFolder::create(parent.path(), prefix).unwrap();
        let (held, abandoned) = (create("work-"), create("work-").keep());
        let (wanted, foreign) = (create("work-").keep(), create("other-").keep());
        let backup = parent.path().join("work-backup");
        fs::create_dir(&backup).unwrap();
        sweep(parent.path(), "work-", |path| path != wanted);
        assert!(held.path().exists() && wanted.exists() && foreign.exists() && backup.exists());
        assert!(!abandoned.exists());
    }

    #[test]
    fn the_first_folder_to_be_published_stands() {
        let parent = tempfile::tempdir().unwrap();
        let destination = parent.path().join("done");
        for text in ["first", "second"] {
            let folder = LockedFolder::create(parent.path(), "work-").unwrap();
            fs::write(folder.path().join("file"), text).unwrap();
            folder.publish(&destination).unwrap();
        }
        assert_eq!(fs::read_to_string(destination.join("file")).unwrap(), "first");
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 1);
    }
}
