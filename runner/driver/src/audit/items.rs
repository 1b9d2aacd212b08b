//! The items that searches have found, with what it takes to read them.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use minijinja::value::Serde;
use searchbench_history::{Failure, digest};
use serde_json::Value;

use crate::answer_reader::{AnswerReader, Found, harmless};
use crate::target_file::{ReadItem, Scope};

/// By the name that the history has for an item: its id, and the members of its hit that a read needs.
#[derive(Default)]
pub(super) struct Items(Mutex<HashMap<String, (String, Value)>>);

impl Items {
    /// Learns the hits of a search. An id that no history may hold, such as a title, stands there as its digest.
    pub(super) fn learn(&self, found: &mut Found, reader: &AnswerReader, read: &ReadItem) {
        let Some(answer) = found.answer.as_ref().filter(|_| !found.row.hits.is_empty()) else { return };
        let json = answer.json_or_null();
        let mut hits = reader.target.file.operations.search.hits_with_items(&json);
        hits.truncate(found.row.hits.len());
        if hits.len() < found.row.hits.len() {
            reader.fail(&mut found.row, Failure::BadBody, "the hits of the body cannot all be read");
        }
        // Its read would ask for the list of all items.
        if hits.iter().any(|(id, _)| id.is_empty()) {
            reader.fail(&mut found.row, Failure::BadBody, "a hit's id is empty");
            hits.retain(|(id, _)| !id.is_empty());
        }
        let mut known = self.known();
        let name_of = |(id, hit): (String, &Value)| {
            let name = if harmless(id.clone(), &reader.mask) == id { id.clone() } else { digest(&id) };
            known.insert(name.clone(), (id, read.needs_of(hit)));
            name
        };
        found.row.hits = hits.into_iter().map(name_of).collect();
    }

    /// `scope` with the `id` and the `hit` of the item `name`.
    pub(super) fn add_to(&self, scope: &Scope, name: &str) -> Result<Scope> {
        let known = self.known();
        let (id, hit) = known.get(name).context("no search has found this item")?;
        Ok(scope.clone().with("id", id.as_str()).with("hit", Serde(hit)))
    }

    fn known(&self) -> MutexGuard<'_, HashMap<String, (String, Value)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
