//! The rights of the lab during a phase: which are lost, and which an operation is busy with.

use std::cell::Cell;

use searchbench_shared::artifacts::Switch;

use crate::lab::LabSession;

pub(super) struct Switchboard<'a> {
    pub(super) lab: LabSession<'a>,
    /// Per switch of the lab.
    states: Vec<State>,
}

#[derive(Default)]
struct State {
    is_lost: Cell<bool>,
    is_busy: Cell<bool>,
}

/// A switch that no other operation turns until this is dropped. So each change gets its time to show.
pub(super) struct Held<'a> {
    pub(super) switch: &'a Switch,
    state: &'a State,
}

impl<'a> Switchboard<'a> {
    pub(super) fn new(lab: LabSession<'a>) -> Self {
        Self { states: lab.lab.switches.iter().map(|_| State::default()).collect(), lab }
    }

    /// The switch that any number stands for.
    pub(super) fn at(&self, pick: usize) -> &Switch {
        &self.lab.lab.switches[pick % self.states.len()]
    }

    /// The first switch from `pick` on that is free.
    pub(super) fn hold(&self, pick: usize) -> Option<Held<'_>> {
        let count = self.states.len();
        let free = (0..count).map(|step| (pick % count + step) % count).find(|at| !self.states[*at].is_busy.get())?;
        self.states[free].is_busy.set(true);
        Some(Held { switch: self.at(free), state: &self.states[free] })
    }
}

impl Held<'_> {
    pub(super) fn is_lost(&self) -> bool {
        self.state.is_lost.get()
    }

    pub(super) fn flip(&self) {
        self.state.is_lost.set(!self.is_lost());
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.state.is_busy.set(false);
    }
}
