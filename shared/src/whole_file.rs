//! Reads a file into memory, unless that could take for ever or fill it.

use std::fs;
use std::io::{Error, Result};
use std::path::Path;

/// The size of the file at `path`. A pipe or a device is refused, as it may never open or never end.
pub fn size(path: &Path) -> Result<u64> {
    let metadata = fs::metadata(path)?;
    if metadata.is_file() { Ok(metadata.len()) } else { Err(Error::other("it is not a regular file")) }
}

/// The text of a regular file of at most `max_mib` MiB.
pub fn text(path: &Path, max_mib: u64) -> Result<String> {
    match size(path)? {
        bytes if bytes > max_mib << 20 => {
            Err(Error::other(format!("it has {bytes} bytes, above the limit of {max_mib} MiB")))
        }
        _ => fs::read_to_string(path),
    }
}
