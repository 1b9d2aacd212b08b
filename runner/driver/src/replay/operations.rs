//! The operations of a mixed phase other than a plain search.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use searchbench_history::{Change, Deadline, Failure, Members, Occasion};
use searchbench_shared::artifacts::{Operation, Query};
use tokio::sync::mpsc::UnboundedReceiver;

use super::flight::{Flight, Landed};
use super::operator::{Confirmed, Operator};
use super::task::{CutOff, Task};
use super::{rights, workflow};
use crate::answer_reader::Found;
use crate::client::Answer;
use crate::poll::Poll;
use crate::question::Question;
use crate::session::Session;
use crate::target_file::{Actor, Request};
use crate::untimed::read_back::observe_thread;

/// The pause between two searches for a new message.
const PAUSE: Duration = Duration::from_millis(20);

/// Starts each operation that comes due, until all have ended.
pub(super) async fn run(
    operator: &Operator<'_>,
    flight: Arc<Flight>,
    mut due: UnboundedReceiver<(Query, Duration)>,
) -> Result<()> {
    let flight = &flight;
    let start = |(query, queued)| async move {
        match carry_out_and_record(Task::new(operator, flight, query, queued)).await {
            Err(error) if error.is::<CutOff>() => Ok(()),
            outcome => outcome,
        }
    };
    let queries = futures_util::stream::poll_fn(|context| due.poll_recv(context).map(|query| query.map(Ok)));
    queries.try_for_each_concurrent(None, start).await
}

async fn carry_out_and_record(mut task: Task<'_>) -> Result<()> {
    let changed = carry_out(&mut task).await?;
    task.operator.note(&task.row);
    task.flight.land(Landed::Row(task.row.clone()));
    match changed {
        Some(subject) => spot_check(&mut task, &subject).await,
        None => Ok(()),
    }
}

/// Returns the message that it has edited or deleted, if the server has confirmed that.
async fn carry_out(task: &mut Task<'_>) -> Result<Option<Confirmed>> {
    match task.query.operation {
        Operation::Create | Operation::HotCreate | Operation::CreateAndFind => create(task).await?,
        Operation::Resend | Operation::Edit | Operation::Delete => match task.operator.take_confirmed() {
            Some(subject) => return follow_up(task, subject).await,
            None => {
                task.row.operation = Operation::Create;
                create(task).await?;
            }
        },
        Operation::ReadThread => read_thread(task).await?,
        Operation::Workflow => workflow::run(task).await?,
        Operation::Health => health(task).await?,
        Operation::ChangeRights => rights::change(task).await?,
        Operation::Search => unreachable!("the pacer sends a plain search itself"),
    }
    Ok(None)
}

async fn health(task: &mut Task<'_>) -> Result<()> {
    let Session { api, target, entities, .. } = task.operator.session;
    let health = target.file.operations.health.as_ref().context("no health request")?;
    task.call(api.prepare(health, Actor::Anonymous, &entities.scope())?).await.map(drop)
}

async fn create(task: &mut Task<'_>) -> Result<()> {
    let Operator { scratch, words, .. } = task.operator;
    let mut new = Confirmed {
        request: task.query.query_index,
        author: task.query.searcher_index,
        thread: scratch.scope(&task.query),
        message: words.message(task.query.query_index, &task.query.query),
    };
    let Some(members) = send_message(task, &new).await? else { return Ok(()) };
    new.message.extend(members);
    if task.query.operation == Operation::CreateAndFind {
        find(task, &new).await?;
    }
    task.operator.remember(new);
    Ok(())
}

/// Returns the id that the server confirmed, and what else the target captures.
async fn send_message(task: &mut Task<'_>, message: &Confirmed) -> Result<Option<Members>> {
    let Operator { session, reader, .. } = task.operator;
    let create = session.target.file.operations.create_message.as_ref().context("no create_message")?;
    let Some(answer) = write(task, &create.request, message).await? else { return Ok(None) };
    let members = create.members(&answer.json_or_null(), &message.message["client_msg_id"]);
    match members.get("id") {
        Some(id) => task.row.hits = vec![session.harmless(id)],
        None => reader.fail(&mut task.row, Failure::BadBody, "the answer for a new message has no id"),
    }
    Ok(Some(members).filter(|_| task.row.error.is_none()))
}

/// Searches for a new message until it is found, or missing although the indexing delay has passed.
async fn find(task: &mut Task<'_>, new: &Confirmed) -> Result<()> {
    let Operator { session, words, indexing_delay, .. } = task.operator;
    let question =
        Question::of_rare_word(session.target, new.author, &words.word(new.request), &new.message["content"]);
    let confirmed = task.row.finished_us;
    let ids = session.ids_of(&new.message);
    let poll = Poll {
        occasion: Occasion::NewMessage { created_by: new.request, ids: ids.clone() },
        deadline: Some(Deadline { since_us: confirmed, limit_us: *indexing_delay }),
        pause: PAUSE,
    };
    let is_settled = |found: &Found| found.row.error.is_some() || found.row.hits_of(&ids) > 0;
    let last = poll.run(session, async || task.search(question.clone()).await, is_settled).await?.row;
    if last.error.is_some() {
        task.end_with(last);
    } else if last.hits_of(&ids) > 0 {
        task.row.searchable_us = Some(last.finished_us.saturating_sub(confirmed));
    }
    Ok(())
}

/// A message gets one edit or deletion at most, so the history says what it must hold in the end.
async fn follow_up(task: &mut Task<'_>, mut subject: Confirmed) -> Result<Option<Confirmed>> {
    let Operator { session, words, .. } = task.operator;
    let operations = &session.target.file.operations;
    task.row.subject = Some(subject.request);
    task.row.searcher_index = subject.author;
    let change = match task.query.operation {
        Operation::Edit => {
            // The old word goes, so that a search can show whether the index has followed.
            let content = format!("{} {}", task.query.query, words.word(task.query.query_index));
            subject.message.insert("content".into(), content);
            operations.edit_message.as_ref()
        }
        Operation::Delete => operations.delete_message.as_ref(),
        _ => return send_message(task, &subject).await.map(|_| None),
    };
    let answer = write(task, change.context("no such operation")?, &subject).await?;
    Ok(answer.map(|_| subject))
}

/// Follows some edits and deletions in search, as soon as they must show. The audit follows all of them, but by then
/// an index that lags has had time to catch up.
async fn spot_check(task: &mut Task<'_>, subject: &Confirmed) -> Result<()> {
    let Operator { session, words, indexing_delay, .. } = task.operator;
    let confirmed = task.row.finished_us;
    if !task.operator.picks_for_spot_check(confirmed) {
        return Ok(());
    }
    task.sleep_until(confirmed + *indexing_delay).await?;
    let changes = match task.row.operation {
        Operation::Edit => vec![(subject.request, Change::EditedOut), (task.row.query_index, Change::EditedIn)],
        _ => vec![(subject.request, Change::Deleted)],
    };
    for (word_of, change) in changes {
        let content = &subject.message["content"];
        let found =
            task.search(Question::of_rare_word(session.target, subject.author, &words.word(word_of), content)).await?;
        let occasion = Occasion::Change { change, ids: session.ids_of(&subject.message) };
        let deadline = Some(Deadline { since_us: confirmed, limit_us: *indexing_delay });
        Poll { deadline, ..Poll::once(occasion) }.record(session, &found)?;
    }
    Ok(())
}

async fn read_thread(task: &mut Task<'_>) -> Result<()> {
    let Operator { session, reader, threads, .. } = task.operator;
    let Query { query_index, searcher_index, thread, .. } = task.query;
    let operation = session.target.file.operations.read_thread.as_ref().context("no read_thread")?;
    let thread = thread.and_then(|index| threads.get(index as usize)).context("no such thread")?;
    let scope =
        session.entities.thread_scope(thread, session.offset)?.with("user", session.entities.user(searcher_index));
    let Some(answer) = task.call(session.api.prepare(&operation.request, Actor::User, &scope)?).await? else {
        return Ok(());
    };
    observe_thread(
        session,
        reader.phase,
        operation,
        thread,
        &answer.json_or_null(),
        Some((query_index, searcher_index)),
    )
}

async fn write(task: &mut Task<'_>, request: &Request, message: &Confirmed) -> Result<Option<Answer>> {
    let Session { api, entities, .. } = task.operator.session;
    let scope = message.thread.clone().with("user", entities.user(message.author));
    task.call(api.prepare(request, Actor::User, &scope.with("message", message.message.clone()))?).await
}
