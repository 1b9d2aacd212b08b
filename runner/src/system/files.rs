//! Files that are whole or absent, whenever the process ends.

use std::fs::{self, File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Who may read a file.
#[derive(Clone, Copy)]
pub(crate) enum Readers {
    Owner = 0o600,
    /// Whoever the umask lets.
    Anyone = 0o666,
}

/// Fills a temporary file and renames it to `path`.
pub(crate) fn replace(path: &Path, readers: Readers, fill: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let attempt = || {
        let permissions = Permissions::from_mode(readers as u32);
        let file = tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(path))?;
        fill(file.as_file())?;
        anyhow::Ok(file.persist(path).map(drop)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn write_json(path: &Path, readers: Readers, value: &impl Serialize) -> Result<()> {
    replace(path, readers, |file| {
        let mut writer = BufWriter::new(file);
        serde_json::to_writer_pretty(&mut writer, value)?;
        writeln!(writer)?;
        Ok(writer.flush()?)
    })
}

/// Reads a JSON file whose member `format` must be `format`.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path, format: u32) -> Result<T> {
    let attempt = || {
        let value: serde_json::Value = serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?;
        ensure!(value["format"] == format, "its format is {}, and this searchbench reads {format}", value["format"]);
        Ok(serde_json::from_value(value)?)
    };
    attempt().with_context(|| format!("cannot read {}", path.display()))
}
