//! Templates that write requests, and conditions that judge answers.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::{Environment, Error, ErrorKind, Expression, Value};
use percent_encoding::utf8_percent_encode;
use schemars::JsonSchema;
use searchbench_shared::BadInput;
use serde::Deserialize;
use serde_json::Value as Json;

use super::scope::Scope;
use super::{functions, vetting};
use crate::url_escapes::URL_ESCAPES;

const NAME: &str = "template";

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(functions::environment);

/// Names with the templates of their values.
pub(crate) type Templates = IndexMap<String, Template>;

/// What a template or condition says, and where.
#[derive(Clone)]
pub(super) struct Written {
    pub(super) source: String,
    /// The dotted names that it looks up.
    pub(super) names: BTreeSet<String>,
    /// Its file, line and key, once the file is checked.
    pub(super) origin: OnceLock<String>,
}

impl Written {
    fn new(source: String, names: impl IntoIterator<Item = String>) -> Self {
        Self { source, names: names.into_iter().collect(), origin: OnceLock::new() }
    }

    fn failure(&self, cause: &str) -> anyhow::Error {
        let origin = self.origin.get().map_or("the target", String::as_str);
        BadInput(format!("{origin}: `{}` fails: {cause}", self.source)).into()
    }
}

/// A compiled minijinja template. An undefined name is an error.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct Template {
    /// Boxed, as a request has room for many templates.
    environment: Box<Environment<'static>>,
    pub(super) written: Written,
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        vetting::check(&ENVIRONMENT, &source)?;
        let mut environment = Box::new(ENVIRONMENT.clone());
        let names = (environment.add_template_owned(NAME, source.clone()))
            .and_then(|()| Ok(environment.get_template(NAME)?.undeclared_variables(true)))
            .map_err(|error| format!("this is not a valid template: {}", cause(&error)))?;
        Ok(Self { environment, written: Written::new(source, names) })
    }
}

impl Template {
    pub(crate) fn render(&self, scope: &Scope) -> Result<String> {
        self.render_in(&scope.value())
    }

    fn render_in(&self, context: &Value) -> Result<String> {
        self.environment.get_template(NAME)?.render(context).map_err(|error| self.written.failure(&cause(&error)))
    }
}

fn cause(error: &Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()))
}

/// A minijinja expression that is true or false, written without braces.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct Condition {
    expression: Arc<Expression<'static, 'static>>,
    pub(super) written: Written,
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        vetting::check(&ENVIRONMENT, &format!("{{{{ {source} }}}}"))?;
        let expression = ENVIRONMENT.compile_expression_owned(source.clone()).map_err(|error| {
            format!("this is not a condition like `answer.state == 'done'`, without braces: {}", cause(&error))
        })?;
        Ok(Self { written: Written::new(source, expression.undeclared_variables(true)), expression: expression.into() })
    }
}

impl Condition {
    pub(crate) fn holds(&self, scope: &Scope) -> Result<bool> {
        Ok(evaluate(&self.expression, &self.written, &scope.value())?.is_true())
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.written.source)
    }
}

fn evaluate(expression: &Expression, written: &Written, context: &Value) -> Result<Value> {
    let value = expression.eval(context).map_err(|error| written.failure(&cause(&error)))?;
    let is_whole = !value.is_undefined() && value.try_iter().into_iter().flatten().all(|item| !item.is_undefined());
    if is_whole { Ok(value) } else { Err(written.failure("undefined value")) }
}

/// The template of a URL's path. Each value is percent-encoded, so it stays within its segment.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) struct PathTemplate(pub(super) Template);

impl TryFrom<String> for PathTemplate {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        if !source.starts_with('/') {
            return Err(format!("start the path `{source}` with a slash"));
        }
        let mut template = Template::try_from(source)?;
        template.environment.set_formatter(|output, _, value| {
            let text = value.to_string();
            // No escape keeps these from leading to another path.
            if matches!(text.as_str(), "." | "..") {
                return Err(Error::new(ErrorKind::InvalidOperation, format!("`{text}` cannot be a part of a path")));
            }
            Ok(write!(output, "{}", utf8_percent_encode(&text, URL_ESCAPES))?)
        });
        Ok(Self(template))
    }
}

/// JSON whose strings are templates. One that is a single `{{ … }}` keeps the type of its value,
/// and what any other renders stays inside its string.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Json")]
#[schemars(with = "Json")]
pub(crate) struct JsonTemplate(Node);

#[derive(Clone)]
enum Node {
    Text(Box<Template>),
    Typed(Arc<Expression<'static, 'static>>, Written),
    Array(Vec<Node>),
    Object(Vec<(String, Node)>),
    Constant(Json),
}

impl TryFrom<Json> for JsonTemplate {
    type Error = String;

    fn try_from(value: Json) -> Result<Self, String> {
        Node::new(value).map(Self)
    }
}

impl JsonTemplate {
    pub(crate) fn render(&self, scope: &Scope) -> Result<Json> {
        self.0.render(&scope.value())
    }

    /// This body with the members of `base` that it does not have itself.
    pub(super) fn over(self, base: &Self) -> Self {
        Self(self.0.over(&base.0))
    }

    /// Its templates, each with its dotted key below `key`.
    pub(super) fn parts(&self, key: &str) -> Vec<(String, &Written)> {
        self.0.parts(key.into())
    }
}

impl Node {
    fn new(value: Json) -> Result<Self, String> {
        Ok(match value {
            Json::String(source) if !source.contains('{') => Self::Constant(source.into()),
            Json::String(source) => {
                let inner = source.strip_prefix("{{");
                let inner = inner.and_then(|rest| rest.strip_suffix("}}")).filter(|inner| !inner.contains("{{"));
                let inner = inner.map(str::to_owned);
                let template = Template::try_from(source)?;
                let expression = inner.and_then(|inner| ENVIRONMENT.compile_expression_owned(inner).ok());
                match expression {
                    Some(expression) => Self::Typed(expression.into(), template.written),
                    None => Self::Text(template.into()),
                }
            }
            Json::Array(items) => Self::Array(items.into_iter().map(Self::new).collect::<Result<_, _>>()?),
            Json::Object(members) => Self::Object(
                members
                    .into_iter()
                    .map(|(name, value)| Ok((name, Self::new(value)?)))
                    .collect::<Result<_, String>>()?,
            ),
            constant => Self::Constant(constant),
        })
    }

    fn over(self, base: &Self) -> Self {
        let Self::Object(own) = &self else { return self };
        let Self::Object(inherited) = base else { return self };
        let mut members = IndexMap::<_, _>::from_iter(inherited.iter().cloned());
        for (name, value) in own.iter().cloned() {
            let value = members.get(&name).into_iter().fold(value, Self::over);
            members.insert(name, value);
        }
        Self::Object(members.into_iter().collect())
    }

    fn render(&self, context: &Value) -> Result<Json> {
        match self {
            Self::Text(template) => template.render_in(context).map(Into::into),
            Self::Typed(expression, written) => Ok(serde_json::to_value(evaluate(expression, written, context)?)?),
            Self::Array(items) => items.iter().map(|item| item.render(context)).collect(),
            Self::Object(members) => members.iter().map(|(name, value)| Ok((name, value.render(context)?))).collect(),
            Self::Constant(constant) => Ok(constant.clone()),
        }
    }

    fn parts(&self, key: String) -> Vec<(String, &Written)> {
        match self {
            Self::Text(template) => vec![(key, &template.written)],
            Self::Typed(_, written) => vec![(key, written)],
            Self::Array(items) => {
                items.iter().enumerate().flat_map(|(at, item)| item.parts(format!("{key}[{at}]"))).collect()
            }
            Self::Object(members) => {
                members.iter().flat_map(|(name, value)| value.parts(format!("{key}.{name}"))).collect()
            }
            Self::Constant(_) => vec![],
        }
    }
}
