//! Finds unknown keys by walking a document beside the JSON Schema of its type.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use super::dotted_key::join;
use super::limits::MAX_NAME_BYTES;
use super::problem::Problem;

const MAX_CHOICES: usize = 10_000;

/// The remedy for a `wrong` name: the nearest of the `valid` ones, or all of them.
pub fn suggest<N: AsRef<str>>(wrong: &str, valid: impl IntoIterator<Item = N>) -> String {
    // Comparing two names takes the product of their lengths, and a server may choose either.
    let valid = valid.into_iter().filter(|name| name.as_ref().len() <= MAX_NAME_BYTES);
    let valid: Vec<String> = valid.take(MAX_CHOICES).map(|name| name.as_ref().to_owned()).collect();
    let wrong = &String::from_iter(wrong.chars().take(MAX_NAME_BYTES));
    let likeness = |name: &String| strsim::normalized_damerau_levenshtein(wrong, name);
    match valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) >= 0.5 || valid.len() > 30 => {
            format!("did you mean `{nearest}`?")
        }
        Some(_) => format!("use one of: {}", valid.join(", ")),
        None => "there is none to choose from".into(),
    }
}

/// Whether two names differ in no more than their case, their word breaks and one slip of the hand.
pub fn is_slip(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.to_lowercase().replace(['_', '-'], ""));
    // Short words are often one letter apart: `next` and `text`.
    let is_long = one.rsplit('.').next().is_some_and(|name| name.len() >= 6);
    one == other || is_long && one.len().abs_diff(other.len()) <= 1 && strsim::osa_distance(&one, &other) <= 1
}

/// Rejects the first unknown key, and drops the tables that are switched off with `false`.
/// `was_table` tells whether a lower layer had a table at a dotted key.
pub(super) fn check<T: JsonSchema>(root: &mut Value, was_table: &dyn Fn(&str) -> bool) -> Result<(), Problem> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    walk("", root, settings.into_generator().into_root_schema_for::<T>().as_value(), was_table)
}

fn walk(key: &str, value: &mut Value, schema: &Value, was_table: &dyn Fn(&str) -> bool) -> Result<(), Problem> {
    match value {
        // TOML has no null: this is what `nan` and `inf` become.
        Value::Null => Err(Problem::new(key, "use a finite number")),
        Value::Array(items) => (items.iter_mut().enumerate())
            .try_for_each(|(at, item)| walk(&format!("{key}[{at}]"), item, &schema["items"], was_table)),
        Value::Object(table) => {
            let Some(schema) = table_schema(schema) else { return Ok(()) };
            let (named, other) = (&schema["properties"], &schema["additionalProperties"]);
            let schema_of = |name: &str| named.get(name).unwrap_or(other);
            let is_off = |name: &str, value: &Value| *value == false && table_schema(schema_of(name)).is_some();
            let is_known = |name: &&String| named.get(name).is_some() || was_table(&join(key, name));
            if let Some((name, _)) = table.iter().find(|(name, value)| is_off(name, value) && !is_known(name)) {
                let remedy = suggest(name, table.keys().filter(is_known));
                return Err(Problem::new(
                    join(key, name),
                    format!("there is nothing of this name to remove; {remedy}"),
                ));
            }
            table.retain(|name, value| !is_off(name, value));
            for (name, value) in table {
                if let (Some(named), Value::Null) = (named.as_object(), schema_of(name)) {
                    let remedy = suggest(name, named.keys());
                    return Err(Problem::new(join(key, name), format!("unknown key; {remedy}")));
                }
                walk(&join(key, name), value, schema_of(name), was_table)?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The alternative of `schema` that describes a table.
fn table_schema(schema: &Value) -> Option<&Value> {
    if schema.get("properties").or(schema.get("additionalProperties")).is_some() {
        return Some(schema);
    }
    schema["anyOf"].as_array()?.iter().find_map(table_schema)
}
