//! What `load` keeps for `replay`. It holds tokens, so its owner alone may read it.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use searchbench_history::files::{self, Readers};
use searchbench_history::{Loaded, Members};
use searchbench_shared::artifacts::Identity;
use searchbench_shared::refuse;
use searchbench_shared::scenario::{self, Scenario};
use serde::{Deserialize, Serialize};

use crate::storage::{self, Storage};
use crate::system::workspace::Workspace;

/// The version of the format of a kept load.
pub(crate) const FORMAT: u32 = 1;
const LOADS: &str = "loads";
const FILE: &str = "state.json";

/// A finished load.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) format: u32,
    /// The id that the database is marked with.
    pub(crate) load_id: Option<String>,
    /// The running server that was filled.
    pub(crate) url: Option<String>,
    pub(crate) storage: Option<Storage>,
    /// The files of a server that the tool starts.
    pub(crate) data: Option<Workspace>,
    pub(crate) method: scenario::Load,
    pub(crate) secrets: Members,
    pub(crate) loaded: Loaded,
}

impl Kept {
    /// The folders that last as long as this load.
    pub(crate) fn workspaces(&self) -> Vec<Workspace> {
        self.storage.iter().filter_map(Storage::workspace).chain(&self.data).cloned().collect()
    }
}

/// The folder for one target's load of one corpus, locked against other commands.
pub(crate) struct Shelf {
    folder: PathBuf,
    _lock: File,
}

impl Shelf {
    pub(crate) fn path(artifacts: &Path, scenario: &Scenario, target: &str) -> PathBuf {
        artifacts.join(LOADS).join(format!("{target}-seed-{}-{}", scenario.seed, Identity::corpus(scenario).key))
    }

    /// The paths of all shelves.
    pub(crate) fn all(artifacts: &Path) -> Vec<PathBuf> {
        fs::read_dir(artifacts.join(LOADS)).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    pub(crate) fn hold(folder: PathBuf, create: bool) -> Result<Self> {
        if create {
            let created = fs::create_dir_all(folder.parent().unwrap_or(&folder))
                .and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(&folder));
            created.with_context(|| format!("cannot create {}", folder.display()))?;
        } else if !folder.join(FILE).exists() {
            refuse!("this corpus is not loaded for this target; run `searchbench load` with the same arguments first");
        }
        let lock = File::open(&folder).with_context(|| format!("cannot open {}", folder.display()))?;
        if lock.try_lock().is_err() {
            refuse!("another searchbench is using {}; wait for it to end", folder.display());
        }
        Ok(Self { folder, _lock: lock })
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    pub(crate) fn read(&self) -> Result<Kept> {
        files::read_json(&self.file(), FORMAT).context("run `searchbench load` again")
    }

    /// Replaces what the shelf holds, or empties it. The earlier load's own files go with it.
    pub(crate) fn replace(&self, kept: Option<&Kept>) -> Result<Option<Storage>> {
        let earlier = self.read().ok();
        match kept {
            Some(kept) => files::write_json(&self.file(), Readers::Owner, kept)?,
            None if self.file().exists() => fs::remove_file(self.file())?,
            None => {}
        }
        let Some(earlier) = earlier else { return Ok(None) };
        storage::sweep(&earlier.workspaces());
        Ok(earlier.storage)
    }
}

impl Drop for Shelf {
    /// Removes the folder if it is empty.
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.folder);
    }
}

/// Has the loads in an artifacts folder that was moved keep their files again.
pub fn reclaim_loads(artifacts: &Path) -> Result<()> {
    for folder in Shelf::all(&std::path::absolute(artifacts)?) {
        let file = folder.join(FILE);
        let Ok(kept) = files::read_json::<Kept>(&file, FORMAT) else { continue };
        for workspace in kept.workspaces().iter().filter(|workspace| workspace.is_orphaned()) {
            workspace.keep_for(&file)?;
        }
    }
    Ok(())
}
