//! Rewrites the schemas of OpenAPI 3.0 as JSON Schema, which they are from 3.1 on.

use serde_json::{Map, Value, json};

/// The keywords that hold a value against further schemas, none of which knows that it may be null.
const DELEGATING: [&str; 5] = ["$ref", "allOf", "anyOf", "oneOf", "not"];
/// OpenAPI 3.0 ignores what stands beside a `$ref`. These allow more, and generators mean them.
const KEPT_BESIDE_REF: [&str; 5] = ["$ref", "nullable", "writeOnly", "properties", "additionalProperties"];

type Schema = Map<String, Value>;

/// Changes nothing in a file of another kind or version.
pub(super) fn upgrade(file: &mut Value) {
    if file["openapi"].as_str().is_some_and(|version| version.starts_with("3.0")) {
        upgrade_below(file);
    }
}

/// Each rule looks at the type of its keyword's value, and so leaves a member of the same name alone.
fn upgrade_below(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(upgrade_below),
        Value::Object(schema) => {
            if schema.get("$ref").is_some_and(Value::is_string) {
                schema.retain(|keyword, _| KEPT_BESIDE_REF.contains(&keyword.as_str()));
            }
            schema.values_mut().for_each(upgrade_below);
            move_exclusive_bound(schema, "exclusiveMinimum", "minimum");
            move_exclusive_bound(schema, "exclusiveMaximum", "maximum");
            excuse_write_only(schema);
            loosen_discriminated(schema);
            allow_null(schema);
        }
        _ => {}
    }
}

/// In 3.0, `exclusive` is a flag on the `bound`. In JSON Schema it is the bound.
fn move_exclusive_bound(schema: &mut Schema, exclusive: &str, bound: &str) {
    let Some(is_exclusive) = schema.get(exclusive).and_then(Value::as_bool) else { return };
    schema.remove(exclusive);
    if is_exclusive && let Some(limit) = schema.remove(bound) {
        schema.insert(exclusive.into(), limit);
    }
}

/// A member that is `writeOnly` is required in requests alone.
fn excuse_write_only(schema: &mut Schema) {
    let members = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let write_only = members.filter(|(_, member)| member["writeOnly"] == true).map(|(name, _)| json!(name));
    let write_only = Vec::from_iter(write_only);
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !write_only.contains(name));
    }
}

/// A discriminator picks the branch, so a value may fit several.
fn loosen_discriminated(schema: &mut Schema) {
    let has_discriminator = schema.get("discriminator").is_some_and(|found| found["propertyName"].is_string());
    if has_discriminator
        && !schema.contains_key("anyOf")
        && let Some(branches) = schema.remove("oneOf")
    {
        schema.insert("anyOf".into(), branches);
    }
}

fn allow_null(schema: &mut Schema) {
    if schema.get("nullable") != Some(&Value::Bool(true)) {
        return;
    }
    if let Some(kind) = schema.get_mut("type").filter(|kind| kind.is_string() && **kind != "null") {
        *kind = json!([kind.take(), "null"]);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
    let delegated = Schema::from_iter(DELEGATING.iter().filter_map(|keyword| schema.remove_entry(*keyword)));
    if !delegated.is_empty() {
        // Unlike `anyOf`, this keeps the error that names the wrong member.
        schema.insert("allOf".into(), json!([{ "if": { "type": "null" }, "else": delegated }]));
    }
}
