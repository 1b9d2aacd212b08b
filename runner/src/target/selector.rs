//! JSON paths that read answers.

use indexmap::IndexSet;
use schemars::JsonSchema;
use searchbench_shared::document::suggest;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json_path::JsonPath;

/// An RFC 9535 JSON path.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct Selector {
    path: JsonPath,
    source: String,
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        match JsonPath::parse(&source) {
            Ok(path) => Ok(Self { path, source }),
            Err(error) => {
                let mended = format!("$.{}", source.trim_start_matches(['$', '.']).replace("[]", "[*]"));
                Err(match JsonPath::parse(&mended) {
                    Ok(_) => format!("this is not a JSON path; did you mean `{mended}`?"),
                    Err(_) => format!("this is not a JSON path like `$.id`: {error}"),
                })
            }
        }
    }
}

impl Selector {
    pub(crate) fn all<'a>(&self, json: &'a Json) -> Vec<&'a Json> {
        self.path.query(json).all()
    }

    pub(crate) fn first<'a>(&self, json: &'a Json) -> Option<&'a Json> {
        self.path.query(json).first()
    }

    /// The first match, if it is a string or a number.
    pub(crate) fn text(&self, json: &Json) -> Option<String> {
        self.first(json).and_then(text_of)
    }

    /// The first match, if it is a whole number or the text of one.
    pub(crate) fn number(&self, json: &Json) -> Option<i64> {
        self.text(json)?.parse().ok()
    }

    /// Replaces every match with null.
    pub(super) fn blank(&self, json: &mut Json) {
        let pointers: Vec<_> = self.path.query_located(json).locations().map(|path| path.to_json_pointer()).collect();
        for pointer in pointers {
            json.pointer_mut(&pointer).map(Json::take);
        }
    }

    /// The remedy for this path, where one of the `valid` ones is meant.
    pub(crate) fn instead(&self, valid: IndexSet<String>) -> String {
        format!("the answer has no such value at `{}`; {}", self.source, suggest(&self.source, valid))
    }
}

/// The paths of the single values in `json` that are `wanted`, with `[*]` for every position.
pub(crate) fn paths_of(json: &Json, wanted: &impl Fn(&Json) -> bool) -> IndexSet<String> {
    let below = |step: String, child| {
        paths_of(child, wanted).into_iter().map(move |path| format!("${step}{}", path.trim_start_matches('$')))
    };
    let step = |name: &str| {
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if is_plain { format!(".{name}") } else { format!("[{}]", Json::from(name)) }
    };
    match json {
        Json::Array(items) => items.iter().flat_map(|item| below("[*]".into(), item)).collect(),
        Json::Object(members) => members.iter().flat_map(|(name, value)| below(step(name), value)).collect(),
        single => wanted(single).then(|| "$".into()).into_iter().collect(),
    }
}

/// A string, number or boolean as text.
pub(crate) fn text_of(json: &Json) -> Option<String> {
    match json {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(json.to_string()),
        _ => None,
    }
}
