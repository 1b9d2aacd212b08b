//! What a target declared of its searches, as far as checking their answers needs it.

use searchbench_shared::scenario::Plan;
use serde::{Deserialize, Serialize};

use crate::target::Target;

/// A phase that the target supports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PhaseRecord {
    pub(crate) name: String,
    /// Whether its answers say when they are capped.
    pub(crate) has_cap_flag: bool,
}

impl PhaseRecord {
    pub(crate) fn new(plan: &Plan, target: &Target) -> Self {
        let has_cap_flag = target.search(plan.kind).is_some_and(|search| search.operation.capped.is_some());
        Self { name: plan.name.clone(), has_cap_flag }
    }
}
