//! A folder of text files.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::column::{Next, Visit, blame, hand_over};
use super::source::{self, MAX_TEXT_BYTES, NOT_UTF_8};

/// The files in and below `folder`, by name. Hidden ones are left out, and so are links, which may lead anywhere.
pub(crate) fn files_below(folder: &Path) -> impl Iterator<Item = walkdir::Result<PathBuf>> {
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown);
    entries
        .filter(|entry| entry.as_ref().map_or(true, |entry| entry.file_type().is_file()))
        .map(|entry| Ok(entry?.into_path()))
}

/// Hands `visit` the text of each file, its name and its folder. A file with a NUL byte has no text.
pub(crate) fn read(folder: &Path, mut visit: impl Visit<3>) -> Result<()> {
    for path in files_below(folder) {
        let path = path.map_err(|error| blame(folder.display(), error))?;
        let place = path.display();
        let mut bytes = Vec::new();
        source::open(&path)?
            .take(MAX_TEXT_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| blame(&place, error))?;
        if bytes.contains(&0) {
            bytes.clear();
        }
        if bytes.len() > MAX_TEXT_BYTES {
            return Err(blame(
                place,
                format!("the file has more than {} MiB; split it, or move it away", MAX_TEXT_BYTES >> 20),
            ));
        }
        let text = String::from_utf8(bytes).map_err(|_| blame(&place, NOT_UTF_8))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let group = path.parent().unwrap_or(folder).strip_prefix(folder)?.to_string_lossy();
        if hand_over([text, name.into(), group.into()], &mut visit, place)? == Next::Stop {
            break;
        }
    }
    Ok(())
}
