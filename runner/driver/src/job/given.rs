//! What every kind of job takes from its arguments and its target.

use std::path::{Path, PathBuf};

use anyhow::Result;
use searchbench_history::Members;
use searchbench_shared::refuse;

use crate::secrets::Secrets;
use crate::target_file::Target;

pub(super) fn artifacts_folder(given: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(given)?;
    if folder.to_str().is_none() {
        refuse!("the path {} is not UTF-8; name another folder with --artifacts", folder.display());
    }
    Ok(folder)
}

/// The secrets that are known before any request.
pub(super) fn known_secrets(target: &Target, values: &Members) -> Secrets {
    let secrets = Secrets::default();
    values.values().cloned().chain(target.environment_values()).for_each(|value| secrets.add(value));
    secrets.add_literals_of(target.document.tree());
    secrets
}
