//! The operations of a mixed phase other than a plain search.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use searchbench_shared::artifacts::{Class, Operation, Query, Thread};
use searchbench_shared::index::UserIndex;
use searchbench_shared::scenario::Plan;
use searchbench_shared::timeline::Offset;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;

use super::scribe::Scribe;
use super::send::{Flight, Landed, Trip};
use super::spot_check::Sampler;
use super::{Replayer, query_value};
use crate::checks::{Lookout, ScratchThreads, Sighting, thread_difference};
use crate::directory::Members;
use crate::findings::Findings;
use crate::history::{Exchange, Failure};
use crate::marks::Marks;
use crate::target::{Actor, Request, Scope};

/// The confirmed messages that wait for a follow-up. Older ones are forgotten.
const REMEMBERED: usize = 256;
/// The pause between two searches for a new message.
const POLL: Duration = Duration::from_millis(20);

/// A message that the server has confirmed, and that no request is changing.
pub(super) struct Confirmed {
    /// The request that created it.
    pub(super) request: u32,
    pub(super) author: UserIndex,
    thread: Scope,
    pub(super) message: Members,
}

/// Carries out operations. All of them run on one thread.
pub(crate) struct Operator<'a> {
    pub(super) replayer: &'a Replayer<'a>,
    pub(super) scribe: Scribe<'a>,
    pub(super) scratch: &'a ScratchThreads,
    pub(super) marks: Marks,
    pub(super) lookout: Lookout<'a>,
    pub(super) sampler: Sampler,
    pub(super) indexing_delay: Duration,
    offset: Offset,
    threads: Vec<Thread>,
    confirmed: RefCell<VecDeque<Confirmed>>,
    /// Those of the run so far, and of the searches that get no row.
    pub(crate) findings: RefCell<Findings>,
    /// Per workflow that left a message behind: its request, and the id of the message.
    pub(crate) workflow_messages: RefCell<Vec<(u32, String)>>,
}

/// One operation under way.
pub(super) struct Task<'a> {
    pub(super) operator: &'a Operator<'a>,
    pub(super) flight: &'a Arc<Flight>,
    pub(super) row: Exchange,
    /// How long its first request has waited behind others.
    queued: Duration,
    /// Whether the phase was stopped under it, so that it gets no row.
    is_cut_off: bool,
    /// The message that it has edited or deleted, once the server has confirmed that.
    changed: Option<Confirmed>,
}

impl<'a> Operator<'a> {
    pub(crate) fn new(
        replayer: &'a Replayer<'a>,
        plan: &'a Plan,
        scratch: &'a ScratchThreads,
        marks: Marks,
        offset: Offset,
        findings: Findings,
    ) -> Result<Self> {
        let indexing_delay = Duration::from_secs_f64(replayer.target.file.operations.search.indexing_delay_s);
        // An outage may hold an index back for longer than its delay.
        let has_outage = replayer.scenario.phases[&plan.name].has_outage();
        let spot_checks = !has_outage && replayer.target.search_for(Class::OneWord).is_some();
        Ok(Self {
            replayer,
            scribe: replayer.scribe(plan),
            scratch,
            marks,
            lookout: Lookout::new(replayer, offset),
            sampler: Sampler::until(plan.duration().checked_sub(indexing_delay).filter(|_| spot_checks)),
            indexing_delay,
            offset,
            threads: replayer.artifacts.threads()?,
            confirmed: RefCell::default(),
            findings: findings.into(),
            workflow_messages: RefCell::default(),
        })
    }

    /// Starts each operation that comes due, until all have ended.
    pub(super) async fn run(&self, flight: Arc<Flight>, mut due: UnboundedReceiver<(Query, Duration)>) -> Result<()> {
        let flight = &flight;
        let carry_out = |(query, queued): (Query, Duration)| async move {
            let row = Exchange::of(self.scribe.phase, query.clone());
            let mut task = Task { operator: self, flight, row, queued, is_cut_off: false, changed: None };
            task.carry_out(&query).await?;
            if !task.is_cut_off {
                flight.land(Landed::Row(task.row.clone()));
            }
            match task.changed.take() {
                Some(subject) => task.spot_check(&subject).await,
                None => Ok(()),
            }
        };
        let queries = futures_util::stream::poll_fn(|context| due.poll_recv(context).map(|query| query.map(Ok)));
        queries.try_for_each_concurrent(None, carry_out).await
    }

    fn remember(&self, message: Confirmed) {
        let mut confirmed = self.confirmed.borrow_mut();
        confirmed.truncate(REMEMBERED - 1);
        confirmed.push_front(message);
    }
}

impl Task<'_> {
    async fn carry_out(&mut self, query: &Query) -> Result<()> {
        let Operator { replayer, confirmed, .. } = self.operator;
        let subject = query.operation.follows_up().then(|| confirmed.borrow_mut().pop_back()).flatten();
        match (query.operation, subject) {
            (_, Some(subject)) => self.follow_up(query, subject).await,
            (Operation::ReadThread, _) => self.read_thread(query).await,
            (Operation::Workflow, _) => self.workflow(query).await,
            (Operation::Health, _) => {
                let health = replayer.target.file.operations.health.as_ref().context("no health request")?;
                self.call(replayer.api.render(health, Actor::Anonymous, &replayer.directory.scope())?).await.map(drop)
            }
            _ => self.create(query).await,
        }
    }

    async fn create(&mut self, query: &Query) -> Result<()> {
        let Operator { scratch, marks, .. } = self.operator;
        if query.operation.follows_up() {
            self.row.operation = Operation::Create;
        }
        let (request, author) = (query.query_index, query.searcher_index);
        let mut new =
            Confirmed { request, author, thread: scratch.scope(query), message: marks.message(request, &query.query) };
        let Some(members) = self.send_message(&new).await? else { return Ok(()) };
        new.message.extend(members);
        if query.operation == Operation::CreateAndFind {
            self.find(&new).await?;
        }
        self.operator.remember(new);
        Ok(())
    }

    /// Returns the id that the server confirmed, and what else the target captures.
    async fn send_message(&mut self, message: &Confirmed) -> Result<Option<Members>> {
        let Operator { replayer, scribe, .. } = self.operator;
        let create = replayer.target.file.operations.create_message.as_ref().context("no create_message")?;
        let Some(body) = self.write(&create.request, message).await? else { return Ok(None) };
        let members =
            create.members(&serde_json::from_slice(&body).unwrap_or(Value::Null), &message.message["client_msg_id"]);
        match members.get("id") {
            Some(id) => self.row.hits = vec![scribe.harmless(id.clone())],
            None => scribe.fail(&mut self.row, Failure::BadBody, "the answer for a new message has no id"),
        }
        Ok(Some(members).filter(|_| self.row.error.is_none()))
    }

    /// Searches for a new message until it is found, or missing although the indexing delay has passed.
    async fn find(&mut self, new: &Confirmed) -> Result<()> {
        let Operator { replayer, scribe, marks, indexing_delay, .. } = self.operator;
        let (query, confirmed) = (Query::of_word(new.author, &marks.word(new.request)), self.row.finished_us);
        while let Some(found) = self.search_word(&query).await? {
            match Sighting::of(&new.message, &found.hits, replayer.target) {
                _ if found.error.is_some() => {
                    (self.row.error, self.row.detail, self.row.finished_us) =
                        (found.error, found.detail, found.finished_us);
                }
                Sighting::Stranger | Sighting::Repeated => {
                    scribe.fail(
                        &mut self.row,
                        Failure::BadBody,
                        "a word of one new message finds another, or it twice",
                    );
                }
                Sighting::Once => self.row.searchable_us = Some(found.finished_us.saturating_sub(confirmed)),
                Sighting::Absent if found.woke_us < confirmed + *indexing_delay => {
                    tokio::time::sleep(POLL).await;
                    continue;
                }
                Sighting::Absent => {}
            }
            break;
        }
        Ok(())
    }

    /// A message gets one edit or deletion at most, so the history says what it must hold in the end.
    async fn follow_up(&mut self, query: &Query, mut subject: Confirmed) -> Result<()> {
        let Operator { replayer, marks, .. } = self.operator;
        let operations = &replayer.target.file.operations;
        (self.row.subject, self.row.searcher_index) = (Some(subject.request), subject.author);
        let change = match query.operation {
            Operation::Edit => {
                // The old word goes, so that a search can show whether the index has followed.
                subject.message.insert("content".into(), format!("{} {}", query.query, marks.word(query.query_index)));
                operations.edit_message.as_ref()
            }
            Operation::Delete => operations.delete_message.as_ref(),
            _ => return self.send_message(&subject).await.map(drop),
        };
        let answer = self.write(change.context("no such operation")?, &subject).await?;
        self.changed = answer.map(|_| subject);
        Ok(())
    }

    async fn read_thread(&mut self, query: &Query) -> Result<()> {
        let Operator { replayer: Replayer { api, target, directory, .. }, scribe, offset, threads, .. } = self.operator;
        let operation = target.file.operations.read_thread.as_ref().context("no read_thread")?;
        let thread = query.thread.and_then(|index| threads.get(index as usize)).context("no such thread")?;
        let scope = directory.thread_scope(thread, *offset)?.with("user", directory.user(query.searcher_index));
        let Some(body) = self.call(api.render(&operation.request, Actor::User, &scope)?).await? else { return Ok(()) };
        let json = serde_json::from_slice(&body).unwrap_or(Value::Null);
        if let Some(difference) = thread_difference(operation, thread, directory.seq_base(thread)?, &json) {
            scribe.fail(&mut self.row, Failure::BadBody, &format!("thread {}: {difference}", thread.thread_index.0));
        }
        Ok(())
    }

    async fn write(&mut self, request: &Request, message: &Confirmed) -> Result<Option<Vec<u8>>> {
        let Replayer { api, directory, .. } = self.operator.replayer;
        let scope = message.thread.clone().with("user", directory.user(message.author));
        self.call(api.render(request, Actor::User, &scope.with("message", message.message.clone()))?).await
    }

    /// Sends a request, and notes it in the row. Returns its body if it succeeded.
    async fn call(&mut self, request: reqwest::Request) -> Result<Option<Vec<u8>>> {
        let trip = self.send(request).await?;
        let answer = trip.and_then(|trip| self.operator.scribe.note(&mut self.row, trip, |status| status.is_success()));
        Ok(answer.map(|(_, body)| body))
    }

    /// A scratch user's search, which gets no row. Its leaks are reported, and taken out of the answer.
    pub(super) async fn search_word(&mut self, query: &Query) -> Result<Option<Exchange>> {
        let Operator { scribe, lookout, findings, .. } = self.operator;
        let Some(trip) = self.search(query).await? else { return Ok(None) };
        let (mut answer, _) = scribe.search(query.clone(), trip);
        lookout.take_leaks(&mut answer, &mut findings.borrow_mut());
        Ok(Some(answer))
    }

    pub(super) async fn search(&mut self, query: &Query) -> Result<Option<Trip>> {
        let Replayer { api, target, directory, .. } = self.operator.replayer;
        let scope = directory.scope().with("user", directory.user(query.searcher_index));
        let scope = scope.with("query", query_value(Class::OneWord, &query.query));
        self.send(api.render(&target.file.operations.search.request, Actor::User, &scope)?).await
    }

    /// On a task of its own, so that nothing on this thread can delay its times.
    pub(super) async fn send(&mut self, request: reqwest::Request) -> Result<Option<Trip>> {
        let (flight, queued) = (self.flight.clone(), std::mem::take(&mut self.queued));
        let trip = tokio::spawn(async move { flight.send(queued, request).await }).await?;
        self.is_cut_off = trip.is_none();
        Ok(trip)
    }
}
