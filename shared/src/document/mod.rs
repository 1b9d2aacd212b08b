//! Settings written in TOML: files laid over each other, then `--set`, with errors that say where
//! a value came from.

mod assignment;
mod dotted_key;
mod keys;
mod limits;
mod problem;
mod rule;
mod schema;

use std::collections::HashMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toml::de::{DeTable, DeValue};

pub use assignment::Assignment;
pub use keys::{is_slip, suggest};
pub use problem::Problem;
pub use rule::{Check, require, total, within};
pub use schema::{Keys, editor_schema};

use self::dotted_key::join;
use crate::{BadInput, refuse, whole_file};

/// A tree of settings that remembers where each came from.
#[derive(Debug)]
pub struct Document {
    name: String,
    root: Value,
    /// Per layer, oldest first: the place of each dotted key that it set.
    origins: Vec<HashMap<String, String>>,
}

impl Document {
    /// Reads a file of the format version `format`.
    pub fn read(path: &Path, format: u32) -> Result<Self, BadInput> {
        match whole_file::text(path, limits::MAX_FILE_MIB) {
            Ok(text) => Self::parse(&path.display().to_string(), &text, format),
            Err(error) => refuse!("cannot read {}: {error}", path.display()),
        }
    }

    /// Parses `text` of the format version `format`. Errors call it `name`.
    pub fn parse(name: &str, text: &str, format: u32) -> Result<Self, BadInput> {
        let line_ends = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
        let place = |byte: usize| format!("{name}:{}", line_ends.partition_point(|end| *end < byte) + 1);
        let syntax = |error: toml::de::Error| {
            let place = place(error.span().map_or(0, |span| span.start));
            BadInput(format!("{place}: this is not valid TOML: {}", error.message()))
        };
        let root = toml::from_str(text).map_err(syntax)?;
        let mut document = Self { name: name.into(), root, origins: vec![] };
        limits::check(&document.root).map_err(|problem| document.blame(problem))?;
        let spanned = DeValue::Table(DeTable::parse(text).map_err(syntax)?.into_inner());
        let mut origins = HashMap::new();
        visit_keys("", &spanned, &mut |key, byte| drop(origins.insert(key.into(), place(byte))));
        document.origins.push(origins);
        let message = match document.root.get("format") {
            Some(found) if *found == format => return Ok(document),
            Some(Value::String(_)) => format!("is text; write `format = {format}`, without quotes"),
            Some(found) => format!("is {found}, and this searchbench reads format {format}"),
            None => format!("is missing; start the file with `format = {format}`"),
        };
        Err(document.blame(Problem::new("format", message)))
    }

    /// Removes a top-level key and returns its value.
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.root.as_object_mut()?.shift_remove(key)
    }

    /// Gives a top-level key a value, unless it has one.
    pub fn default_to(&mut self, key: &str, value: &str) {
        if self.root.get(key).is_none() {
            self.root[key] = value.into();
        }
    }

    /// Makes the path at a dotted key count from `folder`, unless it is absolute.
    pub fn anchor_path(&mut self, key: &str, folder: &Path) {
        if let Some(Value::String(path)) = key.split('.').try_fold(&mut self.root, |table, name| table.get_mut(name)) {
            *path = folder.join(&path).to_string_lossy().into_owned();
        }
    }

    /// Lays this document over `base`: tables merge, and any other value replaces.
    pub fn over(mut self, mut base: Self) -> Self {
        merge(&mut base.root, self.root);
        base.origins.append(&mut self.origins);
        Self { name: self.name, ..base }
    }

    /// Applies one `--set`.
    pub fn set(&mut self, assignment: &Assignment) -> Result<(), BadInput> {
        let origin = format!("{} with {}", self.name, assignment.flag);
        let (mut slot, mut key, mut rest) = (&mut self.root, String::new(), &assignment.path[..]);
        let mut origins = HashMap::new();
        while let Some(first) = rest.first() {
            if let Value::Array(items) = slot {
                let count = items.len();
                let Some(item) = first.parse().ok().and_then(|at: usize| items.get_mut(at)) else {
                    refuse!("{origin}: `{key}` is a list of {count}; name an entry, from 0");
                };
                (slot, key, rest) = (item, format!("{key}[{first}]"), &rest[1..]);
            } else {
                if !slot.is_object() {
                    *slot = Map::new().into();
                }
                // A name with dots in it, such as a budget's, needs no quotes once it exists.
                let known = (1..=rest.len()).find(|&n| slot.get(rest[..n].join(".")).is_some());
                let (name, tail) = rest.split_at(known.unwrap_or(1));
                let name = name.join(".");
                (key, rest) = (join(&key, &name), tail);
                slot = &mut slot[name];
            }
            origins.insert(key.clone(), origin.clone());
        }
        note_keys(&key, &assignment.value, &mut |key| drop(origins.insert(key, origin.clone())));
        merge(slot, assignment.value.clone());
        self.origins.push(origins);
        limits::check(&self.root).map_err(|problem| self.blame(problem))
    }

    /// All settings, as they are written.
    pub fn tree(&self) -> &Value {
        &self.root
    }

    /// The text at a dotted key, as it is written.
    pub fn text(&self, key: &str) -> Option<&str> {
        key.split('.').try_fold(&self.root, |table, name| table.get(name))?.as_str()
    }

    /// The settings as a `T`. Unknown keys are errors, and `false` in place of a table removes it.
    pub fn decode<T: DeserializeOwned + JsonSchema>(&self) -> Result<T, BadInput> {
        let mut root = self.root.clone();
        let known_keys = || self.origins.iter().flat_map(HashMap::keys);
        let was_table =
            |table: &str| known_keys().any(|key| key.strip_prefix(table).is_some_and(|rest| rest.starts_with('.')));
        keys::check::<T>(&mut root, &was_table).map_err(|problem| self.blame(problem))?;
        serde_path_to_error::deserialize(root).map_err(|error| {
            let key = error.path().to_string();
            self.blame(Problem::new(key.trim_start_matches('.'), plain(&error.inner().to_string())))
        })
    }

    /// The error for `problem`, with the file and line or the flag that caused it.
    pub fn blame(&self, problem: Problem) -> BadInput {
        BadInput(format!("{}: {}", self.locate_any(&problem.keys), problem.message))
    }

    /// The file and line or the flag that set `key`, and the key itself.
    pub fn locate(&self, key: &str) -> String {
        self.locate_any(&[key.into()])
    }

    fn locate_any(&self, keys: &[String]) -> String {
        let (place, key) = (self.origins.iter().rev())
            .find_map(|layer| keys.iter().find_map(|key| Some((layer.get(key)?, key))))
            .unwrap_or((&self.name, &keys[0]));
        if key.is_empty() { place.clone() } else { format!("{place}: `{key}`") }
    }
}

/// Serde's wording, without Rust's names for types.
fn plain(message: &str) -> String {
    let whole = "expected a whole number, 0 or more and within its limit";
    message
        .replace("expected a nonzero usize", "expected a whole number, 1 or more")
        .replace("expected a nonzero u8", "expected a whole number from 1 to 255")
        .replace("expected a nonzero u16", "expected a whole number from 1 to 65535")
        .replace("expected a nonzero u32", "expected a whole number, 1 or more")
        .replace("expected u16", whole)
        .replace("expected u32", whole)
        .replace("expected u64", whole)
        .replace("expected f64", "expected a number")
        .replace("expected struct", "expected a table of")
        .replace("unknown variant", "unknown value")
        .replace("missing field", "add the missing key")
}

fn merge(base: &mut Value, layer: Value) {
    match (base, layer) {
        (Value::Object(base), Value::Object(layer)) => {
            for (key, value) in layer {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, layer) => *base = layer,
    }
}

/// Calls `visit` with each dotted key below `key`, and the byte at which it is written.
fn visit_keys(key: &str, value: &DeValue, visit: &mut impl FnMut(&str, usize)) {
    for (name, child) in value.as_table().into_iter().flatten() {
        let key = join(key, name.get_ref());
        visit(&key, name.span().start);
        visit_keys(&key, child.get_ref(), visit);
    }
    for (at, child) in value.as_array().into_iter().flatten().enumerate() {
        let key = format!("{key}[{at}]");
        visit(&key, child.span().start);
        visit_keys(&key, child.get_ref(), visit);
    }
}

/// Calls `note` with each dotted key of an inline table.
fn note_keys(key: &str, value: &Value, note: &mut impl FnMut(String)) {
    for (name, child) in value.as_object().into_iter().flatten() {
        note_keys(&join(key, name), child, note);
        note(join(key, name));
    }
}
