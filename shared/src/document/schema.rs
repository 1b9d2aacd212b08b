//! JSON Schemas that let an editor check and complete a file.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

/// Whether a file has to name the keys that have no default.
#[derive(Clone, Copy, PartialEq)]
pub enum Keys {
    /// It does.
    Required,
    /// It may get any of them from a file that it extends.
    Inherited,
}

/// The schema of a file that [`Document::decode`](super::Document::decode) reads as a `T`: an unknown
/// key is an error, and `false` may stand for a table. Editors support draft 7 best.
pub fn editor_schema<T: JsonSchema>(keys: Keys) -> Value {
    let as_written = move |schema: &mut schemars::Schema| {
        if schema.get("properties").is_some() && schema.get("additionalProperties").is_none() {
            schema.insert("additionalProperties".into(), false.into());
        }
        if schema.get("additionalProperties").is_some() {
            schema.insert("type".into(), json!(["object", "boolean"]));
            schema.insert("not".into(), json!({ "const": true }));
        }
        if keys == Keys::Inherited {
            schema.remove("required");
        }
    };
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(as_written));
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema["properties"]["format"] = json!({ "description": "The version of the file's format.", "type": "integer" });
    let required = schema["required"].as_array().into_iter().flatten().cloned();
    schema["required"] = required.chain(["format".into()]).collect();
    schema
}
