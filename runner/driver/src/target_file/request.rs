//! An HTTP request as a target file describes it.

use anyhow::{Context, Result};
use http::Method;
use http::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use indexmap::IndexMap;
use minijinja::Value;
use percent_encoding::utf8_percent_encode;
use schemars::JsonSchema;
use searchbench_shared::artifacts::Class;
use serde::Deserialize;
use url::Url;

use super::scope::Scope;
use super::template::{JsonTemplate, PathTemplate, Template, Templates, Written};
use crate::url_escapes::URL_ESCAPES;

/// A method with its path, and what goes with it.
#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Request {
    /// The path of a GET.
    get: Option<PathTemplate>,
    /// The path of a POST.
    post: Option<PathTemplate>,
    /// The path of a PUT.
    put: Option<PathTemplate>,
    /// The path of a PATCH.
    patch: Option<PathTemplate>,
    /// The path of a DELETE.
    delete: Option<PathTemplate>,
    /// The parameters of the query string.
    #[serde(default)]
    query: Templates,
    /// Headers beyond the actor's.
    #[serde(default)]
    headers: Templates,
    /// A JSON body.
    json: Option<JsonTemplate>,
    /// The fields of a form, as the body.
    #[serde(default)]
    form: Templates,
    /// In a search: what `query.text` is for a class.
    #[serde(skip)]
    pub(super) spellings: IndexMap<Class, Template>,
}

/// A request with all its values filled in. It may hold secrets.
#[derive(PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub(crate) struct Rendered {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Vec<u8>>,
}

impl Rendered {
    /// A request without headers and without a body.
    pub(crate) fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: None }
    }

    /// The body as text, which is empty if there is none.
    pub(crate) fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.body.as_deref().unwrap_or_default())
    }
}

/// The method and the path as written. A rendered path may hold a token.
impl std::fmt::Display for Request {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.line().map_or(Ok(()), |(method, path)| write!(formatter, "{method} {}", path.0.written.source))
    }
}

impl Request {
    fn lines(&self) -> impl Iterator<Item = (Method, &PathTemplate)> {
        let methods = [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
        let paths = [&self.get, &self.post, &self.put, &self.patch, &self.delete];
        methods.into_iter().zip(paths).filter_map(|(method, path)| Some((method, path.as_ref()?)))
    }

    /// The method and path, if there is exactly one.
    pub(super) fn line(&self) -> Option<(Method, &PathTemplate)> {
        self.lines().next().filter(|_| self.lines().count() == 1)
    }

    /// The file, line and key of its path.
    pub(crate) fn origin(&self) -> Option<&String> {
        self.line()?.1.0.written.origin.get()
    }

    /// Whether it names any method.
    pub(crate) fn has_line(&self) -> bool {
        self.lines().next().is_some()
    }

    /// Takes from `base` all that it does not say itself.
    pub(super) fn inherit(&mut self, base: &Self) {
        let merged = |base: &Templates, own: &Templates| base.clone().into_iter().chain(own.clone()).collect();
        let json = self.json.take().map(|own| base.json.iter().fold(own, JsonTemplate::over));
        *self = Self {
            query: merged(&base.query, &self.query),
            headers: merged(&base.headers, &self.headers),
            form: merged(&base.form, &self.form),
            json: json.or_else(|| base.json.clone()),
            ..if self.has_line() { self.clone() } else { base.clone() }
        };
    }

    /// How many of `json` and `form` it has.
    pub(super) fn bodies(&self) -> usize {
        usize::from(self.json.is_some()) + usize::from(!self.form.is_empty())
    }

    /// Whether it has anything that goes with a path.
    pub(super) fn has_details(&self) -> bool {
        self.bodies() + self.query.len() + self.headers.len() > 0
    }

    /// Its templates, each with its dotted key below `key`.
    pub(super) fn parts(&self, key: &str) -> Vec<(String, &Written)> {
        let paths = self.lines().map(|(method, path)| (method.as_str().to_lowercase(), &path.0));
        let tables = [("query", &self.query), ("headers", &self.headers), ("form", &self.form)];
        let entries = (tables.into_iter())
            .flat_map(|(table, entries)| entries.iter().map(move |(name, value)| (format!("{table}.{name}"), value)));
        let texts = paths.chain(entries).map(|(name, template)| (format!("{key}.{name}"), &template.written));
        texts.chain(self.json.iter().flat_map(|json| json.parts(&format!("{key}.json")))).collect()
    }

    /// Whether it needs a user beyond the headers of its sender.
    pub(crate) fn names_user(&self) -> bool {
        self.uses("user")
    }

    /// Whether any of its templates looks `wanted` up, or a member of that.
    pub(super) fn uses(&self, wanted: &str) -> bool {
        self.names().any(|name| name.split('.').next() == Some(wanted))
    }

    /// The dotted names that its templates look up.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.parts("").into_iter().flat_map(|(_, written)| &written.names)
    }

    /// The request to the server at `base`, with each value escaped for where it lands.
    pub(crate) fn render(&self, base: &str, actor_headers: &Templates, scope: &Scope) -> Result<Rendered> {
        let (method, path) = self.line().context("a request needs one method")?;
        let respelled = self.respell(scope)?;
        let scope = respelled.as_ref().unwrap_or(scope);
        let mut url = format!("{base}{}", path.0.render(scope)?);
        if !self.query.is_empty() {
            url.push(if url.contains('?') { '&' } else { '?' });
            url += &url_encoded(&self.query, scope)?;
        }
        let mut request = Rendered::new(method, url.parse()?);
        let body = match &self.json {
            Some(json) => Some(("application/json", json.render(scope)?.to_string())),
            None if self.form.is_empty() => None,
            None => Some(("application/x-www-form-urlencoded", url_encoded(&self.form, scope)?)),
        };
        if let Some((media_type, body)) = body {
            request.body = Some(body.into());
            request.headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        }
        for (name, value) in actor_headers.iter().chain(&self.headers) {
            let invalid = || format!("the header `{name}` holds a character that HTTP forbids");
            let value = HeaderValue::try_from(value.render(scope)?).with_context(invalid)?;
            request.headers.insert(HeaderName::try_from(name).with_context(invalid)?, value);
        }
        Ok(request)
    }

    /// The scope with the query in the server's own syntax, if its class has one.
    fn respell(&self, scope: &Scope) -> Result<Option<Scope>> {
        let Some(query) = scope.get("query").filter(|_| !self.spellings.is_empty()) else { return Ok(None) };
        let class = query.get_attr("class")?.to_string().parse::<Class>().ok();
        let Some(spelling) = class.and_then(|class| self.spellings.get(&class)) else { return Ok(None) };
        let members = query.try_iter()?.filter_map(|name| Some((name.clone(), query.get_item(&name).ok()?)));
        let members = members.chain([("text".into(), Value::from(spelling.render(scope)?))]);
        Ok(Some(scope.clone().with("query", Value::from_pairs(members))))
    }
}

fn url_encoded(fields: &Templates, scope: &Scope) -> Result<String> {
    let field = |(name, value): (&String, &Template)| {
        let value = value.render(scope)?;
        Ok(format!("{}={}", utf8_percent_encode(name, URL_ESCAPES), utf8_percent_encode(&value, URL_ESCAPES)))
    };
    Ok(fields.iter().map(field).collect::<Result<Vec<_>>>()?.join("&"))
}
