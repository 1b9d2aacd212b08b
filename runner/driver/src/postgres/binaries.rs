//! Finds the installed PostgreSQL programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

const VARIABLE: &str = "SEARCHBENCH_POSTGRES_BIN";
const OLDEST_MAJOR: u32 = 15;
/// Folders with one child per version, and how those children's names start: Debian, Red Hat and
/// Homebrew's three homes.
const VERSIONED: [(&str, &str); 5] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql"),
];

/// A folder with `initdb` and `postgres`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binaries {
    /// Where they are.
    pub folder: PathBuf,
    /// Their major version.
    pub major: u32,
}

impl Binaries {
    /// The folder in `SEARCHBENCH_POSTGRES_BIN`, else the first on `PATH`, else `pg_config`'s, else
    /// the newest in the usual places.
    pub fn find() -> Result<Self> {
        if let Some(folder) = Self::named() {
            return Self::at(folder.as_ref()).with_context(|| {
                format!("{VARIABLE} names {}, which has no PostgreSQL {OLDEST_MAJOR} or newer", folder.display())
            });
        }
        let from_pg_config = || Self::at(output_of(Command::new("pg_config").arg("--bindir"))?.as_ref());
        let versioned = VERSIONED.iter().flat_map(|(parent, prefix)| {
            let children = fs::read_dir(parent).into_iter().flatten().flatten();
            children.filter(move |child| child.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
        });
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .find_map(|folder| Self::at(&folder))
            .or_else(from_pg_config)
            .or_else(|| {
                versioned.filter_map(|child| Self::at(&child.path().join("bin"))).max_by_key(|found| found.major)
            })
            .with_context(|| {
                format!(
                    "found no PostgreSQL {OLDEST_MAJOR} or newer. Install it (`apt install postgresql`, `brew install \
                     postgresql`, or conda-forge's `postgresql`), name the folder of its initdb in {VARIABLE}, start \
                     Docker, or pass --database-url"
                )
            })
    }

    /// Whether the extension pgvector is installed beside them, in a version that will do.
    pub fn has_pgvector(&self) -> bool {
        self.pgvector_version().is_some_and(|version| searchbench_reference::pgvector_suffices(&version))
    }

    fn pgvector_version(&self) -> Option<String> {
        let shared = output_of(Command::new(self.folder.join("pg_config")).arg("--sharedir"))?;
        let control = fs::read_to_string(Path::new(&shared).join("extension/vector.control")).ok()?;
        // As in "default_version = '0.8.1'".
        Some(control.lines().find(|line| line.starts_with("default_version"))?.split('\'').nth(1)?.into())
    }

    /// The folder that the user named, which nothing else may replace.
    pub(crate) fn named() -> Option<std::ffi::OsString> {
        env::var_os(VARIABLE).filter(|folder| !folder.is_empty())
    }

    fn at(folder: &Path) -> Option<Self> {
        let folder = folder.join("initdb").canonicalize().ok()?.parent()?.to_owned();
        // As in "postgres (PostgreSQL) 18.1" or "postgres (PostgreSQL) 19beta1".
        let version = output_of(Command::new(folder.join("postgres")).arg("--version"))?;
        let major = version.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok())?;
        (major >= OLDEST_MAJOR).then_some(Self { folder, major })
    }
}

fn output_of(command: &mut Command) -> Option<String> {
    Some(String::from_utf8(command.output().ok()?.stdout).ok()?.trim().into())
}
