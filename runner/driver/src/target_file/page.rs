//! Reads the answer to a search. Every search, timed or not, is read by this one rule.

use std::cmp::Reverse;
use std::sync::OnceLock;

use http::StatusCode;
use jsonschema::Validator;
use jsonschema::json::{JsonText, JsonTextNode, Node};
use minijinja::value::Serde;
use searchbench_history::{Fingerprint, digest};
use searchbench_shared::text::text_of;
use serde_json::Value;

use super::fingerprint;
use super::identity::Identities;
use super::operations::Search;
use super::scope::Scope;
use super::selector::{InPlace, Selector, number_of};
use crate::secrets::Mask;

/// The hits past a full page that are still examined.
const MAX_EXTRA_HITS: usize = 100;

/// What the checks need of a search answer. It holds no message content.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Page {
    pub(crate) hits: Vec<String>,
    pub(crate) capped: bool,
    pub(crate) cursor: Option<String>,
    pub(crate) total: Option<i64>,
    /// For an answer without hits: a hash of the body without its volatile members.
    pub(crate) digest: Option<String>,
    /// Why it is not a valid answer. Its hits were shown all the same.
    pub(crate) defect: Option<String>,
    /// Whether that defect is an error status, as opposed to a bad body.
    pub(crate) is_refusal: bool,
}

/// A search operation with its compiled schema.
pub(crate) struct PageReader {
    pub(crate) operation: Search,
    schema: Option<Validator<JsonText>>,
    /// Known once the corpus is loaded, and never needed if the hits are UUIDs.
    pub(super) identities: OnceLock<Identities>,
}

impl PageReader {
    pub(super) fn new(operation: Search, schema: Option<Validator<JsonText>>) -> Self {
        Self { operation, schema, identities: OnceLock::new() }
    }

    /// The loaded UUID that `hit` stands for. Any other id stays as it is.
    pub(crate) fn identify(&self, hit: String) -> String {
        self.identities.get().and_then(|identities| identities.loaded_id(&hit)).map_or(hit, Into::into)
    }

    /// Reads what can be read: a body may leak whatever its status, and also if it breaks the schema.
    pub(crate) fn read(&self, status: StatusCode, body: &[u8]) -> Page {
        let meaning = self.meaning(status);
        let text = JsonText::parse(body);
        let json = text.as_ref().map(|text| InPlace::new(text.root()));
        let found = json.as_ref().map_or(vec![], |json| self.found(json, meaning));
        let count = found.len();
        let mut page = json.as_ref().map(|json| self.page(json, found)).unwrap_or_default();
        // Hits that are not examined may be hidden ones, so no share of errors allows them.
        let is_examined = count <= self.most_hits() && (json.is_ok() || !starts_as_json(body));
        page.is_refusal = meaning == Meaning::Refusal && is_examined;
        page.defect = match (meaning, &json) {
            _ if page.is_refusal => Some(refusal(status)),
            (Meaning::NoHits, _) => {
                (count > 0).then(|| format!("the status {status} means no hits, and there are {count}"))
            }
            (_, Err(error)) => Some(format!("the body is not JSON: {error}")),
            (_, Ok(json)) => self.defect(json, count, page.hits.len()),
        };
        if page.hits.is_empty() && !page.is_refusal {
            page.digest = Some(digest(self.comparable(body).to_string()));
        }
        page
    }

    /// The answer to a search for `term`, as the probe compares it.
    pub(crate) fn fingerprint(&self, body: &[u8], counts: &[(&str, &str)], term: &str, mask: &Mask) -> Fingerprint {
        fingerprint::of(&self.comparable(body), counts, term, mask)
    }

    fn meaning(&self, status: StatusCode) -> Meaning {
        if status == StatusCode::NO_CONTENT || self.operation.no_hits_status.contains(&status.as_u16()) {
            Meaning::NoHits
        } else if status.is_success() {
            Meaning::Page
        } else {
            Meaning::Refusal
        }
    }

    fn most_hits(&self) -> usize {
        self.operation.page_size.get() + MAX_EXTRA_HITS
    }

    /// The values at the path of the hits.
    fn found(&self, json: &InPlace, meaning: Meaning) -> Vec<Value> {
        let hits = &self.operation.hits;
        // Where a page is a bare list, its path would also match the members of an error.
        let is_error_object = meaning != Meaning::Page && hits.starts_at_list() && json.root.as_array().is_none();
        if is_error_object { vec![] } else { hits.all_in(json) }
    }

    fn page(&self, json: &InPlace, found: Vec<Value>) -> Page {
        let Search { capped, cursor, total, .. } = &self.operation;
        let ids = found.into_iter().take(self.most_hits()).filter_map(|hit| match hit {
            // Saves a copy of each id.
            Value::String(id) => Some(id),
            other => text_of(&other),
        });
        let first = |selector: &Option<Selector>| selector.as_ref()?.all_in(json).into_iter().next();
        Page {
            hits: ids.map(|id| self.identify(id)).collect(),
            capped: first(capped).is_some_and(|flag| is_set(&flag)),
            cursor: first(cursor).filter(is_set).map(|cursor| text_of(&cursor).unwrap_or_else(|| cursor.to_string())),
            total: first(total).as_ref().and_then(number_of),
            ..Page::default()
        }
    }

    /// What is wrong with a page that has `count` hits, of which `with_id` have an id.
    fn defect(&self, json: &InPlace, count: usize, with_id: usize) -> Option<String> {
        let Search { page_size, expect, .. } = &self.operation;
        match self.schema_error(json.root) {
            Some(error) => Some(error),
            None if count > page_size.get() => Some(format!("{count} hits on a page of {page_size}")),
            None if with_id < count => Some("a hit's id is neither a string nor a number".into()),
            None => (expect.as_ref())
                .filter(|expect| !expect.holds(&Scope::default().with("answer", Serde(json.tree()))).unwrap_or(false))
                .map(|expect| format!("`{expect}` does not hold")),
        }
    }

    fn schema_error(&self, root: JsonTextNode) -> Option<String> {
        let errors = self.schema.as_ref().filter(|schema| !schema.is_valid(root))?.iter_errors(root);
        // The deepest error is the cause; those above it only follow from it.
        let error = errors.min_by_key(|error| Reverse(error.instance_path().as_str().matches('/').count()))?;
        Some(format!("the body breaks the schema at `{}`: {}", error.instance_path(), error.masked()))
    }

    /// The body without its volatile members, and with the others in order. One that is not JSON is a string.
    fn comparable(&self, body: &[u8]) -> Value {
        let mut json = serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into());
        self.operation.volatile.iter().for_each(|selector| selector.blank(&mut json));
        json.sort_all_objects();
        json
    }
}

/// What a status says about its answer.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Page,
    NoHits,
    Refusal,
}

/// Whether a body opens an object, or a list of objects or strings. A line like `[ERROR] busy` does not.
fn starts_as_json(body: &[u8]) -> bool {
    let mut signs = body.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!([signs.next(), signs.next()], [Some(b'{'), Some(b'"')] | [Some(b'['), Some(b'{' | b'"')])
}

fn refusal(status: StatusCode) -> String {
    let remedy =
        if status == StatusCode::NOT_FOUND { " (if that means no hits, list it in `no_hits_status`)" } else { "" };
    format!("the status is {status}{remedy}")
}

/// Whether a flag or a cursor is there, as opposed to one of the many ways to write "none".
fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !matches!(text.as_str(), "" | "false"),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
    }
}
