//! The names that a template may use.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::Value;

/// The names that a template may use.
#[derive(Clone, Default)]
pub(crate) struct Scope(Arc<BTreeMap<&'static str, Value>>);

impl Scope {
    /// This scope and one more name.
    pub(crate) fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        Arc::make_mut(&mut self.0).insert(name, value.into());
        self
    }

    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub(super) fn value(&self) -> Value {
        Value::from_dyn_object(self.0.clone())
    }
}
