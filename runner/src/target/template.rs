//! Templates that write requests, and JSON paths that read answers.

use std::collections::BTreeMap;

use anyhow::Result;
use minijinja::{Environment, UndefinedBehavior, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use searchbench_shared::BadInput;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json_path::JsonPath;

/// Everything but the unreserved characters of RFC 3986.
pub(super) const URL_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const NAME: &str = "template";

/// The names that a template may use.
#[derive(Clone, Default)]
pub(crate) struct Scope(BTreeMap<&'static str, Value>);

impl Scope {
    /// This scope and one more name.
    pub(crate) fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.0.insert(name, value.into());
        self
    }
}

/// A compiled minijinja template. An undefined name is an error.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Template(#[schemars(with = "String")] Environment<'static>);

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let compiled = environment.add_template_owned(NAME, source);
        compiled.map_err(|error| format!("this is not a valid template: {}", cause(&error)))?;
        Ok(Self(environment))
    }
}

impl Template {
    pub(super) fn source(&self) -> String {
        self.0.get_template(NAME).map(|template| template.source().into()).unwrap_or_default()
    }

    pub(crate) fn render(&self, scope: &Scope) -> Result<String> {
        let template = self.0.get_template(NAME)?;
        template.render(Value::from(scope.0.clone())).map_err(|error| {
            let names = Vec::from_iter(scope.0.keys().copied()).join(", ");
            let (source, cause) = (template.source(), cause(&error));
            BadInput(format!("the target's template `{source}` fails: {cause}; the names here are {names}")).into()
        })
    }
}

fn cause(error: &minijinja::Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), Into::into)
}

/// The template of a URL's path. Each value is percent-encoded, so it stays within its segment.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(super) struct PathTemplate(pub(super) Template);

impl TryFrom<String> for PathTemplate {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        if !source.starts_with('/') {
            return Err(format!("start the path `{source}` with a slash"));
        }
        let mut template = Template::try_from(source)?;
        template.0.set_formatter(|output, _, value| {
            Ok(write!(output, "{}", utf8_percent_encode(&value.to_string(), URL_ESCAPES))?)
        });
        Ok(Self(template))
    }
}

/// A JSON body whose strings are templates. What they render stays inside its string.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Json")]
pub(super) enum JsonTemplate {
    Text(Box<Template>),
    Array(Vec<JsonTemplate>),
    Object(Vec<(String, JsonTemplate)>),
    Constant(Json),
}

impl TryFrom<Json> for JsonTemplate {
    type Error = String;

    fn try_from(value: Json) -> Result<Self, String> {
        Ok(match value {
            Json::String(source) => Self::Text(Box::new(source.try_into()?)),
            Json::Array(items) => Self::Array(items.into_iter().map(Self::try_from).collect::<Result<_, _>>()?),
            Json::Object(members) => Self::Object(
                members
                    .into_iter()
                    .map(|(name, value)| Ok((name, value.try_into()?)))
                    .collect::<Result<_, String>>()?,
            ),
            constant => Self::Constant(constant),
        })
    }
}

impl JsonTemplate {
    pub(super) fn render(&self, scope: &Scope) -> Result<Json> {
        match self {
            Self::Text(template) => template.render(scope).map(Into::into),
            Self::Array(items) => items.iter().map(|item| item.render(scope)).collect(),
            Self::Object(members) => members.iter().map(|(name, value)| Ok((name, value.render(scope)?))).collect(),
            Self::Constant(constant) => Ok(constant.clone()),
        }
    }
}

/// An RFC 9535 JSON path.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Selector(#[schemars(with = "String")] JsonPath);

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        JsonPath::parse(&source).map(Self).map_err(|error| format!("this is not a JSON path like `$.id`: {error}"))
    }
}

impl Selector {
    pub(crate) fn all<'a>(&self, json: &'a Json) -> Vec<&'a Json> {
        self.0.query(json).all()
    }

    pub(crate) fn first<'a>(&self, json: &'a Json) -> Option<&'a Json> {
        self.0.query(json).first()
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
        let pointers: Vec<_> = self.0.query_located(json).locations().map(|path| path.to_json_pointer()).collect();
        for pointer in pointers {
            json.pointer_mut(&pointer).map(Json::take);
        }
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
