//! Files that are whole or absent, whenever the process ends.

use std::fs::{File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use searchbench_shared::whole_file;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest such file is a record, with an id for each message that was loaded through an API.
const MAX_JSON_MIB: u64 = 4096;

/// Who may read a file.
#[derive(Clone, Copy)]
pub enum Readers {
    /// Its owner alone.
    Owner = 0o600,
    /// Whoever the umask lets.
    Anyone = 0o666,
}

/// Fills a temporary file and renames it to `path`.
pub fn replace(path: &Path, readers: Readers, fill: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let attempt = || {
        let permissions = Permissions::from_mode(readers as u32);
        let file = tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(path))?;
        fill(file.as_file())?;
        anyhow::Ok(file.persist(path).map(drop)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Replaces the file at `path` by `value` as JSON.
pub fn write_json(path: &Path, readers: Readers, value: &impl Serialize) -> Result<()> {
    replace(path, readers, |file| {
        let mut writer = BufWriter::new(file);
        serde_json::to_writer_pretty(&mut writer, value)?;
        writeln!(writer)?;
        Ok(writer.flush()?)
    })
}

/// Reads a JSON file whose member `format` must be `newest` or an earlier one.
pub fn read_json<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<T> {
    let attempt = || {
        let text = whole_file::text(path, MAX_JSON_MIB)?;
        let value: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let is_known = (1..=newest).any(|format| value["format"] == format);
        ensure!(is_known, "its format is {}, and this searchbench reads {newest}", value["format"]);
        Ok(serde_json::from_value(value)?)
    };
    attempt().with_context(|| format!("cannot read {}", path.display()))
}
