//! Who may read what in the lab: at first, and while one of its rights is lost.

use std::sync::OnceLock;

use searchbench_shared::access::RightsChange;
use searchbench_shared::artifacts::{Lab, Switch, World};
use searchbench_shared::rights::Rights;

/// A world, with its rights compiled.
pub(crate) struct State {
    pub(crate) world: World,
    pub(crate) rights: Rights,
}

impl State {
    pub(crate) fn of(world: World) -> Self {
        Self { rights: Rights::new(&world), world }
    }
}

/// The states of a lab, each compiled when it is first needed. Its public spaces count as open in all of them.
#[derive(Default)]
pub(crate) struct LabRights {
    at_first: OnceLock<State>,
    after_loss: [OnceLock<State>; RightsChange::ALL.len()],
}

impl LabRights {
    /// The state while the right of `lost` is taken, or while none is. `world` includes `lab`.
    pub(crate) fn state(&self, lab: &Lab, world: &World, lost: Option<&Switch>) -> &State {
        let at_first = self.at_first.get_or_init(|| State::of(lab.opened(world)));
        let Some(switch) = lost else { return at_first };
        self.after_loss[switch.change as usize].get_or_init(|| State::of(lab.after_loss(switch, &at_first.world)))
    }
}
