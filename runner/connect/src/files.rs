//! The files that a connection draws on.

use std::fs;
use std::path::{Path, PathBuf};

use crate::refusal::Refusal;

const MAX_MIB: u64 = 16;

/// A path below the user's home folder, if something is there.
pub(crate) fn in_home(name: &str) -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(name)).filter(|path| path.exists())
}

/// The contents of a file that holds `what`. A pipe or a device is refused, as it may never end.
pub(crate) fn read(what: &str, path: &Path) -> Result<Vec<u8>, Refusal> {
    let unreadable = |cause: String| Refusal(format!("cannot read {what} from {}: {cause}", path.display()));
    let metadata = fs::metadata(path).map_err(|error| unreadable(error.to_string()))?;
    if !metadata.is_file() {
        return Err(unreadable("it is not a regular file".into()));
    }
    if metadata.len() > MAX_MIB << 20 {
        return Err(unreadable(format!("it has {} bytes, above the limit of {MAX_MIB} MiB", metadata.len())));
    }
    fs::read(path).map_err(|error| unreadable(error.to_string()))
}

/// The same as text.
pub(crate) fn text(what: &str, path: &Path) -> Result<String, Refusal> {
    String::from_utf8(read(what, path)?)
        .map_err(|_| Refusal(format!("cannot read {what} from {}: it is not UTF-8", path.display())))
}
