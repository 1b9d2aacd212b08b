//! Response schemas, closed so that an unknown member is an error.

use std::io;
use std::path::{Path, PathBuf};

use jsonschema::json::JsonText;
use jsonschema::{Draft, Validator};
use percent_encoding::{percent_decode_str, utf8_percent_encode};
use searchbench_shared::whole_file;
use serde_json::{Map, Value, json};

use super::built_in::Files;
use super::openapi;
use crate::url_escapes::URL_ESCAPES;

const MAX_SCHEMA_MIB: u64 = 16;
/// The time to compile a chain of them grows faster than its length.
const MAX_REFERENCES: usize = 20_000;
/// The keywords by which a schema names members. One that reaches none of them takes every object.
const NAMING: [&str; 2] = ["properties", "patternProperties"];
/// The keywords through which a schema can borrow those of others.
const BORROWING: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];
/// The schemas that are searched for a named member. A larger composition is taken to have one.
const MAX_BORROWED: usize = 64;
/// The keys that show that a pointer ends above the schema, in a part of an OpenAPI file that takes any answer.
const ABOVE_A_SCHEMA: [&str; 6] = ["openapi", "get", "post", "responses", "content", "schema"];
/// The keywords that decide about members which a schema does not name.
const OPEN: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];
/// The keywords that apply further schemas to the same object.
const COMPOSING: [&str; 8] =
    ["$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies"];

/// Where the files that a target names are looked up.
pub(super) enum Home {
    BuiltIn(Files),
    Folder(PathBuf),
}

impl Home {
    fn read(&self, name: &str) -> std::io::Result<String> {
        let folder = match self {
            Self::BuiltIn(files) => match files.iter().find(|(file, _)| *file == name) {
                Some((_, text)) => return Ok((*text).into()),
                None => Path::new(""),
            },
            Self::Folder(folder) => folder,
        };
        read(&folder.join(name))
    }
}

/// The text of a file with response schemas.
fn read(path: &Path) -> io::Result<String> {
    let text = whole_file::text(path, MAX_SCHEMA_MIB)?;
    if text.matches(r#""$ref""#).count() > MAX_REFERENCES {
        return Err(io::Error::other(format!(
            "it has more than {MAX_REFERENCES} `$ref`; keep only the schemas of searches"
        )));
    }
    Ok(text)
}

/// Compiles `file#/pointer`. The file may be a JSON Schema or an OpenAPI 3 description.
pub(super) fn compile(reference: &str, home: &Home) -> Result<Validator<JsonText>, String> {
    let (name, pointer) = reference.split_once('#').unwrap_or((reference, ""));
    let text = home.read(name).map_err(|error| format!("cannot read {name}: {error}"))?;
    let mut file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("{name} is not JSON: {error}"))?;
    let is_openapi = file.get("openapi").is_some();
    let is_schema = |found: &Map<_, _>| !(is_openapi && has(found, &ABOVE_A_SCHEMA));
    if !resolve(&file, pointer).and_then(Value::as_object).is_some_and(is_schema) {
        return Err(format!("{name} has no schema at `#{pointer}`; point at one, as in `#/$defs/Page`"));
    }
    openapi::upgrade(&mut file);
    escape_references(&mut file);
    let unclosed = file.clone();
    close_nested(&mut file, &unclosed);
    let mut root = json!({ "$ref": escaped(pointer) });
    close(&mut root, &unclosed);
    // The file stays whole, since the schema may refer to its other parts.
    const FILE: &str = "urn:searchbench:schema";
    file["$id"] = FILE.into();
    file.as_object_mut().map(|file| file.remove("$schema"));
    root["$ref"] = format!("{FILE}{}", escaped(pointer)).into();
    root["$defs"] = json!({ "file": file });
    let options = jsonschema::options_for::<JsonText>().with_draft(Draft::Draft202012);
    options.build(&root).map_err(|error| format!("{name} is not a valid JSON Schema: {error}"))
}

/// The part of `file` at a pointer, which may spell `{id}` as it is or as `%7Bid%7D`.
fn resolve<'a>(file: &'a Value, pointer: &str) -> Option<&'a Value> {
    file.pointer(&percent_decode_str(pointer).decode_utf8_lossy())
}

/// A pointer in either spelling as the fragment of a URI.
fn escaped(pointer: &str) -> String {
    let pointer = percent_decode_str(pointer).decode_utf8_lossy();
    let steps = pointer.split('/').map(|step| utf8_percent_encode(step, URL_ESCAPES).to_string());
    format!("#{}", Vec::from_iter(steps).join("/"))
}

fn escape_references(value: &mut Value) {
    if let Some(reference) = value.get_mut("$ref")
        && let Some(pointer) = reference.as_str().and_then(|text| text.strip_prefix('#'))
    {
        *reference = escaped(pointer).into();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(escape_references),
        Value::Object(members) => members.values_mut().for_each(escape_references),
        _ => {}
    }
}

/// Closes every schema that stands for a member or an item. Closing there, and not where members
/// are named, keeps `allOf` and `$ref` working.
fn close_nested(value: &mut Value, file: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| close_nested(item, file)),
        Value::Object(object) => {
            for (keyword, value) in object {
                let schemas: Vec<_> = match (keyword.as_str(), value) {
                    ("const" | "enum" | "if" | "not", _) => continue,
                    ("properties" | "patternProperties", Value::Object(members)) => members.values_mut().collect(),
                    ("prefixItems", Value::Array(items)) => items.iter_mut().collect(),
                    ("items" | "additionalProperties", schema) => vec![schema],
                    (_, other) => {
                        close_nested(other, file);
                        continue;
                    }
                };
                for schema in schemas {
                    close_nested(schema, file);
                    close(schema, file);
                }
            }
        }
        _ => {}
    }
}

fn close(schema: &mut Value, file: &Value) {
    let is_closable = |schema: &Map<_, _>| !has(schema, &OPEN) && names_members(schema, file);
    if let Some(schema) = schema.as_object_mut().filter(|schema| is_closable(schema)) {
        // The two mean the same where no other schema names members, and the second takes one pass less.
        let keyword = if has(schema, &COMPOSING) { "unevaluatedProperties" } else { "additionalProperties" };
        schema.insert(keyword.into(), false.into());
    }
}

fn has(schema: &Map<String, Value>, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.contains_key(*keyword))
}

/// Whether a schema names a member, or borrows from one in `file` that does.
fn names_members(schema: &Map<String, Value>, file: &Value) -> bool {
    if !has(schema, &NAMING) && !has(schema, &BORROWING) {
        return false;
    }
    let mut open = vec![schema];
    for _ in 0..MAX_BORROWED {
        let Some(schema) = open.pop() else { return false };
        let referred = schema.get("$ref").map(|reference| resolve(file, reference.as_str()?.strip_prefix('#')?));
        if has(schema, &NAMING) || referred == Some(None) {
            return true;
        }
        let branches = BORROWING.iter().filter_map(|keyword| schema.get(*keyword)?.as_array()).flatten();
        let cases = ["then", "else"].iter().filter_map(|keyword| schema.get(*keyword));
        open.extend(branches.chain(cases).chain(referred.flatten()).filter_map(Value::as_object));
    }
    true
}
