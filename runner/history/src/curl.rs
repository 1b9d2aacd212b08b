//! `curl.json`: for each example of a finding, a command that asks its search again. Only a run has
//! the target and the captures to render one, so it saves them.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::files::{self, Readers};

const FORMAT: u32 = 1;
const FILE: &str = "curl.json";

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    commands: Vec<CurlCommand>,
}

/// A search, and the command that asks it.
#[derive(Serialize, Deserialize)]
pub struct CurlCommand {
    /// Absent where any phase would send the same request.
    pub phase: Option<String>,
    /// The name of the user who asked.
    pub searcher: String,
    /// The query's shape.
    pub class: String,
    /// The query's text.
    pub query: String,
    /// A line for a POSIX shell.
    pub curl: String,
}

/// Saves the commands of a run, if it has any.
pub fn write(run: &Path, commands: Vec<CurlCommand>) -> Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    files::write_json(&run.join(FILE), Readers::Anyone, &Saved { format: FORMAT, commands })
}

/// The commands that a run saved. One that ended early saved none.
pub fn read(run: &Path) -> Result<Vec<CurlCommand>> {
    let path = run.join(FILE);
    Ok(if path.exists() { files::read_json::<Saved>(&path, FORMAT)?.commands } else { vec![] })
}
