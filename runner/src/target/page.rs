//! Reads the body of a search answer.

use std::cmp::Reverse;
use std::sync::OnceLock;

use jsonschema::Validator;
use jsonschema::json::JsonText;
use minijinja::value::Serde;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::identity::Identities;
use super::selector::{InPlace, number_of};
use super::{Scope, Search, Selector, text_of};

/// What the checks need of a search answer. It holds no message content.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Page {
    pub(crate) hits: Vec<String>,
    pub(crate) capped: bool,
    pub(crate) cursor: Option<String>,
    pub(crate) total: Option<i64>,
    /// For an answer without hits: a hash of the body without its volatile members.
    pub(crate) digest: Option<String>,
    /// Why the body is not a valid answer.
    pub(crate) defect: Option<String>,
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

    /// Reads what can be read: a body that breaks the schema may leak as well.
    pub(crate) fn read(&self, body: &[u8]) -> Page {
        let Search { hits, page_size, capped, cursor, total, volatile, expect, .. } = &self.operation;
        let text = match JsonText::parse(body) {
            Ok(text) => text,
            Err(error) => return Page { defect: Some(format!("the body is not JSON: {error}")), ..Page::default() },
        };
        let (root, json) = (text.root(), InPlace::new(text.root()));
        let found = hits.all_in(&json);
        let count = found.len();
        let hits = found.into_iter().take(page_size.get()).filter_map(|hit| match hit {
            // Saves a copy of each id.
            Value::String(id) => Some(id),
            other => text_of(&other),
        });
        let hits: Vec<_> = hits.map(|hit| self.identify(hit)).collect();
        // The deepest error is the cause; those above it only follow from it.
        let errors =
            self.schema.iter().filter(|schema| !schema.is_valid(root)).flat_map(|schema| schema.iter_errors(root));
        let defect = match errors.min_by_key(|error| Reverse(error.instance_path().as_str().matches('/').count())) {
            Some(error) => {
                Some(format!("the body breaks the schema at `{}`: {}", error.instance_path(), error.masked()))
            }
            _ if count > page_size.get() => Some(format!("{count} hits on a page of {page_size}")),
            _ if hits.len() < count => Some("a hit's id is neither a string nor a number".into()),
            _ => (expect.as_ref())
                .filter(|expect| !expect.holds(&Scope::default().with("answer", Serde(json.tree()))).unwrap_or(false))
                .map(|expect| format!("`{expect}` does not hold")),
        };
        let first = |selector: &Option<Selector>| selector.as_ref()?.all_in(&json).into_iter().next();
        let if_set = |selector| {
            first(selector).filter(|value| !(value.is_null() || *value == false || *value == 0 || *value == ""))
        };
        let capped = if_set(capped).is_some();
        let cursor = if_set(cursor).map(|cursor| text_of(&cursor).unwrap_or_else(|| cursor.to_string()));
        let total = first(total).as_ref().and_then(number_of);
        let digest = hits.is_empty().then(|| {
            let mut json = json.tree().clone();
            volatile.iter().for_each(|selector| selector.blank(&mut json));
            json.sort_all_objects();
            hex::encode(&Sha256::digest(json.to_string())[..8])
        });
        Page { hits, capped, cursor, total, digest, defect }
    }
}
