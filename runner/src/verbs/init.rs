//! The verbs that help to write files: `init` and `schema`.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use searchbench_driver::{MAIN_FILE, Target};
use searchbench_shared::document::{Keys, editor_schema, suggest};
use searchbench_shared::refuse;
use searchbench_shared::scenario::Scenario;
use serde_json::json;

use crate::cli::FileKind;
use crate::output::print;

const SCENARIO_FILE: &str = "scenario.toml";
/// The servers that have a target file for an audit.
const AUDIT_TARGETS: [(&str, &str); 3] = [
    ("reference", include_str!("../../targets/reference/audit.toml")),
    ("gitea", include_str!("../../targets/gitea/audit.toml")),
    ("redmine", include_str!("../../targets/redmine/audit.toml")),
];

impl FileKind {
    /// Its JSON Schema.
    pub(super) fn schema(self) -> String {
        let mut schema = match self {
            Self::Scenario => editor_schema::<Scenario>(Keys::Inherited),
            Self::Target => Target::editor_schema(),
        };
        if matches!(self, Self::Scenario) {
            let description = "A built-in scenario or a file, whose keys this one is laid over.";
            schema["properties"]["extends"] = json!({ "description": description, "type": "string" });
        }
        format!("{schema:#}")
    }
}

/// Writes a target file and a scenario into `folder`.
pub(super) fn for_runs(folder: &Path, built_in: Option<&str>) -> Result<()> {
    let target = built_in
        .map_or(Ok(&[(MAIN_FILE, include_str!("../../starter/target.toml"))][..]), searchbench_driver::built_in)?;
    write(folder, target.iter().copied().chain([(SCENARIO_FILE, include_str!("../../starter/scenario.toml"))]))?;
    print(&format!(
        "\nDescribe your server in {MAIN_FILE}. Then, in that folder:\n  searchbench doctor --target {MAIN_FILE}\n  \
         searchbench run {SCENARIO_FILE} --target {MAIN_FILE}"
    ));
    Ok(())
}

/// The same for an audit.
pub(super) fn for_audits(folder: &Path, server: Option<&str>) -> Result<()> {
    let target = match server.map(|name| (name, AUDIT_TARGETS.iter().find(|(known, _)| *known == name))) {
        None => include_str!("../../starter/audit/target.toml"),
        Some((_, Some((_, text)))) => text,
        Some((name, None)) => {
            refuse!(
                "there is no audit of `{name}` to start from; {}",
                suggest(name, AUDIT_TARGETS.map(|(name, _)| name))
            )
        }
    };
    write(
        folder,
        [(MAIN_FILE, target), (SCENARIO_FILE, include_str!("../../starter/audit/scenario.toml"))].into_iter(),
    )?;
    print(&format!(
        "\nName your accounts and requests in {MAIN_FILE}, and put some queries into queries.txt, one a line. Then, in \
         that folder:\n  searchbench audit {SCENARIO_FILE} --target {MAIN_FILE} --url https://staging.example.com"
    ));
    Ok(())
}

/// Writes the `given` files, each a name and a text, and their schemas. It replaces no file.
fn write(folder: &Path, given: impl Iterator<Item = (&'static str, &'static str)>) -> Result<()> {
    // Editors with TOML support read this first line.
    let with_schema = |(name, text): (&'static str, &str)| match name.strip_suffix(".toml") {
        Some(kind) => (name, format!("#:schema ./{kind}.schema.json\n{text}")),
        None => (name, text.into()),
    };
    let schemas = [("target.schema.json", FileKind::Target), ("scenario.schema.json", FileKind::Scenario)];
    let files: Vec<_> =
        given.map(with_schema).chain(schemas.map(|(name, kind)| (name, kind.schema() + "\n"))).collect();
    if let Some(path) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok()) {
        refuse!("{} exists already; name another folder, as in `searchbench init my-app`", path.display());
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for (name, text) in files {
        let path = folder.join(name);
        let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        print(&format!("wrote {}", path.display()));
    }
    Ok(())
}
