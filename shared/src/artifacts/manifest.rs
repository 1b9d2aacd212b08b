//! `manifest.json`: what a folder of artifacts holds, and the checksums that prove it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::layout::Identity;
use crate::table::{self, Row};
use crate::{BadInput, whole_file};

/// The version of the artifact format.
const FORMAT: u32 = 1;
const MANIFEST: &str = "manifest.json";
const MAX_MANIFEST_MIB: u64 = 64;

/// The contents of a folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the artifact format.
    pub format: u32,
    /// The hash of the parameters.
    pub key: String,
    /// Every parameter that shapes the rows.
    pub parameters: Value,
    /// The tables, by their path in the folder.
    pub files: BTreeMap<String, FileEntry>,
}

impl Manifest {
    /// Writes the manifest of `files` into `folder`.
    pub fn write(folder: &Path, identity: Identity, files: Vec<(String, FileEntry)>) -> Result<()> {
        let Identity { key, parameters, .. } = identity;
        let manifest = Self { format: FORMAT, key, parameters, files: files.into_iter().collect() };
        let path = folder.join(MANIFEST);
        fs::write(&path, serde_json::to_string_pretty(&manifest)? + "\n")
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

/// One table of a folder.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    /// Its rows.
    pub rows: u64,
    /// Its size.
    pub bytes: u64,
    /// The SHA-256 of its bytes, in hexadecimal.
    pub sha256: String,
}

impl FileEntry {
    /// Writes `batches` of `R` to `name` in `folder`, and returns the name with its entry.
    pub fn write<R: Row>(
        folder: &Path,
        name: &str,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
    ) -> Result<(String, Self)> {
        let path = folder.join(name);
        let attempt = || {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mut sink = Hashing::new(File::create(&path)?);
            let rows = table::write::<R>(&mut sink, batches)?;
            anyhow::Ok((name.into(), sink.entry(rows)))
        };
        attempt().with_context(|| format!("cannot write {name}"))
    }
}

/// A finished folder of artifacts.
#[derive(Debug)]
pub struct Folder {
    /// Where it is.
    pub path: PathBuf,
    /// What it holds.
    pub manifest: Manifest,
}

impl Folder {
    /// Opens a folder whose manifest must describe `identity`.
    pub fn open(path: PathBuf, identity: &Identity) -> Result<Self, BadInput> {
        let folder = Self::at(path)?;
        let manifest = &folder.manifest;
        let has_parameters = manifest.key == identity.key && manifest.parameters == identity.parameters;
        let has_files = manifest.files.len() == identity.files.len()
            && identity.files.iter().all(|file| manifest.files.contains_key(file));
        if !has_parameters || !has_files {
            return Err(folder.damaged_manifest("it describes other parameters or files than its folder's name"));
        }
        Ok(folder)
    }

    /// Opens a folder, whatever its manifest describes.
    pub(super) fn at(path: PathBuf) -> Result<Self, BadInput> {
        let damaged = |cause: &dyn std::fmt::Display| damaged(&path, MANIFEST, cause);
        let text = whole_file::text(&path.join(MANIFEST), MAX_MANIFEST_MIB).map_err(|error| damaged(&error))?;
        let manifest: Manifest = serde_json::from_str(&text).map_err(|error| damaged(&error))?;
        if manifest.format != FORMAT {
            return Err(damaged(&format_args!("its format is {}, not {FORMAT}", manifest.format)));
        }
        Ok(Self { path, manifest })
    }

    /// The error for a manifest that cannot be right.
    pub(super) fn damaged_manifest(&self, cause: &str) -> BadInput {
        damaged(&self.path, MANIFEST, &cause)
    }

    /// Opens a table, once its bytes have been found to match the manifest.
    pub fn open_file(&self, name: &str) -> Result<File, BadInput> {
        let damaged = |cause: &dyn std::fmt::Display| damaged(&self.path, name, cause);
        let expected = self.manifest.files.get(name).ok_or_else(|| damaged(&"it is not in the manifest"))?;
        let bytes = whole_file::size(&self.path.join(name)).map_err(|error| damaged(&error))?;
        if bytes != expected.bytes {
            return Err(damaged(&format_args!("it has {bytes} bytes instead of {}", expected.bytes)));
        }
        let file = File::open(self.path.join(name)).map_err(|error| damaged(&error))?;
        let mut sink = Hashing::new(io::sink());
        io::copy(&mut io::BufReader::with_capacity(1 << 18, &file), &mut sink).map_err(|error| damaged(&error))?;
        if sink.entry(expected.rows) == *expected {
            Ok(file)
        } else {
            Err(damaged(&"its SHA-256 differs from the manifest's"))
        }
    }

    /// Streams the rows of a table.
    pub fn rows<R: Row + Send>(&self, name: &str) -> Result<impl Iterator<Item = Result<R>> + Send + use<R>> {
        table::rows(self.open_file(name)?)
    }

    /// All rows of a table.
    pub fn read<R: Row + Send>(&self, name: &str) -> Result<Vec<R>> {
        self.rows(name)?.collect()
    }
}

fn damaged(folder: &Path, name: &str, cause: &dyn std::fmt::Display) -> BadInput {
    BadInput(format!(
        "the artifact {} is damaged: {cause}. Delete {} and it will be generated again",
        folder.join(name).display(),
        folder.display()
    ))
}

/// Counts and hashes what passes through.
struct Hashing<W> {
    inner: W,
    hasher: Sha256,
    bytes: u64,
}

impl<W> Hashing<W> {
    fn new(inner: W) -> Self {
        Self { inner, hasher: Sha256::new(), bytes: 0 }
    }

    fn entry(self, rows: u64) -> FileEntry {
        FileEntry { rows, bytes: self.bytes, sha256: hex::encode(self.hasher.finalize()) }
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(buffer)?;
        self.hasher.update(&buffer[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
