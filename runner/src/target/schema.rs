//! Response schemas, closed so that an unknown member is an error.

use std::io;
use std::path::Path;

use jsonschema::json::JsonText;
use jsonschema::{Draft, Validator};
use searchbench_shared::whole_file;
use serde_json::{Map, Value, json};

use super::Home;

const MAX_SCHEMA_MIB: u64 = 16;
/// The time to compile a chain of them grows faster than its length.
const MAX_REFERENCES: usize = 20_000;
/// The keywords through which a schema can name members. One without any takes every object.
const NAMING: [&str; 6] = ["properties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf"];
/// The keywords that decide about members which a schema does not name.
const OPEN: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];
/// The keywords that apply further schemas to the same object.
const COMPOSING: [&str; 8] =
    ["$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies"];

/// The text of a file with response schemas.
pub(super) fn read(path: &Path) -> io::Result<String> {
    let text = whole_file::text(path, MAX_SCHEMA_MIB)?;
    if text.matches(r#""$ref""#).count() > MAX_REFERENCES {
        return Err(io::Error::other(format!(
            "it has more than {MAX_REFERENCES} `$ref`; keep only the schemas of searches"
        )));
    }
    Ok(text)
}

/// Compiles `file#/pointer`. The file may be a JSON Schema or an OpenAPI 3.1 description.
pub(super) fn compile(reference: &str, home: &Home) -> Result<Validator<JsonText>, String> {
    let (name, pointer) = reference.split_once('#').unwrap_or((reference, ""));
    let text = home.read(name).map_err(|error| format!("cannot read {name}: {error}"))?;
    let mut file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("{name} is not JSON: {error}"))?;
    if !file.pointer(pointer).is_some_and(Value::is_object) {
        return Err(format!("{name} has no schema at `#{pointer}`; point at one, as in `#/$defs/Page`"));
    }
    close_nested(&mut file);
    // The file stays whole, since the schema may refer to its other parts.
    const FILE: &str = "urn:searchbench:schema";
    file["$id"] = FILE.into();
    file.as_object_mut().map(|file| file.remove("$schema"));
    let mut root = json!({ "$defs": { "file": file }, "$ref": format!("{FILE}#{pointer}") });
    close(&mut root);
    let options = jsonschema::options_for::<JsonText>().with_draft(Draft::Draft202012);
    options.build(&root).map_err(|error| format!("{name} is not a valid JSON Schema: {error}"))
}

/// Closes every schema that stands for a member or an item. Closing there, and not where members
/// are named, keeps `allOf` and `$ref` working.
fn close_nested(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(close_nested),
        Value::Object(object) => {
            for (keyword, value) in object {
                let schemas: Vec<_> = match (keyword.as_str(), value) {
                    ("const" | "enum" | "if" | "not", _) => continue,
                    ("properties" | "patternProperties", Value::Object(members)) => members.values_mut().collect(),
                    ("prefixItems", Value::Array(items)) => items.iter_mut().collect(),
                    ("items" | "additionalProperties", schema) => vec![schema],
                    (_, other) => {
                        close_nested(other);
                        continue;
                    }
                };
                for schema in schemas {
                    close_nested(schema);
                    close(schema);
                }
            }
        }
        _ => {}
    }
}

fn close(schema: &mut Value) {
    let has = |schema: &Map<_, _>, keywords: &[&str]| keywords.iter().any(|keyword| schema.contains_key(*keyword));
    if let Some(schema) = schema.as_object_mut().filter(|schema| has(schema, &NAMING) && !has(schema, &OPEN)) {
        // The two mean the same where no other schema names members, and the second takes one pass less.
        let keyword = if has(schema, &COMPOSING) { "unevaluatedProperties" } else { "additionalProperties" };
        schema.insert(keyword.into(), false.into());
    }
}
