//! What a scenario must know of a user's files before its keys and plans are settled.

use std::path::Path;

use anyhow::{Context, Result};
use searchbench_shared::document::{Assignment, Document, Problem};
use searchbench_shared::scenario::{LogSurvey, Scenario};
use searchbench_shared::whole_file;
use sha2::{Digest, Sha256};

use super::log::Log;
use super::records::files_below;

/// Opens a scenario as [`Scenario::open`] does, and surveys the files that it names. Only such a scenario can be generated.
pub fn open_scenario(name: &str, assignments: &[Assignment]) -> Result<(Scenario, Document)> {
    let (mut scenario, document) = Scenario::open(name, assignments)?;
    let digest = |key: &str, path: &String| {
        sha256(Path::new(path))
            .map_err(|error| document.blame(Problem::new(key, format!("cannot read {path}: {error:#}"))))
    };
    if let Some(path) = &scenario.corpus.file {
        scenario.corpus.sha256 = Some(digest("corpus.file", path)?);
    }
    if let Some(path) = &scenario.queries.file {
        let sha256 = digest("queries.file", path)?;
        let log = Log::read(Path::new(path), &scenario.queries)?;
        scenario.queries.survey = Some(LogSurvey { sha256, queries: log.len(), span_s: log.span_s() });
    }
    scenario.validate_as(&document)?;
    Ok((scenario, document))
}

/// The digest of a file's bytes, or of the names and digests of a folder's files.
fn sha256(path: &Path) -> Result<String> {
    let kind = path.metadata()?.file_type();
    if !kind.is_dir() {
        anyhow::ensure!(kind.is_file(), "it is read more than once, so save it as a plain file");
        return Ok(whole_file::sha256(path)?);
    }
    let mut hasher = Sha256::new();
    for file in files_below(path) {
        let file = file?;
        hasher.update(file.strip_prefix(path)?.as_os_str().as_encoded_bytes());
        hasher.update(whole_file::sha256(&file).with_context(|| file.display().to_string())?);
    }
    Ok(hex::encode(hasher.finalize()))
}
