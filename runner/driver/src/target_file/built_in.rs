//! The targets that come with the binary.

use searchbench_shared::BadInput;
use searchbench_shared::document::suggest;

/// The file in a target's folder.
pub const MAIN_FILE: &str = "target.toml";

/// Files by name, each with its text.
pub type Files = &'static [(&'static str, &'static str)];

const BUILT_IN: [(&str, Files); 6] = [
    (
        "reference",
        &[
            (MAIN_FILE, include_str!("../../../targets/reference/target.toml")),
            ("answers.schema.json", include_str!("../../../targets/reference/answers.schema.json")),
        ],
    ),
    ("synapse", &[(MAIN_FILE, include_str!("../../../targets/synapse/target.toml"))]),
    ("opensearch", &[(MAIN_FILE, include_str!("../../../targets/opensearch/target.toml"))]),
    ("meilisearch", &[(MAIN_FILE, include_str!("../../../targets/meilisearch/target.toml"))]),
    ("gitea", &[(MAIN_FILE, include_str!("../../../targets/gitea/target.toml"))]),
    ("redmine", &[(MAIN_FILE, include_str!("../../../targets/redmine/target.toml"))]),
];

/// The files of a built-in target, its main file first.
pub fn built_in(name: &str) -> Result<Files, BadInput> {
    let files = BUILT_IN.iter().find(|(built_in, _)| *built_in == name).map(|(_, files)| *files);
    files.ok_or_else(|| BadInput(format!("no target `{name}` is built in; {}", not_built_in(name))))
}

/// What to name instead of a target that is not built in.
pub(super) fn not_built_in(name: &str) -> String {
    suggest(name, BUILT_IN.map(|(name, _)| name))
}
