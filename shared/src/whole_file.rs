//! Reads a file to its end, unless that could take for ever or fill the memory.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Error, Result};
use std::path::Path;

use sha2::{Digest, Sha256};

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

/// The SHA-256 of a regular file, in hexadecimal.
pub fn sha256(path: &Path) -> Result<String> {
    size(path)?;
    let mut reader = BufReader::with_capacity(1 << 18, File::open(path)?);
    let mut hasher = Sha256::new();
    while !reader.fill_buf()?.is_empty() {
        hasher.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(hex::encode(hasher.finalize()))
}
