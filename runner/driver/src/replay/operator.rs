//! What the operations of a mixed phase share: where they write, and what they have written.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyhow::Result;
use searchbench_history::{Exchange, Members};
use searchbench_shared::artifacts::{Class, Operation, Thread};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::Plan;

use super::switchboard::Switchboard;
use crate::answer_reader::AnswerReader;
use crate::lab::LabSession;
use crate::scratch_threads::ScratchThreads;
use crate::session::Session;
use crate::target_file::Scope;
use crate::unique_words::UniqueWords;

/// The confirmed messages that wait for a follow-up. Older ones are forgotten.
const REMEMBERED: usize = 256;
/// The least time between two changes that are followed in search, so that this adds little to the load.
const SPOT_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// A message that the server has confirmed, and that no request is changing.
pub(super) struct Confirmed {
    /// The request that created it.
    pub(super) request: u32,
    pub(super) author: UserIndex,
    pub(super) thread: Scope,
    pub(super) message: Members,
}

/// The last write to one message, confirmed or not.
#[derive(Clone, Copy, Default)]
pub(crate) struct LastWrite {
    /// When it ended.
    pub(crate) at: Duration,
    /// The request that edited the message, if one did.
    pub(crate) edit: Option<u32>,
}

/// The state of a phase's operations. All of them run on one thread.
pub(crate) struct Operator<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) reader: AnswerReader<'a>,
    pub(super) scratch: &'a ScratchThreads,
    pub(super) words: UniqueWords,
    pub(super) indexing_delay: Duration,
    pub(super) threads: Vec<Thread>,
    /// The rights of the lab, if there is one.
    pub(super) switchboard: Option<Switchboard<'a>>,
    confirmed: RefCell<VecDeque<Confirmed>>,
    /// By the request that created the message.
    writes: RefCell<BTreeMap<u32, LastWrite>>,
    /// The earliest time at which the next change that is followed in search may be confirmed.
    next_spot_check: Cell<Duration>,
    /// The latest such time. Absent if no change is followed.
    last_spot_check: Option<Duration>,
}

impl<'a> Operator<'a> {
    pub(crate) fn new(
        session: &'a Session<'a>,
        plan: &'a Plan,
        scratch: &'a ScratchThreads,
        words: UniqueWords,
    ) -> Result<Self> {
        let indexing_delay = session.target.indexing_delay(Class::OneWord);
        // An outage may hold an index back for longer than its delay.
        let has_outage = session.scenario.phases[&plan.name].has_outage();
        let has_spot_checks = !has_outage && session.target.supports(Class::OneWord);
        Ok(Self {
            session,
            reader: session.reader(&plan.name),
            scratch,
            words,
            indexing_delay,
            threads: session.artifacts.threads()?,
            switchboard: LabSession::open(session, &plan.name)?.map(Switchboard::new),
            confirmed: RefCell::default(),
            writes: RefCell::default(),
            next_spot_check: Cell::default(),
            last_spot_check: plan.duration().checked_sub(indexing_delay).filter(|_| has_spot_checks),
        })
    }

    /// The messages that the phase has tried to write, by the request that created each.
    pub(crate) fn into_writes(self) -> BTreeMap<u32, LastWrite> {
        self.writes.into_inner()
    }

    /// Notes the row of an operation that has ended.
    pub(super) fn note(&self, row: &Exchange) {
        if row.operation.writes() {
            let mut writes = self.writes.borrow_mut();
            let last = writes.entry(row.subject.unwrap_or(row.query_index)).or_default();
            last.at = last.at.max(row.finished_us);
            last.edit = last.edit.or((row.operation == Operation::Edit).then_some(row.query_index));
        }
    }

    /// Lets a later operation follow a message up.
    pub(super) fn remember(&self, message: Confirmed) {
        let mut confirmed = self.confirmed.borrow_mut();
        confirmed.truncate(REMEMBERED - 1);
        confirmed.push_front(message);
    }

    /// The oldest message that waits for a follow-up. It gets one at most.
    pub(super) fn take_confirmed(&self) -> Option<Confirmed> {
        self.confirmed.borrow_mut().pop_back()
    }

    /// Whether the change that was confirmed at this time is to be followed in search.
    pub(super) fn picks_for_spot_check(&self, confirmed: Duration) -> bool {
        let is_picked =
            self.last_spot_check.is_some_and(|last| (self.next_spot_check.get()..=last).contains(&confirmed));
        if is_picked {
            self.next_spot_check.set(confirmed + SPOT_CHECK_INTERVAL);
        }
        is_picked
    }
}
