//! What a target declared of its searches, as far as checking their answers needs it.

use std::collections::{BTreeMap, BTreeSet};

use searchbench_shared::artifacts::{Class, Operation};
use searchbench_shared::scenario::Plan;
use serde::{Deserialize, Serialize};

use crate::target::{Matching, Target};

/// A phase that the target supports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PhaseRecord {
    pub(crate) name: String,
    /// Whether its answers say when they are capped.
    pub(crate) has_cap_flag: bool,
    /// The classes that the target can ask. A query of any other is not sent.
    pub(crate) classes: BTreeMap<Class, Declared>,
    /// The same for operations.
    pub(crate) operations: BTreeSet<Operation>,
}

/// What the answers to one class are held to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Declared {
    pub(crate) page_size: usize,
    pub(crate) matching: Matching,
}

impl PhaseRecord {
    pub(crate) fn new(plan: &Plan, target: &Target) -> Self {
        let declared = |&class| {
            let search = &target.search_for(class)?.operation;
            Some((class, Declared { page_size: search.page_size.get(), matching: search.matching }))
        };
        Self {
            name: plan.name.clone(),
            has_cap_flag: target.search(plan.kind).is_some_and(|search| search.operation.capped.is_some()),
            classes: Class::ALL.iter().filter_map(declared).collect(),
            operations: Operation::ALL.iter().copied().filter(|&operation| target.can(operation)).collect(),
        }
    }

    /// Whether a scheduled request is sent.
    pub(crate) fn sends(&self, operation: Operation, class: Class) -> bool {
        self.operations.contains(&operation) && (class == Class::NoQuery || self.classes.contains_key(&class))
    }
}
