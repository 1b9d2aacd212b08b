//! A scenario says what to do: the world, the corpus, the phases and their budgets.

mod budget;
mod class;
mod counts;
mod course;
mod embeddings;
mod limits;
mod mix;
mod model;
mod name;
mod operation;
mod own;
mod plan;
mod purpose;
mod semantic;
#[cfg(test)]
mod tests;
mod validate;
mod validate_mix;
mod validate_own;
mod validate_rights;
mod world;
mod world_rights;

use std::path::Path;

use serde_json::Value;

pub use budget::*;
pub use class::Class;
pub use counts::Counts;
pub use course::{Course, Leg};
pub use embeddings::Embeddings;
pub use mix::*;
pub use model::*;
pub use name::check_name;
pub use operation::Operation;
pub use own::{DocumentColumns, LogSurvey, QueryColumns, Text};
pub use plan::Plan;
pub use purpose::Purpose;
pub use world::World;
pub use world_rights::WorldRights;

use crate::document::{Assignment, Document, Problem, suggest};
use crate::{BadInput, refuse};

/// The version of the scenario format.
const FORMAT: u32 = 1;
/// How many files may extend each other in a row.
const MAX_EXTENDS: usize = 16;

macro_rules! built_in {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in! {
    "search" "smoke" "relevance" "audit"
    "writes" "stress" "capacity" "recovery" "soak" "vector" "access"
    "writes-smoke" "stress-smoke" "capacity-smoke" "recovery-smoke" "soak-smoke" "vector-smoke" "access-smoke"
};

/// The keys that name a file of the user's.
const OWN_FILES: [&str; 2] = ["corpus.file", "queries.file"];

/// The keys that change the defaults of a built-in scenario: each with the one value that does so, unless any does, and
/// with what it lays over them.
const OVERLAYS: [(&str, Option<&str>, &str); 4] = [
    ("corpus.file", None, include_str!("../../scenarios/own/documents.toml")),
    ("corpus.text", Some("code"), include_str!("../../scenarios/own/documents.toml")),
    ("corpus.text", Some("code"), include_str!("../../scenarios/own/code.toml")),
    ("queries.file", None, include_str!("../../scenarios/own/queries.toml")),
];

impl Scenario {
    /// Opens a built-in scenario or a file, applies `assignments` and validates the result. The
    /// document tells where a key was set.
    pub fn open(name: &str, assignments: &[Assignment]) -> Result<(Self, Document), BadInput> {
        let compose = |overlays: &[(&str, &str)]| {
            let mut document = layers(name, Path::new(""), overlays, MAX_EXTENDS)?;
            assignments.iter().try_for_each(|assignment| document.set(assignment))?;
            Ok::<_, BadInput>(document)
        };
        let plain = compose(&[])?;
        let is_set =
            |key, value: Option<&str>| plain.text(key).is_some_and(|text| value.is_none_or(|value| value == text));
        let overlays = OVERLAYS.into_iter().filter_map(|(key, value, text)| is_set(key, value).then_some((key, text)));
        let overlays = Vec::from_iter(overlays);
        let document = if overlays.is_empty() { plain } else { compose(&overlays)? };
        let scenario: Self = document.decode()?;
        scenario.validate_as(&document)?;
        Ok((scenario, document))
    }

    /// Holds it to every rule, and blames the key of `document` that breaks one.
    pub fn validate_as(&self, document: &Document) -> Result<(), BadInput> {
        self.validate().map_err(|problem| document.blame(problem))
    }

    /// Holds the copy in a run folder to the same rules, on which all that reads it relies.
    pub fn validate_saved(&self) -> anyhow::Result<()> {
        self.validate()
            .map_err(|Problem { keys, message }| anyhow::anyhow!("`scenario.{}` is damaged: {message}", keys[0]))
    }
}

/// The scenario `name`, relative to `folder`, laid over those that it extends. The `overlays` go over the first
/// built-in one.
fn layers(name: &str, folder: &Path, overlays: &[(&str, &str)], depth_left: usize) -> Result<Document, BadInput> {
    let path = folder.join(name);
    let mut document = match BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
        Some(_) if !overlays.is_empty() => {
            let lay_over = |base, (key, text): &(&str, &str)| {
                Ok(Document::parse(&format!("the defaults for {key}"), text, FORMAT)?.over(base))
            };
            return overlays.iter().try_fold(layers(name, folder, &[], depth_left)?, lay_over);
        }
        Some((_, text)) => Document::parse(&format!("{name}.toml (built in)"), text, FORMAT)?,
        None if path.exists() && !path.is_dir() => Document::read(&path, FORMAT)?,
        None => refuse!(
            "the scenario `{}` is neither a file nor built in; {}",
            path.display(),
            suggest(name, BUILT_IN.iter().map(|(name, _)| name))
        ),
    };
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let letters = stem.chars().map(|letter| if name::fits_name(letter) { letter } else { '-' });
    document.default_to("name", &String::from_iter(letters.take(name::MAX_NAME_LETTERS)));
    let own_folder = path.parent().unwrap_or(folder);
    OWN_FILES.iter().for_each(|key| document.anchor_path(key, own_folder));
    let (key, message) = match document.take("extends") {
        Some(Value::String(base)) if depth_left > 0 => {
            let base = layers(&base, own_folder, overlays, depth_left - 1)?;
            return Ok(document.over(base));
        }
        Some(Value::String(_)) => ("extends", "the files extend each other in a circle; remove one"),
        Some(_) => ("extends", "give a built-in name or a path, in quotes"),
        None => return Ok(document),
    };
    Err(document.blame(Problem::new(key, message)))
}
